"""A two-sample test for high-dimensional means (Chen & Qin 2010), at each cut between eras.

With the documents x before a cut and y after it, the squared distance between their means is

    D = mean of xᵢ·xⱼ (i ≠ j) + mean of yᵢ·yⱼ (i ≠ j) − 2 · mean of xᵢ·yⱼ.

No document is paired with itself, so a small sample brings no bias. D is taken to be distributed
as a chi-square with the same three moments (Zhang 2005).
"""

from typing import NamedTuple

import numpy as np
from scipy.stats import ncx2

from dwsi_ppl.discovery.space import DocumentVectors

FEWEST_PER_SIDE = 10  # the documents that a term needs on each side of a cut


class Contrast(NamedTuple):
    """Each field is [terms, cuts], and all but `fewest` are in units of the documents' variance."""

    before: np.ndarray  # the mean of xᵢ·xⱼ
    after: np.ndarray  # the mean of yᵢ·yⱼ
    across: np.ndarray  # the mean of xᵢ·yⱼ
    noise: np.ndarray  # the squared distance that sampling alone puts between two means
    fewest: np.ndarray  # the documents on the thinner side
    median_turn: np.ndarray | float = 0.0  # [cuts]: the median term's `distance / size`

    @classmethod
    def of(cls, documents: DocumentVectors, eras: int, reach: int | None = None) -> "Contrast":
        """Only the eras within `reach` of a cut are compared. By default all are."""
        sums = documents.totals(documents.vectors, eras)
        squares = documents.totals(np.square(documents.vectors).sum(1), eras)
        counts = documents.totals(np.ones(len(documents.term), "f4"), eras)
        products = sums @ sums.swapaxes(1, 2) - squares[..., None] * np.eye(eras)
        total = counts.sum(1)
        variance = squares.sum(1) / total - products.sum((1, 2)) / (total * (total - 1)).clip(1)
        early, late = sides(eras, reach)
        first, second = counts @ early.T, counts @ late.T

        def mean(one: np.ndarray, other: np.ndarray, pairs: np.ndarray) -> np.ndarray:
            return ((one @ products) * other).sum(-1) / pairs.clip(1) / variance.clip(1e-3)[:, None]

        return cls(
            before=mean(early, early, first * (first - 1)),
            after=mean(late, late, second * (second - 1)),
            across=mean(early, late, first * second),
            noise=1 / first.clip(1) + 1 / second.clip(1),
            fewest=np.minimum(first, second),
        )

    @property
    def distance(self) -> np.ndarray:
        return self.before + self.after - 2 * self.across

    @property
    def size(self) -> np.ndarray:
        """The squared lengths of the two means."""
        return self.before.clip(0) + self.after.clip(0) + self.noise

    @property
    def drift(self) -> np.ndarray:
        """The distance that the term would have moved, had it turned as the median term did."""
        return self.median_turn * self.size

    @property
    def signal(self) -> np.ndarray:
        """The distance beyond that drift, in units of the noise."""
        return ((self.distance - self.drift) / self.noise).clip(0) * (self.fewest >= 2)

    @property
    def is_testable(self) -> np.ndarray:
        return self.fewest >= FEWEST_PER_SIDE


def sides(eras: int, reach: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Two arrays [cuts, eras], with 1 for the eras within `reach` before each cut, and after it."""
    since_cut = np.arange(eras) - np.arange(1, eras)[:, None]
    is_near = (abs(since_cut + 0.5) < (reach or eras)).astype(np.float32)
    return is_near * (since_cut < 0), is_near * (since_cut >= 0)


def median_turn(contrast: Contrast) -> np.ndarray:
    turns = np.ma.array(contrast.distance / contrast.size, mask=~contrast.is_testable)
    return np.ma.median(turns, axis=0).filled(0).clip(0)


def null_moments(vectors: np.ndarray) -> tuple[float, float]:
    """The deviation of a term's `signal` under chance, and the chi-square's degrees of freedom.

    With the covariance Σ scaled to trace 1, they are √(2 tr Σ²) and (tr Σ²)³ / (tr Σ³)².
    """
    centred = vectors - vectors.mean(0)
    covariance = centred.T @ centred + np.float32(1e-6) * np.eye(vectors.shape[1], dtype="f4")
    covariance /= covariance.trace()
    second, third = np.square(covariance).sum(), (covariance @ covariance * covariance).sum()
    return float(np.sqrt(2 * second)), float(second**3 / third**2)


def p_values(contrast: Contrast, deviation: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """[terms]: the chance of so large a distance, given the drift. Cuts count by Bonferroni."""
    scale = (np.sqrt(2 * freedom) / deviation)[:, None] / contrast.noise
    statistic = freedom[:, None] + scale * contrast.distance
    tails = ncx2.sf(statistic, freedom[:, None], scale * contrast.drift + 1e-9)
    cuts = contrast.is_testable.sum(1, keepdims=True)
    return np.where(contrast.is_testable, tails * cuts, 1).min(1).clip(max=1)


def lateness(vectors: np.ndarray, is_late: np.ndarray) -> np.ndarray:
    """Each document, projected on the difference between the other ones' late and early means."""
    weights = np.where(is_late, 1 / is_late.sum(), -1 / (~is_late).sum()).astype(np.float32)
    centred = vectors - vectors.mean(0)
    return centred @ (weights @ centred) - weights * np.square(centred).sum(1)


def change_point(vectors: np.ndarray, steps: np.ndarray, is_late: np.ndarray) -> int:
    """The step at which a term's documents, in order of time, turn from the early kind to the late.

    The standardised cumulative sum (CUSUM) of their `lateness` peaks at the change.
    """
    values, early = lateness(vectors, is_late), np.arange(1, len(steps))
    late = len(steps) - early
    cusum = -(values - values.mean()).cumsum()[:-1] / np.sqrt(early * late)
    allowed = (np.diff(steps) > 0) & (np.minimum(early, late) >= FEWEST_PER_SIDE)
    return int(steps[1 + np.where(allowed, cusum, -np.inf).argmax()])
