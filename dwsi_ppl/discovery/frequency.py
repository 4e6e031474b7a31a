"""Terms that came or went: a Poisson change point, tested by Fisher's exact test.

With a documents before a cut, b after it, and r times as much text before as after, the best cut
has the highest log-likelihood ratio,

    a log(a / r) + b log b − (a + b) log((a + b) / (1 + r)).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy
from scipy.stats import hypergeom

# A term was absent before a cut if all of these hold.
RARER = 20  # It was at least this many times rarer than later.
FEWEST_MISSED = 10  # At its later rate, this many more documents would have had it.
LONG_ENOUGH = 1 / 6  # The absence lasted for this share of the steps.
STRAYS, STRAY_SHARE = 3, 0.02  # It had at most so many documents, plus this share of its total.


class Arrivals(NamedTuple):
    """Each field is [terms]."""

    missed: np.ndarray  # the documents that should have had it, or 0 if the term was not absent
    p_value: np.ndarray
    step: np.ndarray


def arrivals(documents: np.ndarray, all_documents: np.ndarray, tokens: np.ndarray) -> Arrivals:
    """Of `documents` [terms, steps]: the likeliest cut before which each term was absent."""
    (seen, later), (every, every_later) = _split(documents), _split(all_documents)
    size, later_size = _split(tokens)
    # The smaller of two ratios keeps short documents, or few, from passing for an absence.
    ratio = np.minimum(size / later_size, every / every_later.clip(1)).clip(1e-9)
    expected, totals = later * ratio, seen + later
    is_absent = (RARER * seen <= expected) & (expected - seen >= FEWEST_MISSED)
    is_absent &= seen <= STRAYS + STRAY_SHARE * totals
    is_absent &= np.arange(1, len(tokens)) >= LONG_ENOUGH * len(tokens)
    gain = xlogy(seen, seen / ratio) + xlogy(later, later) - xlogy(totals, totals / (1 + ratio))
    cut, found = np.where(is_absent, gain, -np.inf).argmax(1), is_absent.any(1)

    at_cut, p_value = (np.arange(len(cut)), cut), np.ones(len(cut))
    counts = seen[at_cut][found], all_documents.sum(), totals[found, 0], every[cut[found]]
    p_value[found] = (hypergeom.cdf(*counts) * len(every)).clip(max=1)
    return Arrivals(found * (expected - seen)[at_cut], p_value, cut + 1)


def departures(documents: np.ndarray, all_documents: np.ndarray, tokens: np.ndarray) -> Arrivals:
    """Arrivals, seen backwards: the step is the last that has the term."""
    found = arrivals(documents[:, ::-1], all_documents[::-1], tokens[::-1])
    return found._replace(step=len(tokens) - 1 - found.step)


def _split(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The totals before and after each cut."""
    totals = counts.cumsum(-1)
    return totals[..., :-1].astype("f4"), (totals[..., -1:] - totals[..., :-1]).astype("f4")
