"""How sure a single use's sense is."""

import numpy as np

from dwsi_ppl.arrays import EMPTY, normalised
from dwsi_ppl.findings.target import Target

CONFIDENT = 0.9
_USUAL_EFFECT, _PRIOR_USES = 2.0, 500  # the design effect of real text, and what that is worth
_MEASURED_USES = 8192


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


def measured_temperature(
    most: float, words: np.ndarray, probabilities: np.ndarray, word_probs: np.ndarray
) -> float:
    """The `most` if a use's words hang together as they do in most text, and 1 if they do not."""
    if most == 1 or len(word_probs) == 1:
        return most
    sample = words.sum(1) % (len(words) // _MEASURED_USES + 1) == 0  # whatever their order
    effect = design_effect(words[sample], probabilities[sample], word_probs)
    effect = (len(words) * effect + _PRIOR_USES * _USUAL_EFFECT) / (len(words) + _PRIOR_USES)
    return round(float(np.interp(effect, [1, _USUAL_EFFECT], [1, most])), 2)


def design_effect(words: np.ndarray, probabilities: np.ndarray, word_probs: np.ndarray) -> float:
    """The variance of a use's evidence within its sense, over that of independent words'."""
    present, together, apart = words != EMPTY, 0.0, 1e-12
    parts = probabilities.mean(0, dtype=float)[:, None] * word_probs
    for own, probs, part in zip(probabilities.T.astype(float), word_probs, parts, strict=True):
        evidence = np.log((probs + 1e-12) / (parts.sum(0) - part + 1e-12))[words] * present
        mean = own @ evidence.sum(1) / max(own @ present.sum(1), 1e-12)
        residuals = evidence - mean * present
        together += own @ residuals.sum(1) ** 2
        apart += own @ (residuals**2).sum(1)
    return together / apart


def witnesses(target: Target, sense: int) -> np.ndarray:
    """Which uses show the sense well enough to date it, and to be quoted for that date."""
    sure = (target.senses.probabilities[:, sense] >= CONFIDENT) & target.known
    by_meaning = target.senses.topics is not None and len(target.senses.ids) > 1
    return sure & (target.is_labelled | _shows_meaning(target, sense)) if by_meaning else sure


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
