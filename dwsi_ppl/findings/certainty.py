"""Which uses show their sense clearly enough to date it, and which are typical of it."""

import numpy as np

from dwsi_ppl.arrays import unit
from dwsi_ppl.findings import words
from dwsi_ppl.findings.target import Target

CONFIDENT = 0.9
_TELLING_WORDS = 20


def confident(target: Target, sense: int) -> np.ndarray:
    """[uses]: those that have the sense at this position by their words, or by the user's label."""
    is_probable = target.senses.probabilities[:, sense] >= CONFIDENT
    return is_probable & (target.known | target.is_labelled)


def attestations(target: Target, sense: int) -> np.ndarray:
    """[uses]: those that clearly have the sense at this position."""
    sure = confident(target, sense)
    by_meaning = target.senses.subsenses is not None and len(target.senses.ids) > 1
    return sure & (target.is_labelled | _shows_meaning(target, sense)) if by_meaning else sure


def typicality(target: Target, sense: int) -> np.ndarray:
    """[uses]: how like the sense's centre each is, or else how near its distinctive words stand."""
    if target.meanings is not None and target.told_by == "meaning":
        return target.meanings @ unit(target.meanings.T @ target.senses.probabilities[:, sense])
    window = target.words.shape[1] // 2
    telling = words.distinctive(target, _TELLING_WORDS)[sense]
    return np.isin(target.words, telling) @ (1 / (2 + np.arange(2 * window) % window))


def _shows_meaning(target: Target, sense: int) -> np.ndarray:
    """Whether a use's own vector favours the sense at least a third as much as is usual for it.

    Its time and subject can make a use confident too, and such a use attests nothing.
    """
    assert target.meanings is not None
    centres = unit((target.meanings.T @ target.senses.probabilities).T)
    fits, is_seen = target.meanings @ centres.T, np.diff(target.meanings.indptr) > 0
    margins = fits[:, sense] - np.delete(fits, sense, axis=1).max(1)
    weights = (target.senses.probabilities[:, sense] * is_seen).clip(1e-12)
    return margins >= np.average(margins, weights=weights) / 3
