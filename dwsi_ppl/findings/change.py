"""How much a target's senses changed between two times."""

import numpy as np
from scipy.special import entr

from dwsi_ppl.arrays import likeness, normalised
from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.findings import doubt
from dwsi_ppl.findings.cues import drift
from dwsi_ppl.findings.language import Language
from dwsi_ppl.findings.target import INTERVAL, Target

Span = int | str | tuple[int | str, int | str] | None

# These are weights in `shift`. The masked slots vary least, and so weigh most.
_SLOTS, _SUBSTITUTES, _OWN_VECTORS = 0.9, 0.1, 0.1
_DRAWS = 200


def change(target: Target, before: Span = None, after: Span = None) -> tuple[float, ...] | None:
    """The Jensen-Shannon distance of the shares, from 0 to 1, and its interval.

    A time is a year or a date, or a range of them, for its periods. By default they are the
    first and last quarter of the periods that have data. None if either time has no data.
    """
    if (times := _times(target, before, after)) is None:
        return None
    weights = times * target.period_uses
    shares = weights / weights.sum(1, keepdims=True) @ doubt.share_draws(target)
    divergence = entr(shares.mean(-2)).sum(-1) - entr(shares).sum(-1).mean(-1)
    distances = np.sqrt(divergence.clip(0) / np.log(2))
    return tuple(np.quantile(distances, (0.5, *INTERVAL)).tolist())


def shift(target: Target, before: Span = None, after: Span = None) -> tuple[float, ...] | None:
    """The best graded estimate of change, and its interval. Without a pretrained model, `change`.

    It blends the mean cosine distance between the two times' masked slots, that between the word's
    own vectors, and the unlikeness of the substitutes. The interval is a Bayesian bootstrap of the
    documents.
    """
    times, slots = _times(target, before, after), target.slots
    views = [
        (weight, view.rows, view.vectors.astype(np.float32))
        for weight, view in ((_SLOTS, slots), (_OWN_VECTORS, target.readings))
        if view and view.pretrained
    ]
    if times is None or not views:
        return change(target, before, after)
    groups = times.T[target.period].astype(np.float32)
    if min(groups[rows].sum(0).min() for _, rows, _ in views) < 2:
        return None
    seen = views[-1][1]  # The masked uses are among those that were read.
    documents = np.unique(target.documents[seen], return_inverse=True)[1]
    profiles, weighted = slots.profiles() if slots else None, np.zeros_like(groups)

    def distance(weights: np.ndarray) -> float:
        weighted[seen], total = groups[seen] * weights[documents, None], 0.0
        for weight, rows, vectors in views:
            first, second = normalised(weighted[rows].T) @ vectors
            total += weight * (1 - first @ second)
        if slots and profiles is not None:
            total += _SUBSTITUTES * (1 - likeness(profiles, weighted[slots.rows])[0, 1])
        return float(total)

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
