"""Corpora: the data type, the file formats and the catalog. Nothing here loads JAX."""
