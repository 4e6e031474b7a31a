"""Compiling each program once for each shape, and running it.

A *program* is a function `function(*static, *arguments)`. The static arguments, such as a `Plan`,
are compiled into it. The others are arrays, of which only the shapes are. The numbers in a
model file count among those others, so that an edit of one compiles nothing.
"""

import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike
from numpyro.distributions.distribution import validation_enabled

from dwsi_ppl.inference.device import exports, hardware, usage
from dwsi_ppl.models.constants import Constants

# Each core fits its own targets, so a program stays on one thread. YNNPACK is slower than XLA's
# own code on the short reductions that these programs are made of.
_CPU_OPTIONS: dict[str, Any] = {
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_cpu_multi_thread_eigen": False,
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
}
# More optimisation takes a third longer to compile, and the programs run no faster.
_CPU_OPTIONS |= {"xla_backend_optimization_level": 1, "xla_llvm_disable_expensive_passes": True}
# XLA's older code generator is quicker again, but its gathers and scatters are slow.
_LESS_OPTIMISATION: dict[str, Any] = {"xla_cpu_use_fusion_emitters": False}
# A GPU adds into a table in any order. The rounding would then decide merges, and not the seed.
_GPU_OPTIONS: dict[str, Any] = {"xla_gpu_deterministic_ops": True}
_TRACING = threading.RLock()
_compiling: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)
_compiled: dict[Hashable, Callable[..., Any]] = {}
_cache_folder: Path | None = None


class Template(NamedTuple):
    """A model file whose numbers reach a program as arguments."""

    constants: Constants
    digest: str | None  # Of all else that it computes, if that can be known.


@runtime_checkable
class Templated(Protocol):
    """A static argument that holds a model. Its template and its `facts` then stand for it."""

    @property
    def template(self) -> Template | None: ...

    @property
    def facts(self) -> Hashable: ...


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
    """`function(*static, *arguments)`, compiled, with NumPy arrays for its results."""
    return download(start(function, static, *arguments, optimise=optimise))


def start(
    function: Callable[..., Any],
    static: tuple[Hashable, ...],
    *arguments: Any,
    optimise: bool = True,
) -> Any:
    """Queue the program on this thread's device, and return its results without waiting for them.

    Set `optimise` to False for a program that takes longer to compile than to run.
    """
    name = _name(function, static)
    files = [p.template.constants for p in static if isinstance(p, Templated) and p.template]
    # JAX rounds these to 32 bits, unless the user has asked for 64.
    arguments = [[*map(np.float64, file.numbers)] for file in files], *arguments
    key = name, signature(arguments), hardware.state()
    with _compiling[key]:  # Threads may compile different programs at once.
        if key not in _compiled:
            with usage.timed("compiling"):
                program = partial(_with_numbers, files, partial(function, *static))
                _compiled[key] = _compile(_lower(name, program, arguments), optimise)
            usage.add("programs")
    usage.add("calls")
    usage.add("bytes", _host_bytes(arguments))
    with usage.timed("running"):
        return _compiled[key](*jax.tree.leaves(arguments))


def upload(tree: Any) -> Any:
    """Put these arrays on an accelerator, so that several calls can read one copy."""
    if hardware.is_cpu():
        return tree
    usage.add("bytes", _host_bytes(tree))
    return jax.device_put(tree)


def download(tree: Any) -> Any:
    """Wait for these results, and return them as NumPy arrays."""
    usage.add("bytes", nbytes(tree))
    with usage.timed("running"):
        return jax.device_get(tree)


def use_cache(folder: Path) -> None:
    """Keep programs between runs. If the user has set up JAX's cache, compiled ones go there."""
    global _cache_folder
    _cache_folder = folder
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    # An entry that a crash cut short is simply compiled again.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")


def _name(function: Callable[..., Any], static: tuple[Hashable, ...]) -> Hashable:
    """It is equal for programs that differ only in a model's numbers."""

    def without_numbers(part: Hashable) -> Hashable:
        if isinstance(part, Templated) and part.template and part.template.digest:
            return part.template.digest, part.facts
        return part

    return function, *map(without_numbers, static)


def _with_numbers(
    files: list[Constants], program: Callable[..., Any], numbers: list[Any], *arguments: Any
) -> Any:
    with ExitStack() as stack:
        for file, of_file in zip(files, numbers, strict=True):
            stack.enter_context(file.swapped(of_file))
        return program(*arguments)


def _lower(
    name: Hashable, program: Callable[..., Any], arguments: tuple[Any, ...]
) -> jax.stages.Lowered:
    leaves, structure = jax.tree.flatten(arguments)

    def of_leaves(*values: Any) -> Any:
        # By default a GPU or TPU rounds the factors of a matrix product to 10 bits or fewer.
        with tracing(), jax.default_matmul_precision("float32"):
            wide = [_with_bits(value, 64 if hardware.has_64_bits() else 32) for value in values]
            results = program(*jax.tree.unflatten(structure, wide))
            return jax.tree.map(partial(_with_bits, bits=32), results)

    if _cache_folder and (file := exports.file_name(name, arguments)):
        with suppress(ValueError):  # JAX refuses to export a program whose kernels may change.
            exported = exports.load_or_trace(_cache_folder / file, of_leaves, leaves)
            return jax.jit(exports.as_function(exported)).lower(*leaves)
    return jax.jit(of_leaves).lower(*leaves)


def _with_bits(value: ArrayLike, bits: int) -> jax.Array:
    """Under `enable_x64` a program computes in 64 bits. The host and the run always have 32."""
    array = jnp.asarray(value)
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


def _host_bytes(tree: Any) -> int:
    return sum(leaf.nbytes for leaf in jax.tree.leaves(tree) if isinstance(leaf, np.ndarray))
