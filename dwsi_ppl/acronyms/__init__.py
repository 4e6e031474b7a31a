"""Acronyms: finding their expansions in text, and which of them each use means."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dwsi_ppl.acronyms.mining import Mined, mine
    from dwsi_ppl.acronyms.model import Model, load
    from dwsi_ppl.acronyms.scoring import error_table, score
    from dwsi_ppl.acronyms.training import cross_validate, train

__all__ = ["Mined", "Model", "cross_validate", "error_table", "load", "mine", "score", "train"]

# Imported on first use, so that mining does not wait for scikit-learn.
_HOMES = {
    "mining": ("Mined", "mine"),
    "model": ("Model", "load"),
    "scoring": ("error_table", "score"),
    "training": ("cross_validate", "train"),
}


def __getattr__(name: str) -> Any:
    for home in (home for home, names in _HOMES.items() if name in names):
        return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
