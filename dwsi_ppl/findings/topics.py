"""A sense's substitutes, and the topics within it."""

from typing import NamedTuple

import numpy as np

from dwsi_ppl.arrays import word_counts
from dwsi_ppl.findings.target import Target

_LEAST_SHARE, _FEWEST_USES = 0.05, 5  # A smaller topic is not listed.
_WORDS = 5


class Topic(NamedTuple):
    share: float  # of its sense's uses
    times: tuple[int, int] | None  # between which nine in ten of its uses lie
    substitutes: list[str]
    words: list[str]


def substitutes(target: Target, uses: np.ndarray, top: int) -> list[str]:
    """What a language model would most often put in the target's place, in the chosen `uses`."""
    if target.slots is None or target.masked is None:
        return []
    return target.slots.commonest(top, np.flatnonzero(uses[target.masked]))


def topics(target: Target, sense: int) -> list[Topic]:
    """The largest first, or none if there is only one."""
    if (labels := target.senses.topics) is None:
        return []
    has_sense = (target.assigned == sense) & (labels >= 0)
    sizes = np.bincount(labels[has_sense])
    listed = [
        _topic(target, has_sense & (labels == topic), has_sense)
        for topic in np.argsort(-sizes, kind="stable")
        if sizes[topic] >= max(_LEAST_SHARE * has_sense.sum(), _FEWEST_USES)
    ]
    return listed if listed[1:] else []


def _topic(target: Target, uses: np.ndarray, among: np.ndarray) -> Topic:
    inside, overall = (word_counts(target.words[r], len(target.vocabulary)) for r in (uses, among))
    share = float(uses.sum() / among.sum())
    excess = (inside - share * overall) / np.sqrt(overall + 1)
    words = [target.vocabulary[word] for word in np.argsort(-excess, kind="stable")[:_WORDS]]
    first, last = np.quantile(target.times[uses], (0.05, 0.95), method="nearest").tolist()
    times = (first, last) if target.dated else None
    return Topic(share, times, substitutes(target, uses, _WORDS), words)
