"""The hardware: what it is called, and how many targets it fits at once."""

import os
from collections import Counter

import jax

_CPU_CACHE = 4 << 20
_MOST_LANES = 64


def describe() -> str:
    kinds = Counter(device.device_kind for device in jax.local_devices())
    if kinds == {"cpu": 1}:
        return f"CPU, {cores()} cores"
    return ", ".join(f"{count} x {kind}" for kind, count in kinds.items())


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads() -> int:
    """How many groups of targets to fit at once. Sharded programs must take turns."""
    return cores() if jax.default_backend() == "cpu" and jax.local_device_count() == 1 else 1


def lanes_per_device(footprint: int, waiting: int = _MOST_LANES) -> int:
    """How many targets of `footprint` bytes to vmap on each device: a power of two.

    A CPU is quickest with what fits its cache. An accelerator takes as many of the `waiting`
    targets as half of its memory allows.
    """
    memory = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")
    if memory is None:
        lanes = _CPU_CACHE // footprint
    else:
        needed = -(-waiting // jax.local_device_count())
        lanes = min(memory // 2 // footprint, 2 * needed - 1)
    return 1 << max(min(lanes, _MOST_LANES).bit_length() - 1, 0)


def lanes(footprint: int) -> int:
    return jax.local_device_count() * lanes_per_device(footprint)
