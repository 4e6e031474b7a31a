"""How much a target's senses changed between two times."""

import numpy as np
from scipy.special import entr

from dwsi_ppl.arrays import likeness, normalised
from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.findings.cues import drift
from dwsi_ppl.findings.language import Language
from dwsi_ppl.findings.target import INTERVAL, Target

Span = int | str | tuple[int | str, int | str] | None

_SUBSTITUTES = 0.1  # This is their weight in `shift`. They vary far more than slots do.
_DRAWS = 200


def change(target: Target, before: Span = None, after: Span = None) -> tuple[float, ...] | None:
    """The Jensen-Shannon distance of the shares, from 0 to 1, and its interval.

    A time is a year or a date, or a range of them, for its periods. By default they are the
    first and last quarter of the periods that have data. None if either time has no data.
    """
    if (times := _times(target, before, after)) is None:
        return None
    weights = times * target.period_uses
    shares = weights / weights.sum(1, keepdims=True) @ target.senses.share_draws
    divergence = entr(shares.mean(-2)).sum(-1) - entr(shares).sum(-1).mean(-1)
    distances = np.sqrt(divergence.clip(0) / np.log(2))
    return tuple(np.quantile(distances, (0.5, *INTERVAL)).tolist())


def shift(target: Target, before: Span = None, after: Span = None) -> tuple[float, ...] | None:
    """The best graded estimate of change, and its interval. Without a pretrained model, `change`.

    It blends the mean cosine distance between the two times' masked slots with the unlikeness of
    their substitutes. The interval is a Bayesian bootstrap of the documents.
    """
    times = _times(target, before, after)
    if times is None or target.masked is None or not (target.slots and target.slots.pretrained):
        return change(target, before, after)
    groups = times.T[target.period[target.masked]].astype(np.float32)
    if groups.sum(0).min() < 2:
        return None
    vectors, profiles = target.slots.vectors.astype(np.float32), target.slots.profiles()
    documents = np.unique(target.documents[target.masked], return_inverse=True)[1]

    def distance(weights: np.ndarray) -> float:
        weighted = groups * weights[documents, None]
        first, second = normalised(weighted.T) @ vectors
        unlike = 1 - likeness(profiles, weighted)[0, 1]
        return float((1 - _SUBSTITUTES) * (1 - first @ second) + _SUBSTITUTES * unlike)

    draws = np.random.default_rng(0).exponential(size=(_DRAWS, documents.max() + 1))
    return tuple(np.quantile(list(map(distance, draws)), (0.5, *INTERVAL)).tolist())


def beyond_drift(
    target: Target, language: Language, new: np.ndarray, late: np.ndarray, before: Span, after: Span
) -> float:
    """The part of `change` that is no drift, from 0 to 1.

    Each sense has a probability of being `new`, and of being `late`. What a late sense gained
    counts if it is new. Any gain counts as far as the language did not move the same way.
    """
    if (times := _times(target, before, after)) is None:
        return np.nan
    early, later = times[:, target.period]
    moved = drift(target, early, later, language)
    not_drift = 1.0 if moved is None else (1 - np.clip(moved[0] / max(moved[1], 1e-9), 0, 1)) ** 2
    first, last = normalised(times * target.period_uses) @ target.senses.shares
    return float(
        max(normalised((last - first).clip(0)) @ (new + (1 - late) * not_drift), not_drift)
    )


def _times(target: Target, before: Span, after: Span) -> np.ndarray | None:
    """[2, periods]: which periods make up each time."""
    filled = np.flatnonzero(target.period_uses)
    if len(filled) < 2:
        return None
    quarter = max(len(filled) // 4, 1)
    times = np.stack(
        [_periods(target, before, filled[:quarter]), _periods(target, after, filled[-quarter:])]
    )
    return times if times[:, filled].any(1).all() else None


def _periods(target: Target, span: Span, default: np.ndarray) -> np.ndarray:
    if span is None:
        return np.isin(np.arange(target.periods.size), default)
    starts, (first, last) = target.periods.starts, ends(span, target.periods.unit)
    return (starts + target.periods.width > first) & (starts <= last)


def ends(span: Span, unit: Unit) -> tuple[int, int]:
    """Its first and last time."""
    times = [time for each in np.ravel(np.array(span)).tolist() for time in unit.within(each)]
    return min(times), max(times)
