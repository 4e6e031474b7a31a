"""Work for each target on all cores. Polars, NumPy and files let go of Python's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # more would only wait for that lock
_MOST_USES = 1_000_000  # of the targets in hand at once, unless one alone has more


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ahead(batches: Iterator[Item], threads: Executor) -> Iterator[Item]:
    """Make each batch in another thread while the one before is used, to keep two cores busy."""
    coming = threads.submit(next, batches, None)
    while (batch := coming.result()) is not None:
        coming = threads.submit(next, batches, None)
        yield batch


def overlapped(
    function: Callable[[Item], Result], items: Iterable[Item], uses: Callable[[Item], int]
) -> Iterator[Result]:
    """`map`, a few items ahead. Memory follows their `uses`."""
    threads = min(cores(), _MOST_THREADS)
    running: deque[tuple[Future[Result], int]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            while running and (
                len(running) >= threads
                or running[0][0].done()
                or uses(item) + sum(size for _, size in running) > _MOST_USES
            ):
                yield running.popleft()[0].result()
            running.append((pool.submit(function, item), uses(item)))
        while running:
            yield running.popleft()[0].result()
