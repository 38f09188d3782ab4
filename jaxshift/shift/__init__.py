"""Comparing corpora: the three tests, and what drives the difference. docs/method.md explains them."""
