"""The one training loop, and what surrounds it: batches, checkpoints, workdirs and hosts."""
