"""The hardware: what it is called, and how much work it takes at once."""

from collections import Counter
from collections.abc import Hashable
from contextlib import AbstractContextManager
from functools import cache

import jax

from dwsi_ppl.threads import cores

MOST_JOBS, _MOST_BYTES = 32, 256 << 20  # Of a batch. The bytes are its arguments' and results'.
_WORKING_MEMORY = 64  # A program may need this many times the bytes of its arguments and results.
_THREADS_OF_A_DEVICE = 6


def describe() -> str:
    if is_cpu():
        return f"CPU, {cores()} cores"
    kinds = Counter(device.device_kind for device in jax.local_devices())
    return ", ".join(f"{count} x {kind}" for kind, count in kinds.items())


def is_cpu() -> bool:
    """If so, each thread runs its programs on a core. Otherwise they queue for the devices."""
    return jax.default_backend() == "cpu"


def accelerators() -> int:
    return 0 if is_cpu() else jax.local_device_count()


def threads() -> int:
    """How many groups of targets to fit at once. While one has a device, others use the host."""
    if is_cpu():
        return cores()
    return max(min(cores(), _THREADS_OF_A_DEVICE * accelerators()), accelerators())


def in_turn(number: int) -> AbstractContextManager[None]:
    """Run this thread's programs on the device whose turn it is."""
    return jax.default_device(jax.local_devices()[number % jax.local_device_count()])


def batch_size(nbytes: int) -> int:
    """How many jobs of `nbytes` each an accelerator runs in one call."""
    return max(min(MOST_JOBS, _most_bytes() // nbytes), 1)


def side_by_side() -> int:
    """How many steps of a loop to take at once. A small step leaves an accelerator mostly idle."""
    return 1 if is_cpu() else 8


@cache
def _most_bytes() -> int:
    memory = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")
    return min(_MOST_BYTES, memory // _WORKING_MEMORY) if memory else _MOST_BYTES


def has_64_bits() -> bool:
    """Whether the user has called `numpyro.enable_x64`."""
    return bool(jax.config.values["jax_enable_x64"])


def state() -> Hashable:
    """All that a compiled program depends on, beside its code and its arguments' shapes."""
    device = jax.config.values["jax_default_device"] or jax.local_devices()[0]
    return device, has_64_bits(), side_by_side()
