"""What the uses say of their periods' shares, in a size that does not grow with their number.

Tables [uses, senses] are kept in Fortran's order, since NumPy is slow along short rows.
"""

from typing import NamedTuple

import numpy as np

from dwsi_ppl.arrays import likeliest, normalised, sums

_CERTAINTY = np.array([0.75, 0.95, 0.995])  # between the cells of uses with one likeliest sense
_TRUST = 20  # uses that a period needs to outweigh the shares under which they were scored


class Evidence(NamedTuple):
    """The log likelihood of a period's `mixture` is sum(weights * log(mixture @ odds + offset)).

    The other fields describe it near `reference`, as a function of the mixture's logarithm.
    """

    weights: np.ndarray  # [periods, cells]
    odds: np.ndarray  # [periods, senses, cells]
    offset: np.ndarray  # [cells]
    reference: np.ndarray  # [periods, senses]
    slope: np.ndarray  # [periods, senses]
    information: np.ndarray  # [periods, senses, senses]


def of_one_sense(
    probabilities: np.ndarray,
    shares: np.ndarray,
    period: np.ndarray,
    weights: np.ndarray,
    held: np.ndarray | None = None,
) -> Evidence:
    """From the uses' `probabilities` under `shares` [periods, senses].

    Uses of a period that say much the same share a cell. Averaging their probabilities leaves the
    likelihood's slope exact at the reference, so that is first moved to where the uses put it.
    A sense that a period lacks rests on its prior alone, which `held` it at so many uses before.
    """
    (periods, senses), shares = shares.shape, shares.clip(1e-6).astype(np.float32)
    probabilities, reference, weights = np.asfortranarray(probabilities), shares, weights[:, None]
    odds = probabilities / shares.T.take(period, 1).T
    for _ in range(3):
        seen = sums(period, weights * probabilities, periods)
        reference = normalised(seen + _TRUST * shares).astype(np.float32)
        probabilities = normalised(odds * reference.T.take(period, 1).T)

    (sense, certainty), levels = likeliest(normalised(odds)), len(_CERTAINTY) + 1
    cell = sense * levels + sum((certainty > bar).view(np.int8) for bar in _CERTAINTY)
    totals = sums(
        period * senses * levels + cell, weights * probabilities, periods * senses * levels
    )
    totals = totals.reshape(periods, -1, senses)
    sizes, odds = totals.sum(-1), normalised(totals) / reference[:, None]
    if held is not None:
        reference = normalised(np.maximum(seen, held.clip(max=_TRUST)) + _TRUST * reference)
    residuals = normalised(odds * reference[:, None]) - reference[:, None]
    return Evidence(
        sizes,
        odds.swapaxes(1, 2),
        np.zeros(senses * levels),
        reference,
        np.einsum("tc,tck->tk", sizes, residuals),
        np.einsum("tc,tck,tcl->tkl", sizes, residuals, residuals),
    )


def of_urn(
    counts: np.ndarray,
    occurs: np.ndarray,
    concentration: np.ndarray,
    period: np.ndarray,
    weights: np.ndarray,
    slots: int,
) -> Evidence:
    """From each use's expected tokens in each sense, and the probability that it has any.

    An urn gives a use's n-th token of a sense a weight of concentration + n, out of a total of
    sum(concentration) + n. So a cell counts the uses with more than n tokens of a sense, or in all.
    """
    periods, senses = concentration.shape
    columns = [
        ((own / some.clip(1e-6)).clip(1), some * weights)
        for own, some in zip(counts.T, np.asfortranarray(occurs).T, strict=True)
    ]
    columns.append((counts.sum(1), -weights))
    sizes = np.stack([_more_than(*own, period, periods, slots) for own in columns], axis=1)
    odds = np.repeat(np.column_stack([np.eye(senses), np.ones(senses)]), slots, axis=1)
    offset = np.tile(np.arange(slots), senses + 1)

    cells = sizes.reshape(periods, -1)
    reference = concentration.clip(1e-6)
    parts = reference[..., None] * odds / (reference @ odds + offset)[:, None]
    shares, tables = normalised(reference), sizes[:, :senses, 0].sum(1)
    spread = shares[..., None] * (np.eye(senses) - shares[:, None])
    return Evidence(
        cells,
        np.broadcast_to(odds, (periods, *odds.shape)),
        offset,
        reference,
        np.einsum("tc,tkc->tk", cells, parts),
        tables[:, None, None] * spread,
    )


def _more_than(
    counts: np.ndarray, weights: np.ndarray, period: np.ndarray, periods: int, slots: int
) -> np.ndarray:
    """[periods, n]: the weight of the uses' `counts` above each n < `slots`.

    A count between n and n + 1 adds that part of its weight.
    """
    counts = np.fmin(counts, slots)
    last = counts.astype(np.int16).clip(max=slots - 1)
    cells = period * slots + last
    ending, partly = (
        np.bincount(cells, own, periods * slots).reshape(periods, slots)
        for own in (weights, weights * (counts - last))
    )
    return ending @ np.tri(slots, k=-1) + partly


def independence(
    probabilities: np.ndarray, period: np.ndarray, documents: np.ndarray | None
) -> np.ndarray:
    """What each use counts for, by Kish's design effect.

    That grows with how alike a document's uses are, beyond what all of a period's have in common.
    """
    in_full = np.ones(len(probabilities), np.float32)
    if documents is None or np.bincount(documents).max() == 1:
        return in_full
    residuals = probabilities - probabilities.mean(0)
    if (variance := np.square(residuals).sum(1).mean()) < 1e-9:
        return in_full
    documents = np.unique(documents * np.int64(period.max() + 1) + period, return_inverse=True)[1]
    counted = np.column_stack([residuals, np.ones(len(period))])
    in_document, in_period = (sums(group, counted)[group] for group in (documents, period))

    def covariance(others: np.ndarray) -> float:
        """Of a use with the mean of `others`, so that each use has one vote."""
        products = (residuals * others[:, :-1]).sum(1) / others[:, -1].clip(1)
        return products.sum() / max((others[:, -1] > 0).sum(), 1)

    of_period = max(covariance(in_period - in_document), 0)
    beyond = (covariance(in_document - counted) - of_period) / max(variance - of_period, 1e-9)
    return (1 / (1 + np.clip(beyond, 0, 1) * (in_document[:, -1] - 1))).astype(np.float32)
