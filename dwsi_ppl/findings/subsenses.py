"""A sense's substitutes, and the subsenses within it."""

from typing import NamedTuple

import numpy as np

from dwsi_ppl.arrays import word_counts
from dwsi_ppl.findings.target import Target

_LEAST_SHARE, _FEWEST_USES = 0.05, 5  # A smaller subsense is not listed.
_WORDS = 5


class Subsense(NamedTuple):
    share: float  # of its sense's uses
    times: tuple[int, int] | None  # between which nine in ten of its uses lie
    substitutes: list[str]
    words: list[str]
    uses: np.ndarray  # [uses]: which belong to it


def substitutes(target: Target, uses: np.ndarray, others: np.ndarray, top: int) -> list[str]:
    """What a language model would put in the target's place in these `uses`, more than in `others`.

    The unmasked pass knows the word's meaning, but for a word in pieces it has no guesses.
    """
    has_guesses = target.readings and target.readings.probabilities.any()
    slots = target.readings if has_guesses else target.slots
    return slots.distinctive(top, uses, others) if slots else []


def subsenses(target: Target, sense: int) -> list[Subsense]:
    """The largest first, or none if there is only one."""
    if (labels := target.senses.subsenses) is None:
        return []
    has_sense = (target.assigned == sense) & (labels >= 0)
    sizes = np.bincount(labels[has_sense])
    listed = [
        _subsense(target, has_sense & (labels == branch), has_sense)
        for branch in np.argsort(-sizes, kind="stable")
        if sizes[branch] >= max(_LEAST_SHARE * has_sense.sum(), _FEWEST_USES)
    ]
    return listed if listed[1:] else []


def _subsense(target: Target, uses: np.ndarray, among: np.ndarray) -> Subsense:
    inside, overall = (word_counts(target.words[r], len(target.vocabulary)) for r in (uses, among))
    share = float(uses.sum() / among.sum())
    excess = (inside - share * overall) / np.sqrt(overall + 1)
    words = [target.vocabulary[word] for word in np.argsort(-excess, kind="stable")[:_WORDS]]
    first, last = np.quantile(target.times[uses], (0.05, 0.95), method="nearest").tolist()
    times = (first, last) if target.dated else None
    return Subsense(share, times, substitutes(target, uses, among & ~uses, _WORDS), words, uses)
