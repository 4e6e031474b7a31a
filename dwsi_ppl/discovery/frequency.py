"""Terms that came or went. They have uses on one side only, so their frequency tells."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy
from scipy.stats import hypergeom

RARER = 20  # times, that a term must be on the other side of a cut
FEWEST_MISSED = 10  # documents that should have had it there
LONG_ENOUGH = 1 / 6  # of the steps, for an absence
STRAYS, STRAY_PART = 3, 0.02  # so many documents may have it there, and this part of all its own


class Arrivals(NamedTuple):
    """Each is [terms]."""

    missed: np.ndarray  # documents, or 0 if the term was not absent
    p_value: np.ndarray
    step: np.ndarray


def arrivals(documents: np.ndarray, all_documents: np.ndarray, tokens: np.ndarray) -> Arrivals:
    """Of `documents` [terms, steps]: the likeliest cut before which each term was absent."""
    (seen, later), (every, every_later) = _split(documents), _split(all_documents)
    size, later_size = _split(tokens)
    # Neither short documents nor few may pass for an absence.
    ratio = np.minimum(size / later_size, every / every_later.clip(1)).clip(1e-9)
    due, totals = later * ratio, seen + later
    is_absent = (RARER * seen <= due) & (due - seen >= FEWEST_MISSED)
    is_absent &= seen <= STRAYS + STRAY_PART * totals
    is_absent &= np.arange(1, len(tokens)) >= LONG_ENOUGH * len(tokens)
    gain = xlogy(seen, seen / ratio) + xlogy(later, later) - xlogy(totals, totals / (1 + ratio))
    cut, found = np.where(is_absent, gain, -np.inf).argmax(1), is_absent.any(1)

    at_cut, p_value = (np.arange(len(cut)), cut), np.ones(len(cut))
    counts = seen[at_cut][found], all_documents.sum(), totals[found, 0], every[cut[found]]
    p_value[found] = (hypergeom.cdf(*counts) * len(every)).clip(max=1)
    return Arrivals(found * (due - seen)[at_cut], p_value, cut + 1)


def departures(documents: np.ndarray, all_documents: np.ndarray, tokens: np.ndarray) -> Arrivals:
    """Arrivals, seen backwards: the step is the last that has the term."""
    found = arrivals(documents[:, ::-1], all_documents[::-1], tokens[::-1])
    return found._replace(step=len(tokens) - 1 - found.step)


def _split(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The totals before and after each cut."""
    totals = counts.cumsum(-1)
    return totals[..., :-1].astype("f4"), (totals[..., -1:] - totals[..., :-1]).astype("f4")
