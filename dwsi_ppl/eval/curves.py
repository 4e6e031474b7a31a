"""Yearly share curves, and distances between them."""

from functools import partial

import numpy as np

from dwsi_ppl.eval.matching import ratio


def yearly_shares(years: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """P(S|Y) as [..., senses, calendar years], from probabilities [..., uses, senses].

    A year without data has zeros.
    """
    offsets = np.asarray(years) - np.min(years)
    totals = np.apply_along_axis(
        partial(np.bincount, offsets), -1, np.swapaxes(probabilities, -1, -2)
    )
    return ratio(totals, np.bincount(offsets))


def euclidean(gold: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """What the paper calls Euclidean distance: mean squared error, blind to the last year."""
    return np.square(gold - predicted)[..., :-1].sum(-1) / gold.shape[-1]


def dtw(gold: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Dynamic time warping (Sakoe & Chiba 1978) of curves [..., time], divided by their lengths.

    D[i, j] = d + min(D[i − 1, j], D[i, j − 1], D[i − 1, j − 1] + d), with d = |goldᵢ − predictedⱼ|.
    """
    best = np.abs(gold - predicted[..., :1]).cumsum(-1)
    for time in range(1, predicted.shape[-1]):
        cost = np.abs(gold - predicted[..., time, None])
        arrive = best + cost
        arrive[..., 1:] = np.minimum(arrive[..., 1:], best[..., :-1] + 2 * cost[..., 1:])
        along = cost.cumsum(-1)  # It turns the steps along a row into a running minimum.
        best = along + np.minimum.accumulate(arrive - along, axis=-1)
    return best[..., -1] / (gold.shape[-1] + predicted.shape[-1])
