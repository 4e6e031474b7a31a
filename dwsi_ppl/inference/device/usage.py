"""A tally of this process's work with compiled programs, for run.json and the benchmark."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

_NAMES = "calls", "bytes", "programs", "compiling", "running"  # The last two are seconds.
_LOCK = threading.Lock()
_totals: dict[str, float] = defaultdict(int)


def add(name: str, amount: float = 1) -> None:
    with _LOCK:
        _totals[name] += amount


@contextmanager
def timed(name: str) -> Iterator[None]:
    """Seconds are summed over threads."""
    began = time.perf_counter()
    yield
    add(name, time.perf_counter() - began)


def totals(since: dict[str, float] | None = None) -> dict[str, float]:
    return {name: _totals[name] - (since[name] if since else 0) for name in _NAMES}
