"""EmergeTime and LREmergeTime (Alsulaimani & Moreau 2023), and how right a predicted year is.

A sense emerges at the start of the first window in which its share rises by `RISE` a year, if it
was absent in most of the years before.
"""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from dwsi_ppl.eval.matching import Accuracy, accuracy, ratio

WINDOW = 5  # years
RISE = 0.04  # of the sense's peak share
ABSENT = 0.1  # A sense is absent up to this part of its peak share.
MOSTLY = 0.8  # of the earlier years
TOLERANCE = 5  # the years by which a right prediction may be off


def emerge_time(curves: np.ndarray) -> np.ndarray:
    """EmergeTime (Jayapal 2017): the index at which each curve [..., time] emerges, or NaN."""
    if curves.shape[-1] <= WINDOW:
        return np.full(curves.shape[:-1], np.nan)
    rises = np.diff(curves[..., :-1]) >= RISE * curves.max(-1, keepdims=True)
    surging = sliding_window_view(rises, WINDOW - 1, axis=-1).sum(-1) >= WINDOW - 2
    return _first(surging & (_absent_before(curves)[..., :-WINDOW] > MOSTLY), curves)


def lr_emerge_time(curves: np.ndarray) -> np.ndarray:
    """LREmergeTime (the paper's Algorithm 1): as `emerge_time`, with a least-squares slope."""
    if curves.shape[-1] < WINDOW:
        return np.full(curves.shape[:-1], np.nan)
    steps = np.arange(WINDOW) - WINDOW // 2
    slopes = sliding_window_view(curves, WINDOW, axis=-1) @ steps / (steps @ steps)
    surging = slopes >= RISE * curves.max(-1, keepdims=True)
    return _first(surging & (_absent_before(curves)[..., : 1 - WINDOW] >= MOSTLY), curves)


def absent(curves: np.ndarray) -> np.ndarray:
    return curves <= ABSENT * curves.max(-1, keepdims=True)


def _absent_before(curves: np.ndarray) -> np.ndarray:
    """The fraction of earlier times at which the sense was absent; 1 at the first time."""
    fractions = absent(curves).cumsum(-1) / np.arange(1, curves.shape[-1] + 1)
    return np.concatenate([np.ones_like(fractions[..., :1]), fractions[..., :-1]], axis=-1)


def _first(starts: np.ndarray, curves: np.ndarray) -> np.ndarray:
    return np.where(starts.any(-1) & curves.any(-1), starts.argmax(-1), np.nan)


def judge(gold: np.ndarray, predicted: np.ndarray, span: np.ndarray | int) -> dict[str, np.ndarray]:
    """Each sense's `outcome` and error. NaN means no emergence; `span` is last minus first year.

    A year that is too far off counts as a false positive only, as in the paper's scorer.
    """
    emerges, claimed = ~np.isnan(gold), ~np.isnan(predicted)
    gap = np.abs(gold - predicted)
    error = np.select([emerges & claimed, emerges | claimed], [gap, span], 0)
    return {
        "outcome": np.select([gap <= TOLERANCE, claimed, emerges], ["TP", "FP", "FN"], "TN"),
        "year_error": error,
        "normalised_year_error": ratio(error, span),
    }


def emergence_accuracy(outcomes: np.ndarray | pd.Series) -> Accuracy:
    right, false, missed = (np.sum(outcomes == kind) for kind in ("TP", "FP", "FN"))
    return accuracy(ratio(right, right + false), ratio(right, right + missed))
