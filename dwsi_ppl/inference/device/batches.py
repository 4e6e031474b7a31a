"""Running a program for many targets.

A *job* is one target's arguments to a program. A CPU runs one job at a time, since that fits its
cache. An accelerator vmaps the program over a batch of jobs that have the same shapes. A batch has
a fixed size, so that neither the compiled program nor a result depends on the number of targets.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dwsi_ppl.inference.device import hardware, programs

Job = tuple[Any, ...]
Key = TypeVar("Key")
_JOBS = "jobs"  # The name of the vmapped axis.


def _twice_the_arguments(*job: Any) -> int:
    return 2 * programs.nbytes(job)


class Batched(NamedTuple):
    """`function(*static, *job)` for each of many jobs."""

    function: Callable[..., Any]
    static: tuple[Hashable, ...]
    nbytes: Callable[..., int] = _twice_the_arguments  # Estimates a job's arguments and results.
    optimise: bool = True  # See `programs.start`.
    most_jobs: int = hardware.MOST_JOBS  # No batch is larger.
    resident: int = 0  # So many of a result's first fields stay on the device, for a later job.

    def __call__(self, jobs: Iterable[Job]) -> list[Any]:
        results = dict(self.by_key(enumerate(jobs)))
        return [results[number] for number in range(len(results))]

    def by_key(self, jobs: Iterable[tuple[Key, Job]]) -> Iterator[tuple[Key, Any]]:
        """Each job's key and result, in any order."""
        if hardware.is_cpu():
            for key, job in jobs:
                yield key, programs.run(self.function, self.static, *job, optimise=self.optimise)
            return
        # The next batch is made and started before the host waits for one, so neither stands idle.
        started = map(self._start_batch, self._batches(jobs))
        for (keys, results), _ in pairwise(chain(started, [([], [])])):
            yield from zip(keys, self._fetched(results), strict=True)

    def _batches(self, jobs: Iterable[tuple[Key, Job]]) -> Iterator[list[tuple[Key, Job]]]:
        """Each is given as soon as it is full."""
        waiting: dict[Hashable, list[tuple[Key, Job]]] = defaultdict(list)
        for key, job in jobs:
            waiting[signature := programs.signature(job)].append((key, job))
            if len(waiting[signature]) == self._size(job):
                yield waiting.pop(signature)
        yield from waiting.values()

    def _size(self, job: Job) -> int:
        return min(hardware.batch_size(self.nbytes(*job)), self.most_jobs)

    def _start_batch(self, batch: list[tuple[Key, Job]]) -> tuple[list[Key], list[Any]]:
        """Repeats fill the batch, since zeros might never converge. They never leave the device."""
        jobs = programs.upload([job for _, job in batch])
        size = self._size(jobs[0])
        static = self.function, *self.static
        results = programs.start(_vmapped, static, (jobs * size)[:size], optimise=self.optimise)
        return [key for key, _ in batch], results[: len(batch)]

    def _fetched(self, results: list[Any]) -> list[Any]:
        if not self.resident:
            return programs.download(results)
        rests = programs.download([result[self.resident :] for result in results])
        return [(*r[: self.resident], *rest) for r, rest in zip(results, rests, strict=True)]


def _vmapped(function: Callable[..., Any], *static_and_jobs: Any) -> list[Any]:
    *static, jobs = static_and_jobs
    stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), *jobs)
    return unstack(jax.vmap(partial(function, *static), axis_name=_JOBS)(*stacked))


def batch_max(value: Array) -> Array:
    """The maximum over the jobs of a vmapped batch. A loop on it needs no masking by vmap."""
    try:
        return jax.lax.pmax(value.astype(int), _JOBS).astype(value.dtype)
    except NameError:  # The job is not vmapped.
        return value


def map_first(function: Callable[[Any], Any], count: Array | int, stacked: Any) -> Any:
    """`jax.lax.map` over at least the first `count` rows. Ignore the other rows of the result."""
    rows, traced_once = len(jax.tree.leaves(stacked)[0]), jax.jit(function)
    one_result = traced_once.eval_shape(jax.tree.map(itemgetter(0), stacked))
    width = min(hardware.side_by_side(), rows)

    def fill(step: Array, results: Any) -> Any:
        first = step * width
        some = jax.tree.map(lambda x: jax.lax.dynamic_slice_in_dim(x, first, width), stacked)
        put = partial(jax.lax.dynamic_update_slice_in_dim, start_index=first, axis=0)
        return jax.tree.map(put, results, map_few(traced_once, some))

    zeros = jax.tree.map(lambda leaf: jnp.zeros((rows, *leaf.shape), leaf.dtype), one_result)
    return jax.lax.fori_loop(0, -(-count // width), fill, zeros)


def map_few(function: Callable[[Any], Any], stacked: Any) -> Any:
    """`jax.vmap`, but without its slow tracing if there is only one row."""
    if len(jax.tree.leaves(stacked)[0]) > 1:
        return jax.vmap(function)(stacked)
    return jax.tree.map(itemgetter(None), function(jax.tree.map(itemgetter(0), stacked)))


def stack(trees: Sequence[Any], rows: int | None = None) -> Any:
    """Stack the trees' leaves, and add rows of zeros if more `rows` are asked for."""

    def stacked(*leaves: Any) -> np.ndarray:
        first = np.asarray(leaves[0])
        table = np.zeros((rows or len(leaves), *first.shape), first.dtype)
        np.stack(leaves, out=table[: len(leaves)])
        return table

    return jax.tree.map(stacked, *trees)


def unstack(tree: Any) -> list[Any]:
    leaves, structure = jax.tree.flatten(tree)
    return [jax.tree.unflatten(structure, row) for row in zip(*leaves, strict=True)]
