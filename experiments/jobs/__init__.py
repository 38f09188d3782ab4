"""The binaries that the studies run as jobs. Each prints one JSON object."""
