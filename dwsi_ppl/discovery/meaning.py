"""How far each term's contexts moved at each cut between eras, and whether that is a change."""

from typing import NamedTuple

import numpy as np
from scipy.stats import ncx2

from dwsi_ppl.discovery.space import Points

FEWEST_DOCUMENTS = 10  # on each side of a cut
AROUND = 4  # eras on each side that are near a cut
MOVED = 0.5, 1.0  # the signals between which a move becomes more than chance
WEIGHTS = {  # learnt from planted and known senses; see docs/discover.md
    "distance": 2.5,
    "local": 1.5,
    "turn": 4.0,
    "formula": -6.5,
    "growth": 2.5,
    "jump": 2.0,
    "unrest": -3.5,
}


class Contrast(NamedTuple):
    """Each is [terms, cuts]. No document is compared with itself, so size brings no bias.

    The first three are products of mean vectors, as parts of the variance between documents.
    """

    before: np.ndarray
    after: np.ndarray
    across: np.ndarray
    noise: np.ndarray  # the squared distance that sampling alone gives two means
    fewest: np.ndarray  # documents, on the thinner side
    drift: np.ndarray | float = 0.0  # the distance that it would have moved with the median term

    @classmethod
    def of(cls, points: Points, eras: int, reach: int | None = None) -> "Contrast":
        sums = points.totals(points.vectors, eras)
        squares = points.totals(np.square(points.vectors).sum(1), eras)
        counts = points.totals(np.ones(len(points.term), "f4"), eras)
        products = sums @ sums.swapaxes(1, 2) - squares[..., None] * np.eye(eras)
        total = counts.sum(1)
        variance = squares.sum(1) / total - products.sum((1, 2)) / (total * (total - 1)).clip(1)
        early, late = sides(eras, reach)
        first, second = counts @ early.T, counts @ late.T

        def mean(one: np.ndarray, other: np.ndarray, pairs: np.ndarray) -> np.ndarray:
            return ((one @ products) * other).sum(-1) / pairs.clip(1) / variance.clip(1e-3)[:, None]

        return cls(
            mean(early, early, first * (first - 1)),
            mean(late, late, second * (second - 1)),
            mean(early, late, first * second),
            1 / first.clip(1) + 1 / second.clip(1),
            np.minimum(first, second),
        )

    @property
    def distance(self) -> np.ndarray:
        return self.before + self.after - 2 * self.across

    @property
    def signal(self) -> np.ndarray:
        return ((self.distance - self.drift) / self.noise).clip(0) * (self.fewest >= 2)

    def median_turn(self) -> np.ndarray:
        """[cuts]: as a part of the means' squared lengths."""
        turns = np.ma.array(self.distance / self._size, mask=self.fewest < FEWEST_DOCUMENTS)
        return np.ma.median(turns, axis=0).filled(0).clip(0)

    def beyond(self, turn: np.ndarray) -> "Contrast":
        return self._replace(drift=turn * self._size)

    @property
    def _size(self) -> np.ndarray:
        return self.before.clip(0) + self.after.clip(0) + self.noise


def sides(eras: int, reach: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """[cuts, eras]: 1 for those before each cut, and 1 for those after."""
    since, reach = np.arange(eras) - np.arange(1, eras)[:, None], reach or eras
    is_near = (abs(since + 0.5) < reach).astype(np.float32)
    return is_near * (since < 0), is_near * (since >= 0)


def cues(
    whole: Contrast, local: Contrast, uses: np.ndarray, sizes: np.ndarray
) -> dict[str, np.ndarray]:
    """Each is [terms, cuts]. `uses` [terms, eras] are among so many tokens as `sizes` [eras]."""
    before, after = (own.clip(0) + whole.noise for own in (whole.before, whole.after))
    cosine = (whole.across + whole.noise) / np.sqrt(before * after)
    due = uses.sum(1, keepdims=True) * sizes / sizes.sum()

    def rise(reach: int | None) -> np.ndarray:
        then, now = ((uses @ s.T + 3) / (due @ s.T + 3) for s in sides(len(sizes), reach))
        return np.log(now / then).clip(-1, 1)

    rates = np.log((uses + 3) / (due + 3))
    spread = sum(rates**2 @ s.T - (rates @ s.T) ** 2 / s.sum(1) for s in sides(len(sizes)))
    further = {
        "turn": (0.7 - cosine).clip(0, 0.7) * 5,
        "formula": np.log(after / 0.25).clip(-1.3),
        "growth": rise(None),
        "jump": rise(AROUND - 1),
        "unrest": np.log((np.sqrt(np.clip(spread, 0, None) / len(sizes)) + 0.1) / 0.5).clip(-1),
    }
    # These only qualify a move of the contexts. Without one, frequency says nothing.
    moved = np.interp(whole.signal, MOVED, (0, 1))
    signals = {"distance": np.log(whole.signal + 0.5), "local": np.log(local.signal + 0.5)}
    return signals | {name: moved * cue for name, cue in further.items()}


def scores(found: dict[str, np.ndarray], whole: Contrast) -> np.ndarray:
    """[terms, cuts], or -inf where a side is too thin."""
    total = sum(weight * found[name] for name, weight in WEIGHTS.items())
    return np.where(whole.fewest >= FEWEST_DOCUMENTS, total, -np.inf)


def scatter(vectors: np.ndarray) -> tuple[float, float]:
    """The deviation of a term's `signal` under chance, and the degrees of freedom of its skew."""
    centred = vectors - vectors.mean(0)
    covariance = centred.T @ centred + np.float32(1e-6) * np.eye(vectors.shape[1], dtype="f4")
    covariance /= covariance.trace()
    second, third = np.square(covariance).sum(), (covariance @ covariance * covariance).sum()
    return float(np.sqrt(2 * second)), float(second**3 / third**2)


def p_values(whole: Contrast, deviation: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """[terms]: of so large a distance at any cut, had the term turned as the median one did.

    A quadratic form is taken as a chi-square with its three moments. Cuts count by Bonferroni.
    """
    valid = whole.fewest >= FEWEST_DOCUMENTS
    scale = (np.sqrt(2 * freedom) / deviation)[:, None] / whole.noise
    tails = ncx2.sf(
        freedom[:, None] + scale * whole.distance, freedom[:, None], scale * whole.drift + 1e-9
    )
    return np.where(valid, tails * valid.sum(1, keepdims=True), 1).min(1).clip(max=1)


def turning_step(vectors: np.ndarray, steps: np.ndarray, is_late: np.ndarray) -> int:
    """Where a term's documents, in order of time, best turn from the early kind to the late."""
    weights = np.where(is_late, 1 / is_late.sum(), -1 / (~is_late).sum()).astype(np.float32)
    centred = vectors - vectors.mean(0)
    lateness = centred @ (weights @ centred) - weights * np.square(centred).sum(1)  # by the others
    early = np.arange(1, len(steps))
    late = len(steps) - early
    gaps = -(lateness - lateness.mean()).cumsum()[:-1] / np.sqrt(early * late)
    allowed = (np.diff(steps) > 0) & (np.minimum(early, late) >= FEWEST_DOCUMENTS)
    return int(steps[1 + np.where(allowed, gaps, -np.inf).argmax()])
