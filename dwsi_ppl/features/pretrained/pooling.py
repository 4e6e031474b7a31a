"""How a model's makers turn a text into one vector, by the files of Sentence Transformers."""

import re
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.features.pretrained import hub

_MODES = {
    "cls": lambda states: states[0],
    "max": lambda states: states.max(0),
    "mean": lambda states: states.mean(0),
    "mean_sqrt_len": lambda states: states.sum(0) / len(states) ** 0.5,
    "weightedmean": lambda states: np.average(states, 0, np.arange(1, len(states) + 1)),
    "lasttoken": lambda states: states[-1],
}
_PLAIN_MODULES = ("Transformer", "Pooling", "Normalize")
# E5's files omit the prefix that its makers ask for in tasks such as clustering.
_E5, _E5_PREFIX = re.compile(r"(?<![a-z0-9])e5-(small|base|large)(?!-instruct)"), "query: "


class Pooling(NamedTuple):
    modes: tuple[str, ...] = ("mean",)
    prefix: str = ""
    pools_prefix: bool = True

    @property
    def recipe(self) -> str:
        """Part of an encoder's fingerprint, which saved runs hold."""
        return "mean of tokens, unit length" if self == Pooling() else repr(tuple(self))

    def vector(self, states: np.ndarray, prefix_tokens: int) -> np.ndarray:
        """Of unit length, from a text's `states` [tokens, width]."""
        if states.ndim == 2:
            text = states if self.pools_prefix else states[min(prefix_tokens, len(states) - 1) :]
            states = np.concatenate([_MODES[m](states if m == "cls" else text) for m in self.modes])
        return np.asarray(states / max(np.linalg.norm(states), 1e-12), np.float32)


def of_model(folder: Path, name: str) -> Pooling:
    """The pooling that the model's files ask for, or else the mean of the tokens."""
    modules = [
        module["type"].rpartition(".")[2] for module in hub.settings(folder / "modules.json")
    ]
    if others := [module for module in modules if module not in _PLAIN_MODULES]:
        message = f"{name}: its vectors are taken before its {others[0]} module"
        warnings.warn(message, DwsiWarning, stacklevel=2)
    path = folder / "1_Pooling" / "config.json"
    config = hub.settings(path)
    flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    named = np.atleast_1d(config.get("pooling_mode") or flags).tolist()
    modes = tuple(re.sub("^pooling_mode_|_tokens?$", "", mode) for mode in named) or ("mean",)
    if unknown := set(modes) - _MODES.keys():
        raise InputError(f"{path}: the pooling {min(unknown)} is not one of {', '.join(_MODES)}")
    prefix = _prefix(folder, name)
    return Pooling(modes, prefix, config.get("include_prompt", True) or not prefix)


def _prefix(folder: Path, name: str) -> str:
    config = hub.settings(folder / "config_sentence_transformers.json")
    prompt = (config.get("prompts") or {}).get(config.get("default_prompt_name"))
    return prompt or (_E5_PREFIX if _E5.search(Path(name).name.lower()) else "")
