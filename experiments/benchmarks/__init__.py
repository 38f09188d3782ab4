"""Speed and memory, beside other tools where there are any. `python -m experiments.benchmarks.run` runs them."""
