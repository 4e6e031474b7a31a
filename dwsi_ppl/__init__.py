"""Diachronic word sense induction: which senses a word has, and when each appeared."""

import importlib
from typing import TYPE_CHECKING, Any

from dwsi_ppl.errors import DwsiWarning, InputError

if TYPE_CHECKING:
    from dwsi_ppl.api.discovery import discover
    from dwsi_ppl.api.fitting import fit
    from dwsi_ppl.api.result import Fit, evaluate, load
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

# Imported on first use, so that `dwsi --help` does not wait for JAX.
_HOMES = {
    "discover": "api.discovery",
    "fit": "api.fitting",
    "Fit": "api.result",
    "evaluate": "api.result",
    "load": "api.result",
    "simulate": "api.simulation",
    "read_uses": "corpus.gather",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dwsi_ppl' has no attribute '{name}'")
    return getattr(importlib.import_module(f"dwsi_ppl.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
