"""Sweeps: grids of jobs that run here, on Slurm or on a TPU pod, and whose results gather into tables."""
