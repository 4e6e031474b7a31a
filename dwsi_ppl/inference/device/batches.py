"""Running a program for many targets in one call.

A *job* is one target's arguments to a program, and a batch holds jobs of the same shapes. An
accelerator vmaps the program over a batch. A CPU loops over it, since a single job fits its cache.
A batch has a fixed size, so that the compiled program does not depend on the number of targets.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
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
    optimise: bool = True  # See `programs.run`.

    def __call__(self, jobs: Iterable[Job]) -> list[Any]:
        results = dict(self.by_key(enumerate(jobs)))
        return [results[number] for number in range(len(results))]

    def by_key(self, jobs: Iterable[tuple[Key, Job]]) -> Iterator[tuple[Key, Any]]:
        """Each job's key and result, in any order. A batch runs as soon as it is full."""
        waiting: dict[Hashable, list[tuple[Key, Job]]] = defaultdict(list)
        for key, job in jobs:
            batch = waiting[signature := programs.signature(job)]
            batch.append((key, job))
            if len(batch) == hardware.batch_size(self.nbytes(*job)):
                yield from self._run(waiting.pop(signature))
        for batch in waiting.values():
            yield from self._run(batch)

    def _run(self, batch: list[tuple[Key, Job]]) -> Iterator[tuple[Key, Any]]:
        keys, jobs = zip(*batch, strict=True)
        size = hardware.batch_size(self.nbytes(*jobs[0]))
        run = partial(programs.run, optimise=self.optimise)
        if hardware.one_cpu():
            results = run(_looped, (self.function, self.static), len(jobs), stack(jobs, size))
        else:  # Repeated jobs fill the batch, because a job of zeros might never converge.
            results = run(_vmapped, (self.function, self.static), _sharded((jobs * size)[:size]))
        return zip(keys, unstack(results), strict=False)


def _looped(function: Callable[..., Any], static: tuple, count: Array, jobs: Job) -> Any:
    return map_first(partial(function, *static), count, *jobs)


def _vmapped(function: Callable[..., Any], static: tuple, jobs: Job) -> Any:
    return jax.vmap(partial(function, *static), axis_name=_JOBS)(*jobs)


def _sharded(jobs: Sequence[Job]) -> Job:
    if jax.local_device_count() == 1:
        return jax.device_put(stack(jobs))
    mesh = Mesh(np.array(jax.local_devices()), (_JOBS,))
    return jax.device_put(stack(jobs), NamedSharding(mesh, PartitionSpec(_JOBS)))


def batch_max(value: Array) -> Array:
    """The maximum over the jobs of a vmapped batch. A loop on it needs no masking by vmap."""
    try:
        return jax.lax.pmax(value.astype(int), _JOBS).astype(value.dtype)
    except NameError:  # The job is not vmapped.
        return value


def map_first(function: Callable[..., Any], count: Array, *stacked: Any) -> Any:
    """`jax.lax.map` over only the first `count` rows. The other rows of the result are zeros."""
    traced_once = jax.jit(function)
    one_result = traced_once.eval_shape(*jax.tree.map(itemgetter(0), stacked))
    rows = len(jax.tree.leaves(stacked)[0])

    def fill(row: Array, results: Any) -> Any:
        result = traced_once(*jax.tree.map(itemgetter(row), stacked))
        return jax.tree.map(lambda table, new: table.at[row].set(new), results, result)

    zeros = jax.tree.map(lambda leaf: jnp.zeros((rows, *leaf.shape), leaf.dtype), one_result)
    return jax.lax.fori_loop(0, count, fill, zeros)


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
