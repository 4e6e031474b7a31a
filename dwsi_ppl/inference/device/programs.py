"""Compiling each program once per shape, and running it."""

import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

import jax
from numpyro.distributions.distribution import validation_enabled

from dwsi_ppl.inference import devices, exports, usage
from dwsi_ppl.threads import cores

Options = dict[str, Any]
# Each core fits its own targets, so programs stay on one thread. YNNPACK is several times slower
# than XLA's own code on the short reductions that these programs are made of.
_CPU_OPTIONS: Options = {
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_cpu_multi_thread_eigen": False,
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
}
_HASTY_CPU_OPTIONS: Options = {
    "xla_backend_optimization_level": 1,
    "xla_cpu_use_fusion_emitters": False,
    "xla_llvm_disable_expensive_passes": True,
}
_TRACING, _DEVICE = threading.RLock(), threading.Lock()
_BACKGROUND = ThreadPoolExecutor(max(cores(), 2), "compiling")
_compiling: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)
_compiled: dict[Hashable, Callable[..., Any]] = {}
_folder: Path | None = None


@contextmanager
def tracing() -> Iterator[None]:
    """Hold this while running a model: all threads share NumPyro's stack of handlers."""
    with _TRACING, validation_enabled(False):
        yield


def run(
    function: Callable[..., Any], static: tuple[Hashable, ...], *arguments: Any, hasty: bool = False
) -> Any:
    """`function(*static, *arguments)`, jitted, with NumPy arrays for its results."""
    program, leaves = compiled(function, static, arguments, hasty), jax.tree.leaves(arguments)
    with nullcontext() if devices.one_cpu() else _DEVICE, usage.timed("running"):
        results = jax.block_until_ready(program(*leaves))
    usage.add("calls")
    usage.add("bytes", size(arguments) + size(results))
    return jax.device_get(results)


def compiled(
    function: Callable[..., Any],
    static: tuple[Hashable, ...],
    arguments: tuple[Any, ...],
    hasty: bool,
) -> Callable[..., Any]:
    """As a function of the arguments' leaves. Threads may compile different programs at once.

    A `hasty` one compiles in half the time on a CPU. Gathers and scatters then run slower.
    """
    key = function, static, signature(arguments)
    with _compiling[key]:
        if key not in _compiled:
            with usage.timed("compiling"):
                _compiled[key] = _compile(_lower(partial(function, *static), arguments), hasty)
            usage.add("programs")
    return _compiled[key]


def in_background(compiling: Callable[..., None], *arguments: Any) -> None:
    """A fault there is met again, and raised, by whoever needs the program."""
    _BACKGROUND.submit(compiling, *arguments)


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
    leaves, structure = jax.tree.flatten(arguments)

    def flat(*values: Any) -> Any:
        # By default a GPU or TPU rounds the factors of a matrix product to 10 bits or fewer.
        with tracing(), jax.default_matmul_precision("float32"):
            return program(*jax.tree.unflatten(structure, values))

    if (
        _folder
        and jax.local_device_count() == 1
        and (name := exports.file_name(program, arguments))
    ):
        with suppress(ValueError):  # JAX saves no program with a kernel that may change
            return jax.jit(exports.kept(_folder / name, flat, leaves).call).lower(*leaves)
    return jax.jit(flat).lower(*leaves)


def _compile(lowered: jax.stages.Lowered, hasty: bool) -> jax.stages.Compiled:
    if jax.default_backend() == "cpu":
        for options in [_CPU_OPTIONS | _HASTY_CPU_OPTIONS] * hasty + [_CPU_OPTIONS]:
            with suppress(jax.errors.JaxRuntimeError):  # another release of XLA has other options
                return lowered.compile(options)
    return lowered.compile()


def signature(tree: Any) -> Hashable:
    leaves, structure = jax.tree.flatten(tree)
    return structure, tuple(map(jax.typeof, leaves))


def size(tree: Any) -> int:
    """In bytes."""
    return sum(getattr(leaf, "nbytes", 4) for leaf in jax.tree.leaves(tree))
