"""How sure a single use's sense is."""

import numpy as np

from dwsi_ppl.arrays import normalised
from dwsi_ppl.findings.target import Target

CONFIDENT = 0.9


def tempered(probabilities: np.ndarray, shares: np.ndarray, temperature: float) -> np.ndarray:
    """`probabilities` [..., uses, senses] under `shares`, with each use's evidence counted less.

    A model takes a use's words as independent witnesses, and they are not: one topic or phrase
    brings several. The shares count in full, so a doubtful use leans to the sense of its time.
    """
    if temperature == 1:
        return probabilities
    shares = shares.clip(1e-12)
    odds = probabilities.astype(float) / shares
    return normalised(shares * odds ** (1 / temperature)).astype(probabilities.dtype)


def witnesses(target: Target, sense: int) -> np.ndarray:
    """Which uses show the sense well enough to date it, and to be quoted for that date."""
    sure = (target.senses.probabilities[:, sense] >= CONFIDENT) & target.known
    by_meaning = target.senses.topics is not None and len(target.senses.ids) > 1
    return sure & _shows_meaning(target, sense) if by_meaning else sure


def _shows_meaning(target: Target, sense: int) -> np.ndarray:
    """Whether a use's substitutes favour the sense at least a third as much as is usual for it.

    Its time and subject can make a use confident too, and such a use is a poor witness.
    """
    assert target.substitutes is not None and target.masked is not None
    profiles = target.substitutes.T @ target.senses.probabilities
    fits = target.substitutes @ (profiles / np.linalg.norm(profiles, axis=0).clip(1e-12))
    margins = fits[:, sense] - np.delete(fits, sense, axis=1).max(1)
    weights = target.senses.probabilities[target.masked, sense].clip(1e-12)
    return margins >= np.average(margins[target.masked], weights=weights) / 3
