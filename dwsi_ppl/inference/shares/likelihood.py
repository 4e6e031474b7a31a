"""The likelihood of each period's shares, in a size that does not grow with the number of uses.

The uses of a period that say much the same of their sense are pooled into a *cell*:

    log P(uses | shares) = sum over periods and cells of weight * log(shares @ odds + offset)

For uses with one sense the offset is 0. An urn's Dirichlet-multinomial has the same form exactly.
Where the shares depend on more than time, each stratum (strata.py) is a period of its own here.
"""

from typing import NamedTuple

import numpy as np

from dwsi_ppl.arrays import normalised, sums

_CERTAINTY = np.array([0.75, 0.95, 0.995])  # These part the cells of one likeliest sense.
_PRIOR_USES = 20  # The shares under which the uses were scored count as so many uses of a period.


class Cells(NamedTuple):
    weights: np.ndarray  # [periods, cells]
    odds: np.ndarray  # [periods, senses, cells]
    offset: np.ndarray  # [cells]
    # A quadratic approximation in the log shares, which serves only to precondition the sampler.
    reference: np.ndarray  # [periods, senses]: the shares at which it is taken
    gradient: np.ndarray  # [periods, senses]
    information: np.ndarray  # [periods, senses, senses]


def of_one_sense(
    probabilities: np.ndarray,
    shares: np.ndarray,
    period: np.ndarray,
    weights: np.ndarray,
    expected_uses: np.ndarray | None = None,
) -> Cells:
    """From the uses' `probabilities` under `shares` [periods, senses], and each use's weight.

    Averaging a cell's probabilities leaves the gradient exact at the reference, so a few steps of
    expectation-maximisation first move the reference to where the uses put it. Where a period lacks
    a sense, only the prior holds its share. `expected_uses` [periods, senses] says where that was.
    """
    (periods, senses), shares = shares.shape, shares.clip(1e-6).astype(np.float32)
    odds, weights = probabilities / shares[period], weights[:, None]
    for _ in range(3):
        seen = sums(period, weights * probabilities, periods)
        reference = normalised(seen + _PRIOR_USES * shares).astype(np.float32)
        probabilities = normalised(odds * reference[period])

    levels, certainty = len(_CERTAINTY) + 1, normalised(odds).max(1)
    cell = (period * senses + odds.argmax(1)) * levels + np.searchsorted(_CERTAINTY, certainty)
    totals = sums(cell, weights * probabilities, periods * senses * levels)
    totals = totals.reshape(periods, senses * levels, senses)
    sizes, cell_odds = totals.sum(-1), normalised(totals) / reference[:, None]
    if expected_uses is not None:
        seen = np.maximum(seen, expected_uses.clip(max=_PRIOR_USES))
        reference = normalised(seen + _PRIOR_USES * reference)
    residuals = normalised(cell_odds * reference[:, None]) - reference[:, None]
    return Cells(
        weights=sizes,
        odds=cell_odds.swapaxes(1, 2),
        offset=np.zeros(senses * levels),
        reference=reference,
        gradient=np.einsum("tc,tck->tk", sizes, residuals),
        information=np.einsum("tc,tck,tcl->tkl", sizes, residuals, residuals),
    )


def of_counts(counts: np.ndarray, shares: np.ndarray) -> Cells:
    """For uses whose senses are known, from their `counts` [periods, senses]. A cell is a sense."""
    reference = normalised(counts + _PRIOR_USES * shares).clip(1e-6)
    senses, uses = np.eye(counts.shape[1]), counts.sum(1, keepdims=True)
    return Cells(
        weights=counts,
        odds=senses / reference[..., None],
        offset=np.zeros(len(senses)),
        reference=reference,
        gradient=counts - uses * reference,
        information=(uses * reference)[..., None] * (senses - reference[:, None]),
    )


def of_urn(
    tokens: np.ndarray,
    concentration: np.ndarray,
    period: np.ndarray,
    weights: np.ndarray,
    slots: int,
) -> Cells:
    """From each use's number of `tokens` in each sense.

    An urn gives the n-th token of sense k the probability (concentration[k] + n) / (total + m),
    where m counts all the use's earlier tokens. So there is a cell for each sense and n, which
    counts the uses with more than n tokens of the sense. The cells for m have negative weights.
    """
    periods, senses = concentration.shape
    columns = [*((of_sense, weights) for of_sense in tokens.T), (tokens.sum(1), -weights)]
    sizes = np.stack([_more_than(*column, period, periods, slots) for column in columns], axis=1)
    odds = np.repeat(np.column_stack([np.eye(senses), np.ones(senses)]), slots, axis=1)
    offset = np.tile(np.arange(slots), senses + 1)

    reference = concentration.clip(1e-6)
    parts = reference[..., None] * odds / (reference @ odds + offset)[:, None]
    shares, occurrences = normalised(reference), sizes[:, :senses, 0].sum(1)
    covariance = shares[..., None] * (np.eye(senses) - shares[:, None])
    return Cells(
        weights=sizes.reshape(periods, -1),
        odds=np.broadcast_to(odds, (periods, *odds.shape)),
        offset=offset,
        reference=reference,
        gradient=np.einsum("tc,tkc->tk", sizes.reshape(periods, -1), parts),
        information=occurrences[:, None, None] * covariance,
    )


def _more_than(
    counts: np.ndarray, weights: np.ndarray, period: np.ndarray, periods: int, slots: int
) -> np.ndarray:
    """[periods, n]: the weight of the uses whose `counts` exceed each n below `slots`."""
    cell = period * (slots + 1) + counts.astype(int)
    with_count = np.bincount(cell, weights, periods * (slots + 1)).reshape(periods, -1)
    return with_count @ np.tri(slots + 1, slots, -1)


def use_weights(
    probabilities: np.ndarray, period: np.ndarray, documents: np.ndarray | None
) -> np.ndarray:
    """What each use counts for, by Kish's (1965) design effect: 1 / (1 + rho * (n - 1)).

    Here n is the number of uses in its document, and rho is the correlation of their senses beyond
    what all the uses of a period have in common.
    """
    in_full = np.ones(len(probabilities), np.float32)
    if documents is None or np.bincount(documents).max() == 1:
        return in_full
    residuals = probabilities - probabilities.mean(0)
    if (variance := np.square(residuals).sum(1).mean()) < 1e-9:
        return in_full
    documents = np.unique(documents * np.int64(period.max() + 1) + period, return_inverse=True)[1]
    # The last column counts the uses, so that a sum over uses carries its own size.
    itself = np.column_stack([residuals, np.ones(len(period))])
    in_document, in_period = (sums(group, itself)[group] for group in (documents, period))

    def covariance(others: np.ndarray) -> float:
        """The covariance of a use with the mean of its `others`."""
        products = (residuals * others[:, :-1]).sum(1) / others[:, -1].clip(1)
        return products.sum() / max((others[:, -1] > 0).sum(), 1)

    of_period = max(covariance(in_period - in_document), 0)
    rho = (covariance(in_document - itself) - of_period) / max(variance - of_period, 1e-9)
    return (1 / (1 + np.clip(rho, 0, 1) * (in_document[:, -1] - 1))).astype(np.float32)
