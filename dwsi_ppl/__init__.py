"""Diachronic word sense induction: which senses a word has, and when each appeared."""

import os
from typing import TYPE_CHECKING

from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.lazy import attributes as _attributes

if TYPE_CHECKING:
    from dwsi_ppl.api.discovery import discover
    from dwsi_ppl.api.fitting import fit
    from dwsi_ppl.api.result import Fit, load
    from dwsi_ppl.api.scoring import evaluate
    from dwsi_ppl.api.simulation import simulate
    from dwsi_ppl.corpus.gather import read_uses

__all__ = [
    "DwsiWarning",
    "Fit",
    "InputError",
    "discover",
    "evaluate",
    "fit",
    "load",
    "read_uses",
    "simulate",
]

# JAX would reserve most of a GPU at once, and leave none for workers or a second command.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

# Imported on first use, so that `dwsi --help` does not wait for JAX.
__getattr__ = _attributes(
    __name__,
    {
        "api.discovery": ["discover"],
        "api.fitting": ["fit"],
        "api.result": ["Fit", "load"],
        "api.scoring": ["evaluate"],
        "api.simulation": ["simulate"],
        "corpus.gather": ["read_uses"],
        "eval": [],
    },
)


def __dir__() -> list[str]:
    return __all__
