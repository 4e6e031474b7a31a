"""Dating a word that is itself new, by a Bayesian change-point model of its frequency.

Such a word has no earlier uses to compare with. So the documents that hold it in period t are

    NegativeBinomial(mean = size[t] * level * exp(trend * t) * (floor + risen(t - start) ** 2))

where `risen` climbs from 0 to 1. The posterior of the start is enumerated on a grid of the others.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax

from dwsi_ppl.findings.dating import LateStart
from dwsi_ppl.findings.language import Language
from dwsi_ppl.findings.target import INTERVAL, Target

_MOST_PERIODS = 80
_FLOORS = np.array([0.0003, 0.001, 0.003, 0.01])  # These are parts of the later rate.
_RISES = np.array([0.01, 0.025, 0.05, 0.1, 0.2])  # These are parts of the span.
_TRENDS, _TREND_SPREAD = np.linspace(-4, 6, 11), 1.5  # In the log rate, over the span.
_LEVELS = np.linspace(-1.5, 1.5, 7)  # In the log rate, around that which gives the right total.
_DISPERSION = 4.0  # A period's rate has a coefficient of variation of 1 / sqrt(this).


def arrival(
    target: Target, language: Language, prior_new: float, confirmed: ArrayLike = ()
) -> LateStart | None:
    """None without whole documents of several times, or if the word was plainly there all along.

    It cannot start after any of the times at which the user has `confirmed` it.
    """
    dates = language.times
    if not target.dated or len(dates) < 2:
        return None
    times = np.arange(dates.min(), dates.max() + 1, np.ptp(dates) // _MOST_PERIODS + 1)
    dated = target.times[np.unique(target.documents, return_index=True)[1]]
    periods = np.searchsorted(times, dated, side="right") - 1
    counts = np.bincount(periods.clip(0), minlength=len(times))
    sizes = language.sizes(times)
    if sizes is None or not _ever_rare(counts, sizes):
        return None
    latest = int(np.min(confirmed, initial=dates.max()))
    if latest < times[1]:
        return None
    log_posterior = np.where(times <= latest, _log_posterior(counts, sizes, prior_new), -np.inf)
    chances, ends = softmax(log_posterior[1:]), np.append(times[2:] - 1, dates.max())
    first, last = np.searchsorted(chances.cumsum(), INTERVAL)
    low, high = int(times[1 + first]), min(int(ends[last]), latest)
    shown = target.times[target.times >= max(times[1 + chances.argmax()], low)].min(initial=high)
    return LateStart(float(1 - softmax(log_posterior)[0]), int(shown), low, high)


def _ever_rare(counts: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether up to some time it has under a tenth of the expected documents, of three or more."""
    expected = counts.sum() * sizes.cumsum() / sizes.sum()
    return bool(((counts.cumsum() < expected / 10) & (expected >= 3)).any())


def _log_posterior(counts: np.ndarray, sizes: np.ndarray, prior_new: float) -> np.ndarray:
    """[periods], up to a constant. A start in the first period means that the word was there."""
    time = np.linspace(0, 1, len(counts))
    since = time - time[:, None] + time[1]  # [starts, periods]
    risen = (since / _RISES[:, None, None]).clip(0, 1)
    risen[:, 0] = 1
    curves = (_FLOORS[:, None, None, None] + risen**2) * sizes
    fits = []
    for trend in _TRENDS:
        shapes = curves * np.exp(trend * time)
        means = np.multiply.outer(np.exp(_LEVELS), shapes / shapes.sum(-1, keepdims=True))
        means = means * counts.sum() + 1e-12
        fit = counts * np.log(means) - (counts + _DISPERSION) * np.log(means + _DISPERSION)
        fits.append(logsumexp(fit.sum(-1), axis=(0, 1, 2)) - (trend / _TREND_SPREAD) ** 2 / 2)
    prior = np.append(1 - prior_new, np.full(len(counts) - 1, prior_new / (len(counts) - 1)))
    return logsumexp(fits, axis=0) + np.log(prior)
