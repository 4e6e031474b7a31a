"""Compiling each program once for each shape, and running it.

A *program* is a function `function(*static, *arguments)`. The static arguments, such as a `Plan`,
are compiled into it. The others are arrays, of which only the shapes are.
"""

import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

import jax
from numpyro.distributions.distribution import validation_enabled

from dwsi_ppl.inference.device import exports, hardware, usage

# Each core fits its own targets, so a program stays on one thread. YNNPACK is slower than XLA's
# own code on the short reductions that these programs are made of.
_CPU_OPTIONS: dict[str, Any] = {
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_cpu_multi_thread_eigen": False,
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
}
# These halve the time to compile, but slow down gathers and scatters.
_LESS_OPTIMISATION: dict[str, Any] = {
    "xla_backend_optimization_level": 1,
    "xla_cpu_use_fusion_emitters": False,
    "xla_llvm_disable_expensive_passes": True,
}
# A GPU adds into a table in any order. The rounding would then decide merges, and not the seed.
_GPU_OPTIONS: dict[str, Any] = {"xla_gpu_deterministic_ops": True}
_TRACING, _DEVICE = threading.RLock(), threading.Lock()
_compiling: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)
_compiled: dict[Hashable, Callable[..., Any]] = {}
_cache_folder: Path | None = None


@contextmanager
def tracing() -> Iterator[None]:
    """Hold this while running a model, because all threads share NumPyro's stack of handlers."""
    with _TRACING, validation_enabled(False):
        yield


def run(
    function: Callable[..., Any],
    static: tuple[Hashable, ...],
    *arguments: Any,
    optimise: bool = True,
) -> Any:
    """`function(*static, *arguments)`, compiled, with NumPy arrays for its results.

    Set `optimise` to False for a program that takes longer to compile than to run.
    """
    key = function, static, signature(arguments), hardware.has_64_bits()
    with _compiling[key]:  # Threads may compile different programs at once.
        if key not in _compiled:
            with usage.timed("compiling"):
                _compiled[key] = _compile(_lower(partial(function, *static), arguments), optimise)
            usage.add("programs")
    with nullcontext() if hardware.one_cpu() else _DEVICE, usage.timed("running"):
        results = jax.block_until_ready(_compiled[key](*jax.tree.leaves(arguments)))
    usage.add("calls")
    usage.add("bytes", nbytes(arguments) + nbytes(results))
    return jax.device_get(results)


def use_cache(folder: Path) -> None:
    """Keep programs between runs. If the user has set up JAX's cache, compiled ones go there."""
    global _cache_folder
    _cache_folder = folder
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    # An entry that a crash cut short is simply compiled again.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")


def _lower(program: partial, arguments: tuple[Any, ...]) -> jax.stages.Lowered:
    leaves, structure = jax.tree.flatten(arguments)

    def of_leaves(*values: Any) -> Any:
        # By default a GPU or TPU rounds the factors of a matrix product to 10 bits or fewer.
        with tracing(), jax.default_matmul_precision("float32"):
            wide = [_with_bits(value, 64 if hardware.has_64_bits() else 32) for value in values]
            results = program(*jax.tree.unflatten(structure, wide))
            return jax.tree.map(partial(_with_bits, bits=32), results)

    name = exports.file_name(program, arguments) if jax.local_device_count() == 1 else None
    if _cache_folder and name:
        with suppress(ValueError):  # JAX refuses to export a program whose kernels may change.
            exported = exports.load_or_trace(_cache_folder / name, of_leaves, leaves)
            return jax.jit(exported.call).lower(*leaves)
    return jax.jit(of_leaves).lower(*leaves)


def _with_bits(array: jax.Array, bits: int) -> jax.Array:
    """Under `enable_x64` a program computes in 64 bits. The host and the run always have 32."""
    if not hardware.has_64_bits() or array.dtype.kind not in "fi" or array.dtype.itemsize < 4:
        return array
    return array.astype(f"{array.dtype.kind}{bits // 8}")


def _compile(lowered: jax.stages.Lowered, optimise: bool) -> jax.stages.Compiled:
    if jax.default_backend() == "cpu":
        with suppress(jax.errors.JaxRuntimeError):  # Another release of XLA may lack an option.
            return lowered.compile(_CPU_OPTIONS if optimise else _CPU_OPTIONS | _LESS_OPTIMISATION)
        with suppress(jax.errors.JaxRuntimeError):
            return lowered.compile(_CPU_OPTIONS)
    return lowered.compile(_GPU_OPTIONS if jax.default_backend() == "gpu" else None)


def signature(tree: Any) -> Hashable:
    """It is equal for arguments that can share a compiled program."""
    leaves, structure = jax.tree.flatten(tree)
    return structure, tuple(map(jax.typeof, leaves))


def nbytes(tree: Any) -> int:
    return sum(getattr(leaf, "nbytes", 4) for leaf in jax.tree.leaves(tree))
