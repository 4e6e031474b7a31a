"""What can be measured of a late cluster, to tell whether it is a new sense."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dwsi_ppl.arrays import likeness, normalised
from dwsi_ppl.findings.language import Language
from dwsi_ppl.findings.target import Target

_PLENTY = 100  # More documents than this say no more.
_SOON = 1 / 6  # This part of the span counts as soon after a start.


class Cues(NamedTuple):
    """All numbers but the likenesses are logarithms."""

    pretrained: bool  # whether the substitutes are a pretrained model's
    substitutes: float | None  # their likeness to those of the target's other senses
    words: float  # the likeness of its near words to those of the earlier uses
    first_share: float  # of the uses soon after its start
    last_share: float
    missed: float  # earlier documents that would have had it, had it been there
    documents: float
    jump: float  # in the target's frequency, from just before its start to just after
    growth: float  # the same from all the time before to all the time after
    drift: float  # nats a word by which the whole language moved its way

    def is_era(self, least_drift: float) -> bool:
        """Whether it speaks the language of its time, and has taken over most of the uses."""
        return self.drift >= np.log(least_drift + 0.1) and self.last_share >= np.log(0.5)


def cues(target: Target, sense: int, time: int, language: Language) -> Cues | None:
    """None if there are no earlier uses, or no language of both times, to compare it with."""
    before, has_sense = target.times < time, target.assigned == sense
    old, new = before & ~has_sense & target.known, has_sense & ~before & target.known
    if min(old.sum(), new.sum()) < 2 or (moved := drift(target, old, new, language)) is None:
        return None
    reach = np.ptp(target.times) * _SOON
    soon = ~before & (target.times < time + reach)
    last = target.times >= np.quantile(target.times[~before], 0.7)

    def documents(uses: np.ndarray) -> int:
        return int(np.count_nonzero(np.bincount(target.documents[uses])))

    return Cues(
        pretrained=bool(target.slots and target.slots.pretrained),
        substitutes=substitutes_likeness(target, ~has_sense & target.known, new),
        words=words_likeness(target, old, new),
        first_share=max(np.log((has_sense[soon].sum() + 0.5) / (soon.sum() + 1)), -3),
        last_share=np.log(has_sense[last].mean() + 0.02),
        missed=np.log(min(1 + documents(before) * has_sense[~before].mean(), _PLENTY)),
        documents=np.log(min(documents(new), _PLENTY)),
        jump=_rise(target, time, reach, language),
        growth=_rise(target, time, np.inf, language),
        drift=np.log(max(moved[0], 0) + 0.1),
    )


def substitutes_likeness(target: Target, first: np.ndarray, second: np.ndarray) -> float | None:
    """None unless masked slots told the target's senses apart."""
    if target.senses.subsenses is None or target.slots is None or target.readings:
        return None
    groups = np.column_stack([first, second])[target.slots.rows].astype(np.float32)
    return float(likeness(target.slots.profiles(), groups)[0, 1])


def words_likeness(target: Target, first: np.ndarray, second: np.ndarray) -> float:
    words = target.near_words
    profiles = csr_array(words / np.sqrt(words.sum(1).clip(1))[:, None])
    return float(likeness(profiles, np.column_stack([first, second]).astype(np.float32))[0, 1])


def drift(
    target: Target, old: np.ndarray, new: np.ndarray, language: Language
) -> tuple[float, float] | None:
    """In nats a word, how far the language moved the way of these uses, and how far they did."""
    if (others := language.beside(target)) is None:
        return None
    then, now = (others.rates(target, target.times[uses]) for uses in (old, new))
    if then is None or now is None:
        return None
    earlier, later = normalised(np.array([old, new], np.float32) @ target.near_words)
    of_language, of_uses = (
        np.log((now + 3e-5) / (then + 3e-5)),
        np.log((later + 3e-4) / (earlier + 3e-4)),
    )
    return float((later - earlier) @ of_language), float((later - earlier) @ of_uses)


def _rise(target: Target, time: int, reach: float, language: Language) -> float:
    """The log ratio of the target's frequency after `time` to that before. 0 if it is unknown."""
    edges = np.array([time - reach, time, time + reach])
    if (sizes := language.sizes(edges)) is None or not sizes[:2].all():
        return 0.0
    counts = np.diff(np.searchsorted(np.sort(target.times), edges))
    rates = (counts + 2) / sizes[:2]
    return float(np.log(rates[1] / rates[0]).clip(-2, 2))
