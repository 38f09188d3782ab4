"""The flags that join processes into one run."""

import contextlib
import os
import sys
from collections.abc import Iterator

from absl import flags

from jaxshift.errors import InputError


def define(values: flags.FlagValues) -> None:
    about = "Train as one of several processes. On Slurm, Open MPI and TPU pods, they find each other."
    flags.DEFINE_bool("distributed", False, about, values)
    flags.DEFINE_string("coordinator_address", None, "Elsewhere: HOST:PORT on process 0's host.", values)
    flags.DEFINE_integer("num_processes", None, "Elsewhere: how many there are.", 1, flag_values=values)
    flags.DEFINE_integer("process_id", None, "Elsewhere: which this is, from 0.", 0, flag_values=values)
    flags.DEFINE_list("local_device_ids", [], "This process's GPUs; Slurm and Open MPI otherwise give it one.", values)


def _check(values: flags.FlagValues) -> None:
    address, count, number = spelled_out = values.coordinator_address, values.num_processes, values.process_id
    if not values.distributed and None in spelled_out:
        raise InputError("Give --coordinator_address, --num_processes and --process_id together, or add --distributed.")
    if None not in (count, number) and number >= count:
        raise InputError(f"--process_id is {number}. Count from 0 to {count - 1}.")
    if address is not None and not address.rpartition(":")[2].isdigit():
        raise InputError(f"--coordinator_address={address} has no port. Write HOST:PORT.")
    if not all(item.isdigit() for item in values.local_device_ids):
        raise InputError("--local_device_ids takes numbers, as in 0,1,2,3.")


@contextlib.contextmanager
def joined(values: flags.FlagValues) -> Iterator[None]:
    """Meets the other processes, if there are any. It must come before JAX is first used."""
    spelled_out = values.coordinator_address, values.num_processes, values.process_id
    if not values.distributed and spelled_out == (None, None, None):
        if values.local_device_ids:
            raise InputError("--local_device_ids needs --distributed. For one process, set CUDA_VISIBLE_DEVICES.")
        yield
        return
    _check(values)
    from jaxshift.training import hosts

    hosts.join(*spelled_out, [int(item) for item in values.local_device_ids] or None)
    # Gloo and NCCL greet on stdout, which is for the result.
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(stdout, 1)
        os.close(stdout)
