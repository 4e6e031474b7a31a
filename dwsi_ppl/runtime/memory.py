"""Refusing a target that would not fit in memory, before any time is spent on it."""

from contextlib import suppress
from pathlib import Path

import psutil

from dwsi_ppl.errors import InputError
from dwsi_ppl.settings import Settings

_GB = 1 << 30
_LIBRARIES = _GB // 2
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def available() -> int:
    """Bytes of memory on this machine, or in this container or scheduler's job."""
    limits, groups = [psutil.virtual_memory().total], [Path()]
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            group = Path(line.partition(":/")[2])
            groups += [group, *group.parents]
    for group in groups:
        for name in group / "memory.max", "memory" / group / "memory.limit_in_bytes":
            with suppress(OSError, ValueError):
                limits.append(int((_CGROUPS / name).read_text()))
    return min(limits)


def check(name: str, uses: int, settings: Settings, word_parameters: int = 0) -> None:
    """`word_parameters` counts periods x senses x words, on the gradient path."""
    needs = {
        "a smaller --window, or fewer uses": uses * (400 + 100 * settings.window),
        "fewer --restarts": uses * settings.restarts * 100,
        "a longer --period, or fewer --senses": word_parameters * (64 + 16 * settings.restarts),
    }
    total = _LIBRARIES + sum(needs.values())
    if total > available():
        raise InputError(
            f"target '{name}' needs about {total / _GB:.1f} GB of memory, and there is "
            f"{available() / _GB:.1f} GB. Try {max(needs, key=needs.__getitem__)}"
        )
