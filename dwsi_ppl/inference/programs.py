"""Compiling each program once per shape, and running it on many restarts and targets at once."""

import threading
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from numpyro.distributions.distribution import validation_enabled

from dwsi_ppl.inference import exports
from dwsi_ppl.inference.devices import lanes_per_device

LANES = "lanes"  # the vmapped axis, which has an entry for each restart of each target
# Each core fits its own targets, so programs stay on one thread. YNNPACK is several times slower
# than XLA's own code on the short reductions that these programs are made of.
_CPU_OPTIONS: dict[str, str | bool] = {
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_cpu_multi_thread_eigen": False,
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
}
_TRACING = threading.RLock()
_compiling: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)
_compiled: dict[Hashable, Callable[..., Any]] = {}
_folder: Path | None = None
compile_seconds: list[float] = []  # for each program, on the thread that asked for it


@contextmanager
def tracing() -> Iterator[None]:
    """Hold this while running a model: all threads share NumPyro's stack of handlers."""
    with _TRACING, validation_enabled(False):
        yield


def run(function: Callable[..., Any], static: tuple[Hashable, ...], *arguments: Any) -> Any:
    """`function(*static, *arguments)`, jitted. Threads may compile different programs at once."""
    key, leaves = (function, static, signature(arguments)), jax.tree.leaves(arguments)
    with _compiling[key]:
        if key not in _compiled:
            began = time.perf_counter()
            _compiled[key] = _compile(_lower(partial(function, *static), arguments))
            compile_seconds.append(time.perf_counter() - began)
    return _compiled[key](*leaves)


def use_cache(folder: Path) -> None:
    """Keep programs between runs. If the user has set up JAX's cache, compiled ones go there."""
    global _folder
    _folder = folder
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    # A cache entry that a crash cut short is simply compiled again.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")


def _lower(program: partial, arguments: tuple[Any, ...]) -> jax.stages.Lowered:
    """As a function of the arguments' leaves."""
    leaves, structure = jax.tree.flatten(arguments)

    def flat(*values: Any) -> Any:
        with tracing():
            return program(*jax.tree.unflatten(structure, values))

    one_cpu = jax.default_backend() == "cpu" and jax.local_device_count() == 1
    if _folder and one_cpu and (name := exports.file_name(program, arguments)):
        return jax.jit(exports.kept(_folder / name, flat, leaves).call).lower(*leaves)
    return jax.jit(flat).lower(*leaves)


def _compile(lowered: jax.stages.Lowered) -> jax.stages.Compiled:
    if jax.default_backend() == "cpu":
        with suppress(jax.errors.JaxRuntimeError):  # another release of XLA has other options
            return lowered.compile(_CPU_OPTIONS)
    return lowered.compile()


def run_together(
    function: Callable[..., Any],
    static: tuple[Hashable, ...],
    jobs: Sequence[tuple[Any, ...]],
    footprint: int,
) -> list[Any]:
    """`run` for each job's arguments, vmapped over like-shaped jobs and sharded over devices.

    A job needs about `footprint` bytes. Groups are filled up with repeats, so that their size,
    and with it the compiled program, does not depend on how many targets there are.
    """
    devices = jax.local_devices()
    sharding = NamedSharding(Mesh(np.array(devices), (LANES,)), PartitionSpec(LANES))
    alike = defaultdict(list)
    for number, job in enumerate(jobs):
        alike[signature(job)].append(number)

    results: list[Any] = [None] * len(jobs)
    for numbers in alike.values():
        size = len(devices) * lanes_per_device(footprint, len(numbers))
        for first in range(0, len(numbers), size):
            group = numbers[first : first + size]
            stacked = stack([jobs[number] for number in np.resize(group, size)])
            output = run(_vmapped, (function, static), *jax.device_put(stacked, sharding))
            for number, result in zip(group, unstack(jax.device_get(output)), strict=False):
                results[number] = result
    return results


def _vmapped(function: Callable[..., Any], static: tuple[Hashable, ...], *arguments: Any) -> Any:
    program = partial(function, *static)
    if len(jax.tree.leaves(arguments)[0]) > 1:
        return jax.vmap(program, axis_name=LANES)(*arguments)
    # A lone lane is quicker without the extra axis, which makes every scatter copy its updates.
    alone = jax.tree.map(itemgetter(0), arguments)
    return jax.vmap(lambda: program(*alone), axis_name=LANES, axis_size=1)()


def signature(tree: Any) -> Hashable:
    leaves, structure = jax.tree.flatten(tree)
    return structure, tuple(map(jax.typeof, leaves))


def stack(trees: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def unstack(tree: Any) -> list[Any]:
    leaves, structure = jax.tree.flatten(tree)
    return [jax.tree.unflatten(structure, row) for row in zip(*leaves, strict=True)]
