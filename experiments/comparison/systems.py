"""The systems that are compared: the paper's six, our own model, and its ablations."""

import inspect
import re
from pathlib import Path
from typing import Any, NamedTuple

from dwsi_ppl.errors import InputError
from dwsi_ppl.models import onset
from dwsi_ppl.runtime.model_source import find_model
from dwsi_ppl.settings import Settings


class System(NamedTuple):
    name: str
    options: dict[str, Any]  # of `fit`
    sees_years: bool = True

    @property
    def folder(self) -> str:
        return re.sub(r"\W+", "-", self.name.lower())


BY_MODEL = {
    "hdp": [
        System("HDP-DWSI", {"model": "hdp", "senses": "auto"}),
        System("HDP-DWSI_m", {"model": "hdp", "senses": "gold"}),
    ],
    "neo": [System("NEO", {"model": "neo", "senses": "gold"})],
    "scan": [System("SCAN", {"model": "scan", "senses": "gold"})],
    "detm": [System("DETM-DWSI", {"model": "detm", "senses": "gold"})],
    "detm-paper": [System("DETM-DWSI, paper's size", {"model": "detm-paper", "senses": "gold"})],
    "onset": [System("onset", {"model": "onset"})],
}
WITH_LM = System("onset with language model", {"model": "onset", "lm": True})
WITH_ENCODER = System("onset with encoder", {"model": "onset", "encoder": True})


def of_file(path: Path) -> System:
    """As with the built-in models, it is given the number of senses unless it has sticks."""
    source = find_model(path)
    plan = source.plan(Settings(window=source.model.options.window))
    return System(path.name, {"model": path, "senses": "auto" if plan.nonparametric else "gold"})


def with_vectors(vectors: Path) -> System:
    return System("DETM-DWSI_i", {"model": "detm", "senses": "gold", "vectors": vectors})


def ablations(folder: Path) -> list[System]:
    return [
        System("onset without time", {"model": "onset"}, sees_years=False),
        System("onset without background", {"model": without_background(folder)}),
        System("onset with window 5", {"model": "onset", "window": 5}),
    ]


def without_background(folder: Path) -> Path:
    """A copy of the onset model's file, with one number changed."""
    story, edits = re.subn(r"(?m)^BACKGROUND = \S+", "BACKGROUND = 0.0", inspect.getsource(onset))
    if edits != 1:
        raise InputError(f"--ablation needs one line 'BACKGROUND = ...' in {onset.__file__}")
    path = folder / "onset_without_background.py"
    path.write_text(story, encoding="utf-8")
    return path
