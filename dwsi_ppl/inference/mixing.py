"""How well chains have mixed: rank-normalised R-hat and bulk effective sample size.

Both are those of Vehtari et al. (2021), as in ArviZ. We do not call ArviZ, since it takes
seconds to import, and needs a call for each of a walk's hundreds of numbers.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from dwsi_ppl.rules import VerdictRules

FEWEST_DRAWS = 4  # With fewer in a chain, neither figure exists.


class Mixing(NamedTuple):
    """The worst figures among a site's numbers."""

    r_hat: float
    ess: float

    def is_enough(self, rules: VerdictRules) -> bool:
        return self.r_hat <= rules.r_hat and self.ess >= rules.ess


def is_enough(sites: Mapping[str, np.ndarray], rules: VerdictRules) -> bool:
    """The smallest sites are tried first, since one that fails decides."""
    by_size = sorted(sites.values(), key=np.size)
    return all(found.is_enough(rules) for d in by_size for found in by_site({"": d}).values())


def by_site(sites: Mapping[str, np.ndarray]) -> dict[str, Mixing]:
    """From draws [chains, draws, ...]. A site that never varies, as a constant, is left out."""
    found = {}
    for name, draws in sites.items():
        numbers = np.moveaxis(draws.reshape(*draws.shape[:2], -1), -1, 0)
        numbers = numbers[np.ptp(numbers, axis=(1, 2)) > 1e-6 * np.abs(numbers).max((1, 2))]
        if len(numbers) and draws.shape[1] >= FEWEST_DRAWS:
            found[name] = Mixing(*(float(worst) for worst in _worst(numbers)))
    return found


def _worst(numbers: np.ndarray) -> tuple[float, float]:
    half = numbers.shape[-1] // 2
    halves = np.concatenate([numbers[..., :half], numbers[..., -half:]], axis=1)
    bulk = _normal_scores(halves)
    tails = _normal_scores(np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True)))
    return np.fmax(_r_hat(bulk), _r_hat(tails)).max(), _ess(bulk).min()


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    """Each draw [numbers, chains, draws] as the normal quantile of its rank. Ties share theirs."""
    flat = draws.reshape(len(draws), -1)
    order, size = np.argsort(flat), flat.shape[1]
    places, is_step = np.arange(size), np.diff(np.take_along_axis(flat, order, 1)) > 0
    first = np.maximum.accumulate(np.pad(is_step, ((0, 0), (1, 0))) * places, axis=1)
    from_last = np.maximum.accumulate(np.pad(is_step[:, ::-1], ((0, 0), (1, 0))) * places, axis=1)
    half_ranks = np.arange(2 * size - 1) / 2 + 1
    quantiles = ndtri((half_ranks - 3 / 8) / (size + 1 / 4)).astype(np.float32)
    scores = np.empty(flat.shape, np.float32)
    np.put_along_axis(scores, order, quantiles[first + size - 1 - from_last[:, ::-1]], 1)
    return scores.reshape(draws.shape)


def _variances(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[numbers]: the variance within the chains, and the estimate of the whole variance."""
    within, length = draws.var(-1, ddof=1).mean(-1), draws.shape[-1]
    return within, within * (length - 1) / length + draws.mean(-1).var(-1, ddof=1)


def _r_hat(draws: np.ndarray) -> np.ndarray:
    within, whole = _variances(draws)
    return np.sqrt(whole / (within + 1e-12))


def _ess(draws: np.ndarray) -> np.ndarray:
    """By Geyer's initial monotone sequence: sums of two lags count while they are positive."""
    (within, whole), (_, chains, length) = _variances(draws), draws.shape
    spectrum = np.fft.rfft(draws - draws.mean(-1, keepdims=True), 2 * length)
    power = (spectrum.real**2 + spectrum.imag**2).mean(1)
    covariance = np.fft.irfft(power)[:, :length] / length
    correlation = 1 - (within[:, None] - covariance) / whole[:, None]
    correlation[:, 0] = 1
    pairs = correlation[:, : length // 2 * 2].reshape(len(draws), -1, 2).sum(-1)
    time = 2 * np.minimum.accumulate(pairs, axis=1).clip(0).sum(1) - 1
    return chains * length / time.clip(1 / np.log10(chains * length))
