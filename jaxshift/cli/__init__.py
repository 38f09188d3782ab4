"""The commands. Each module has `define_flags(values)` and `run(values)`, which returns the exit status."""
