"""Whether a change lies within kinds of text, or only between them, as in Simpson's paradox.

The crude change in a mean is set against the change within genres, by direct standardisation.
"""

import numpy as np

_FEWEST = 5  # A genre goes on through the cut if it has so many units on each side.
_WITHIN = 0.25  # A change lies between genres if less than this part of it lies within them,
_AT_MOST = 0.75  # and surely no more than this part.


def lies_between(totals: np.ndarray, sizes: np.ndarray, variance: float) -> bool:
    """`totals` of some value over `sizes` units are [genres, 2]: before a cut, and after it.

    `variance` is that of one unit. Genres that only follow each other, as files by year do, cannot
    show where a change lies, and then the answer is no.
    """
    goes_on = (sizes >= _FEWEST).all(1)
    if (2 * sizes[goes_on].sum(0) <= sizes.sum(0)).all():
        return False
    crude = np.diff(totals.sum(0) / sizes.sum(0)).item()
    changes = np.diff(totals[goes_on] / sizes[goes_on]).ravel() * np.sign(crude)
    # The genres are weighted as they were before, and then as after. Neither may show the change.
    for weights in (sizes[goes_on] / sizes.sum(0)).T:
        weights = weights / max(weights.sum(), 0.5)
        error = np.sqrt(variance * weights**2 @ (1 / sizes[goes_on]).sum(1))
        if weights @ changes > min(_WITHIN * abs(crude), _AT_MOST * abs(crude) - 2 * error):
            return False
    return True


def rate_lies_between(hits: np.ndarray, sizes: np.ndarray) -> bool:
    """As `lies_between`, where each unit is a hit or is not."""
    rate = hits.sum() / sizes.sum()
    return lies_between(hits, sizes, rate * (1 - rate))


def by_side(
    genre: np.ndarray, is_late: np.ndarray, genres: int, values: np.ndarray | None = None
) -> np.ndarray:
    """[genres, 2]: the sums of the units' `values`, or else their number."""
    return np.bincount(2 * genre + is_late, values, 2 * genres).reshape(-1, 2)
