"""How much a target's senses changed between two times."""

import numpy as np
from scipy.special import entr

from dwsi_ppl.findings.target import INTERVAL, Target

Span = int | tuple[int, int] | None


def change(target: Target, before: Span = None, after: Span = None) -> tuple[float, ...] | None:
    """The Jensen-Shannon distance of the shares, from 0 to 1, and its interval.

    A time is the period of one year, or the periods of a range of years. By default they are the
    first and last quarter of the periods that have data. None if either time has no data.
    """
    filled = np.flatnonzero(target.period_uses)
    if len(filled) < 2:
        return None
    quarter = max(len(filled) // 4, 1)
    weights = np.stack(
        [_uses(target, before, filled[:quarter]), _uses(target, after, filled[-quarter:])]
    )
    if not weights.any(1).all():
        return None
    shares = weights / weights.sum(1, keepdims=True) @ target.senses.share_draws
    divergence = entr(shares.mean(-2)).sum(-1) - entr(shares).sum(-1).mean(-1)
    distances = np.sqrt(divergence.clip(0) / np.log(2))
    return tuple(np.quantile(distances, (0.5, *INTERVAL)).tolist())


def _uses(target: Target, span: Span, default: np.ndarray) -> np.ndarray:
    if span is None:
        return target.period_uses * np.isin(np.arange(target.periods.size), default)
    years, width = target.periods.years, target.periods.width
    return target.period_uses * ((years + width > np.min(span)) & (years <= np.max(span)))
