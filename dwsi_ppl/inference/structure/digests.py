"""Telling whether two models compute the same, by the operations that JAX traces in them."""

import hashlib
import re
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from dwsi_ppl.inference.device.programs import Template, tracing
from dwsi_ppl.models.constants import Constants


def computation_digest(function: Callable[..., Any], *arguments: Any, more: str = "") -> str:
    """A digest of the operations and constants in `function`, but not of its names or comments."""
    with tracing(), jax.enable_x64(False):
        program = jax.make_jaxpr(function)(*arguments)
    text = re.sub(r"0x[0-9a-f]+| at \S+:\d+", "", f"{program.jaxpr}{more}")
    numbers = b"".join(np.asarray(constant).tobytes() for constant in program.consts)
    return hashlib.sha256(text.encode() + numbers).hexdigest()[:16]


def template(constants: Constants | None, run: Callable[[], Any]) -> Template | None:
    """That of the file which `run` exercises, or None if its numbers cannot be arguments.

    The file's text does not show all that it computes, since it may read a table from the disk.
    """
    if constants is None:
        return None

    def run_with(*numbers: jax.Array) -> Any:
        with constants.swapped(numbers):
            return run()

    try:
        digest = computation_digest(run_with, *map(np.float32, constants.numbers))
    except Exception:  # It ran with plain numbers. So it needs one, as for an `if` or for NumPy.
        return None
    return Template(constants, constants.rest and constants.rest + digest)
