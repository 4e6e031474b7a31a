"""A sense's substitutes, and the topics within it."""

from typing import NamedTuple

import numpy as np

from dwsi_ppl.findings.target import Target

_LEAST_SHARE, _FEWEST_USES = 0.05, 5  # of a topic that is listed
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
    own = (target.labels == sense) & (labels >= 0)
    sizes = np.bincount(labels[own])
    listed = [
        _topic(target, own & (labels == topic), own)
        for topic in np.argsort(-sizes, kind="stable")
        if sizes[topic] >= max(_LEAST_SHARE * own.sum(), _FEWEST_USES)
    ]
    return listed if listed[1:] else []


def _topic(target: Target, uses: np.ndarray, among: np.ndarray) -> Topic:
    size = len(target.vocabulary)
    inside, overall = (
        np.bincount(target.words[rows].ravel() + 1, minlength=size + 1)[1:]
        for rows in (uses, among)
    )
    share = float(uses.sum() / among.sum())
    excess = (inside - share * overall) / np.sqrt(overall + 1)
    words = [target.vocabulary[word] for word in np.argsort(-excess, kind="stable")[:_WORDS]]
    first, last = np.quantile(target.times[uses], (0.05, 0.95), method="nearest").tolist()
    times = (first, last) if target.dated else None
    return Topic(share, times, substitutes(target, uses, _WORDS), words)
