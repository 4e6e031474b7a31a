"""Running a program on a batch of like-shaped jobs, in one call.

An accelerator takes them side by side, vmapped and sharded. A CPU takes them in turn, since it is
quickest with what fits its cache, and only tiny ones a few abreast. A batch has a fixed number of
places, so that its program does not depend on how many targets there are.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from math import gcd
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array

from dwsi_ppl.inference import devices, programs

Job = tuple[Any, ...]
Key = TypeVar("Key")
_LANES = "lanes"  # the vmapped axis
_met: set[Hashable] = set()  # programs whose compiling has begun


def _twice_its_arguments(*job: Any) -> int:
    return 2 * programs.size(job)


class Batched(NamedTuple):
    """`function(*static, *job)`, for jobs whose arguments and results have about `moved` bytes."""

    function: Callable[..., Any]
    static: tuple[Hashable, ...]
    moved: Callable[..., int] = _twice_its_arguments
    hasty: bool = False  # see `programs.compiled`
    abreast: Callable[..., int] = lambda *job: 1  # how many such jobs a CPU should vmap

    def __call__(self, jobs: Iterable[Job]) -> list[Any]:
        results = dict(self.each(enumerate(jobs)))
        return [results[number] for number in range(len(results))]

    def each(self, jobs: Iterable[tuple[Key, Job]]) -> Iterator[tuple[Key, Any]]:
        """Each job's key and result. A batch runs as soon as it is full.

        The programs for its several shapes compile at once.
        """
        waiting: dict[Hashable, list[tuple[Key, Job]]] = defaultdict(list)
        for key, job in jobs:
            alike = waiting[signature := programs.signature(job)]
            alike.append((key, job))
            if (program := (self.function, self.static, signature)) not in _met:
                _met.add(program)
                programs.in_background(self.compile, job)
            if len(alike) == self._places(job):
                yield from self._run(waiting.pop(signature))
        for alike in waiting.values():
            yield from self._run(alike)

    def compile(self, job: Job) -> None:
        """For jobs like this one."""
        programs.compiled(_batch, self._static(job), self._arguments([job]), self.hasty)

    def _run(self, batch: list[tuple[Key, Job]]) -> Iterator[tuple[Key, Any]]:
        keys, jobs = zip(*batch, strict=True)
        arguments = self._arguments(list(jobs))
        results = programs.run(_batch, self._static(jobs[0]), *arguments, hasty=self.hasty)
        return zip(keys, unstack(results), strict=False)

    def _static(self, job: Job) -> tuple[Hashable, ...]:
        return self.function, self.static, gcd(self.abreast(*job), self._places(job))

    def _places(self, job: Job) -> int:
        return devices.batch_size(self.moved(*job))

    def _arguments(self, jobs: list[Job]) -> tuple[Any, ...]:
        places = self._places(jobs[0])
        if devices.one_cpu():
            return len(jobs), stack(jobs, places)
        stacked = stack((jobs * places)[:places])
        if jax.local_device_count() == 1:
            return None, jax.device_put(stacked)
        lanes = NamedSharding(Mesh(np.array(jax.local_devices()), (_LANES,)), PartitionSpec(_LANES))
        return None, jax.device_put(stacked, lanes)


def most(value: Array) -> Array:
    """The largest among the jobs that run side by side. A loop on it needs no masking by vmap."""
    try:
        return jax.lax.pmax(value.astype(int), _LANES).astype(value.dtype)
    except NameError:  # it runs alone
        return value


def first_rows(function: Callable[..., Any], count: Array, *stacked: Any) -> Any:
    """`jax.lax.map` over the first `count` rows. The other results are zeros."""
    traced_once = jax.jit(function)
    like = traced_once.eval_shape(*jax.tree.map(itemgetter(0), stacked))
    rows = len(jax.tree.leaves(stacked)[0])

    def fill(row: Array, results: Any) -> Any:
        result = traced_once(*jax.tree.map(itemgetter(row), stacked))
        return jax.tree.map(lambda all, own: all.at[row].set(own), results, result)

    blank = jax.tree.map(lambda own: jnp.zeros((rows, *own.shape), own.dtype), like)
    return jax.lax.fori_loop(0, count, fill, blank)


def _batch(
    function: Callable[..., Any],
    static: tuple[Hashable, ...],
    abreast: int,
    count: Array | None,
    jobs: Job,
) -> Any:
    program = partial(function, *static)
    side_by_side = jax.vmap(program, axis_name=_LANES)
    if count is None:
        return side_by_side(*jobs)
    if abreast == 1:
        return first_rows(program, count, *jobs)
    ranks = jax.tree.map(
        lambda rows: rows.reshape(len(rows) // abreast, abreast, *rows.shape[1:]), jobs
    )
    results = first_rows(side_by_side, -(-count // abreast), *ranks)
    return jax.tree.map(lambda rows: jax.lax.collapse(rows, 0, 2), results)


def stack(trees: Sequence[Any], rows: int | None = None) -> Any:
    """With rows of zeros after them, if more `rows` are asked for."""

    def stacked(*leaves: Any) -> np.ndarray:
        first = np.asarray(leaves[0])
        whole = np.zeros((rows or len(leaves), *first.shape), first.dtype)
        np.stack(leaves, out=whole[: len(leaves)])
        return whole

    return jax.tree.map(stacked, *trees)


def unstack(tree: Any) -> list[Any]:
    leaves, structure = jax.tree.flatten(tree)
    return [jax.tree.unflatten(structure, row) for row in zip(*leaves, strict=True)]
