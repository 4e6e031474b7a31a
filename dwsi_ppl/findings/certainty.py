"""Which uses show their sense clearly enough to date it, and to be quoted for that date."""

import numpy as np

from dwsi_ppl.findings.target import Target

CONFIDENT = 0.9


def attestations(target: Target, sense: int) -> np.ndarray:
    """[uses]: those that clearly have the sense at this position."""
    sure = (target.senses.probabilities[:, sense] >= CONFIDENT) & target.known
    by_meaning = target.senses.topics is not None and len(target.senses.ids) > 1
    return sure & (target.is_labelled | _shows_meaning(target, sense)) if by_meaning else sure


def _shows_meaning(target: Target, sense: int) -> np.ndarray:
    """Whether a use's substitutes favour the sense at least a third as much as is usual for it.

    Its time and subject can make a use confident too, and such a use attests nothing.
    """
    assert target.substitutes is not None and target.masked is not None
    profiles = target.substitutes.T @ target.senses.probabilities
    fits = target.substitutes @ (profiles / np.linalg.norm(profiles, axis=0).clip(1e-12))
    margins = fits[:, sense] - np.delete(fits, sense, axis=1).max(1)
    weights = target.senses.probabilities[target.masked, sense].clip(1e-12)
    return margins >= np.average(margins[target.masked], weights=weights) / 3
