"""Studies and benchmarks. Run each from the repository's root, as `python -m experiments.NAME`."""
