"""Which uses may be a sense's first attestation.

The fit expects no use of a sense before its start, and so gives an early one to another sense. Here
that expectation is taken out. Use i then has the sense with probability q[i], by its own evidence
and the sense's later share. Summing over the times s at which the sense may have started,

    P(use i is the first) = sum over s <= t[i] of P(s) q[i] prod over s <= t[j] < t[i] of (1 - q[j])

P(s) is the posterior of the start, with a little weight on every other time. One use is enough
to attest a date, so each further one of that date counts half as much as the one before.
"""

import numpy as np
from scipy.special import log_expit, logit

from dwsi_ppl.findings.dating import start_times
from dwsi_ppl.findings.target import Target

_ANY_TIME = 0.1  # This is the weight of the possibility that the fit has dated the sense wrongly.


def candidates(target: Target, sense: int, most: int) -> np.ndarray:
    """The rows of the uses that are likeliest to be the first of the sense at this position."""
    if not target.dated:
        return np.zeros(0, int)
    dates, date = np.unique(target.times, return_inverse=True)
    starts = np.nan_to_num(start_times(target)[..., sense].ravel(), nan=dates[0])
    drawn = np.bincount(np.searchsorted(dates[:-1], starts), minlength=len(dates)) / len(starts)
    log_start = np.log((1 - _ANY_TIME) * drawn + _ANY_TIME / len(dates))

    log_odds = _log_odds(target, sense, since=min(np.median(starts), dates[-1]))
    none_at = np.bincount(date, log_expit(-log_odds))
    none_before = none_at.cumsum() - none_at
    unseen_so_far = none_before + np.logaddexp.accumulate(log_start - none_before)
    by_date = np.lexsort((-log_odds, date))
    place = by_date.argsort() - np.searchsorted(date[by_date], date)
    scores = log_expit(log_odds) + unseen_so_far[date] - np.log(2) * place
    order = np.argsort(-scores, kind="stable")
    is_open = np.where(target.is_labelled, target.assigned == sense, target.known)
    return order[is_open[order]][:most]


def _log_odds(target: Target, sense: int, since: float) -> np.ndarray:
    """[uses]: those of the sense, had it always been as common as it is `since` its start."""
    probabilities = target.senses.probabilities[:, sense].astype(float)
    fitted, then, later = (
        logit(np.clip(part, 1e-9, 1 - 1e-7))
        for part in (
            probabilities,
            target.senses.shares[target.period, sense].astype(float),
            probabilities[target.times >= since].mean(),
        )
    )
    return np.where(target.is_labelled, fitted, fitted - then + later)
