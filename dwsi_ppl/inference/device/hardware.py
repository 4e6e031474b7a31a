"""The hardware: what it is called, and how much work it takes at once."""

from collections import Counter
from functools import cache

import jax

from dwsi_ppl.threads import cores

# The most jobs in a batch on each device, and the most bytes of their arguments and results.
_CPU_BATCH = 16, 32 << 20
_ACCELERATOR_BATCH = 32, 256 << 20
# A CPU that poses as several devices has too few threads for batches of LAPACK, and would hang.
_VIRTUAL_BATCH = 1, 1
_WORKING_MEMORY = 64  # A program may need this many times the bytes of its arguments and results.


def describe() -> str:
    if one_cpu():
        return f"CPU, {cores()} cores"
    kinds = Counter(device.device_kind for device in jax.local_devices())
    return ", ".join(f"{count} x {kind}" for kind, count in kinds.items())


def threads() -> int:
    """How many groups of targets to fit at once. While one has the device, others use the host."""
    return cores() if one_cpu() else min(cores(), 6)


def one_cpu() -> bool:
    """If so, each thread runs its programs on a core. Otherwise they take turns on the devices."""
    return jax.default_backend() == "cpu" and jax.local_device_count() == 1


def batch_size(nbytes: int = 1) -> int:
    """How many jobs of `nbytes` each to run in one call."""
    if one_cpu():
        most_jobs, most_bytes = _CPU_BATCH
    elif memory := _device_memory():
        most_jobs, most_bytes = _ACCELERATOR_BATCH
        most_bytes = min(most_bytes, memory // _WORKING_MEMORY)
    else:
        most_jobs, most_bytes = _VIRTUAL_BATCH
    return jax.local_device_count() * max(min(most_jobs, most_bytes // nbytes), 1)


@cache
def _device_memory() -> int | None:
    return (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")


def has_64_bits() -> bool:
    """Whether the user has called `numpyro.enable_x64`."""
    return bool(jax.config.values["jax_enable_x64"])
