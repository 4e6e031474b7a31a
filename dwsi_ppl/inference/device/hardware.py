"""The hardware: what it is called, and how many jobs it takes at once."""

from collections import Counter
from functools import cache

import jax

from dwsi_ppl.threads import cores

# The most jobs in a batch, and the most bytes of their arguments and results, on each device.
_CPU_BATCH = 16, 32 << 20
_ACCELERATOR_BATCH = 32, 256 << 20
# A CPU that poses as several devices has too few threads for batches of LAPACK, and would hang.
_VIRTUAL_BATCH = 1, 1
_WORKING = 64  # the memory that a program may need, for each of those bytes


def describe() -> str:
    if one_cpu():
        return f"CPU, {cores()} cores"
    kinds = Counter(device.device_kind for device in jax.local_devices())
    return ", ".join(f"{count} x {kind}" for kind, count in kinds.items())


def threads() -> int:
    """How many groups of targets to fit at once. While one has the device, others use the host."""
    return cores() if one_cpu() else min(cores(), 6)


def one_cpu() -> bool:
    """Then each core runs its own programs. Otherwise they take turns on all devices."""
    return jax.default_backend() == "cpu" and jax.local_device_count() == 1


def batch_size(moved: int = 1) -> int:
    """How many jobs to run in one call, if each has `moved` bytes."""
    if one_cpu():
        jobs, most = _CPU_BATCH
    elif memory := _memory():
        jobs, most = _ACCELERATOR_BATCH
        most = min(most, memory // _WORKING)
    else:
        jobs, most = _VIRTUAL_BATCH
    return jax.local_device_count() * max(min(jobs, most // moved), 1)


@cache
def _memory() -> int | None:
    return (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")
