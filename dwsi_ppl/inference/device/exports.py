"""Keeping traced programs between runs, with `jax.export`.

JAX's own cache spares the compiling of a program, but not its tracing, which takes seconds too.
"""

import hashlib
import zlib
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import export

from dwsi_ppl.inference.device import hardware

_Tuple = TypeVar("_Tuple", bound=type)
_PACKAGE = Path(__file__).parents[2]
# This is read on import, since a file may be edited while the code that it held still runs.
_SOURCE = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(_PACKAGE.rglob("*.py"))))).digest()


class _ForeignCodeError(Exception):
    """A user's code can change without its name changing."""


def exportable(kind: _Tuple) -> _Tuple:
    """Mark a named tuple that a program returns, so that a saved program can rebuild it."""
    name = f"{kind.__module__}.{kind.__name__}"
    export.register_namedtuple_serialization(kind, serialized_name=name)
    return kind


def file_name(program: Hashable, arguments: Any) -> str | None:
    """A digest of all that tracing depends on, or None if the program runs a user's code."""
    try:
        name = _described(program)
    except _ForeignCodeError:
        return None
    shapes = jax.tree.map(jax.typeof, arguments)
    config = sorted((jax.config.values | {"jax_default_device": None}).items())
    facts = repr([name, shapes, _versions(), jax.default_backend(), hardware.is_cpu(), config])
    return f"{hashlib.sha256(_SOURCE + facts.encode()).hexdigest()}-traced"


def load_or_trace(
    path: Path, program: Callable[..., Any], leaves: Sequence[Any]
) -> export.Exported:
    """The program as traced for `leaves`. A damaged file fails its checksum, and is made again."""
    with suppress(OSError, zlib.error):
        return export.deserialize(bytearray(zlib.decompress(path.read_bytes())))
    content = export.export(jax.jit(program))(*leaves).serialize()
    with suppress(OSError):
        path.write_bytes(zlib.compress(content, 1))
    return export.deserialize(content)


def as_function(exported: export.Exported) -> Callable[..., Any]:
    """JAX drops an argument that this ignores. A number added elsewhere then compiles nothing."""

    def call(*leaves: jax.Array) -> Any:
        used = set(exported.module_kept_var_idx)
        return exported.call(*(x if n in used else jnp.zeros_like(x) for n, x in enumerate(leaves)))

    return call


def _described(value: Any) -> Any:
    """The value as plain data, with each function replaced by its name."""
    if isinstance(value, partial):
        return _described((value.func, value.args, value.keywords))
    if isinstance(value, dict):
        return _described(sorted(value.items()))
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, tuple | list):
        return list(map(_described, value))
    if is_dataclass(value):
        return [_described(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, str | int | float | None):
        return value
    is_plain = isinstance(value, FunctionType) and not value.__closure__
    if is_plain and value.__module__.startswith("dwsi_ppl."):
        return value.__module__, value.__qualname__, value.__code__.co_firstlineno
    raise _ForeignCodeError


@cache
def _versions() -> list[str]:
    return [version(name) for name in ("jax", "jaxlib", "numpy", "numpyro", "optax")]
