"""The tree of meaning: agglomerative clustering of a word's uses, cut at one distance.

The leaves are small clusters from k-means, and each restart draws its own. The two nearest branches
are joined until all are further apart than the cut. Between branches A and B,

    distance = (1 - likeness)
               * (1 + time weight * lateness**2) / (1 + twin weight * twinship**2)
               * (1 - phrase weight * fixedness**2) * min(1, sqrt(smaller share / full share))

Likeness is the cosine of their mean vectors, blended with that of their mean substitutes.

Two branches stand apart sooner if one came after the other, or went before it. They join sooner if
both came or went together, or if one is a set phrase or has few uses. The branches at the cut are
senses, and those at half of it are subsenses.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from dwsi_ppl.arrays import EMPTY, one_hot, sums, unit
from dwsi_ppl.inference.init.alignment import Partitions, agreement
from dwsi_ppl.inference.padding import BLOCK
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.rules import MeaningRules
from dwsi_ppl.settings import Settings

_USES_OF_A_LEAF = 4  # There are fewer leaves where they would be smaller than this.
_STRAYS = 4  # One early use of a late branch cancels so many of the older branch's, in proportion.


def partitions(problem: Problem, settings: Settings) -> Partitions:
    """The uses that have a vector must come first.

    The best restart has the median number of senses, and agrees most with the others. Agreement
    alone would favour one sense, on which two restarts always agree in full.
    """
    assert problem.meanings is not None
    uses = problem.take(slice(min(np.count_nonzero(np.diff(problem.meanings.indptr)), BLOCK)))
    cuts = [cut(uses, settings, restart) for restart in range(settings.restarts)]
    labels = np.stack([senses for senses, _ in cuts])
    counts = labels.max(1) + 1
    restarts = np.lexsort((-agreement(labels), counts != np.quantile(counts, 0.5, method="higher")))
    return Partitions(labels[restarts], counts[restarts], subsenses=cuts[restarts[0]][1])


def cut(uses: Problem, settings: Settings, restart: int) -> tuple[np.ndarray, np.ndarray]:
    """Each use's sense, the largest first, and its subsense."""
    assert uses.meanings is not None
    rules = settings.rules.meaning
    height = _height(uses, rules) / settings.granularity
    count = max(min(rules.leaves, len(uses) // _USES_OF_A_LEAF), uses.senses_wanted or 2)
    leaf = k_means(uses.meanings, count, int(uses.jax_seed(settings.seed, restart)))
    leaves = Branches.of(uses, one_hot(leaf, leaf.max() + 1))

    joined, fine = np.eye(len(leaves.sizes)), None  # [leaves, branches]
    while (branches := joined.shape[1]) > (uses.senses_wanted or 1):
        distances = leaves.joined(joined).distances(rules, settings.granularity)
        if fine is None and distances.min() > height / 2:
            fine = joined
        if distances.min() > height and not uses.senses_wanted and branches <= settings.max_senses:
            break
        into, gone = np.unravel_index(distances.argmin(), distances.shape)
        merger = np.eye(branches)
        merger[gone, into] = 1
        joined = joined @ np.delete(merger, gone, axis=1)
    by_size = joined[:, np.argsort(-leaves.sizes @ joined, kind="stable")]
    return by_size.argmax(1)[leaf], (joined if fine is None else fine).argmax(1)[leaf]


def _height(uses: Problem, rules: MeaningRules) -> float:
    if uses.substitutes is None:
        return rules.cut_without_substitutes
    return rules.cut_if_broad if uses.broad_meanings else rules.cut


def anchored(problem: Problem, labels: np.ndarray) -> Problem:
    """The clearer half of each sense keeps its label while the model learns, but not when scored.

    Otherwise the words and dates could draw a small sense away, into a topic or an era.
    """
    assert problem.meanings is not None
    given, senses = problem.labels.copy(), labels.max() + 1
    vectors = problem.meanings[: len(labels)]
    cosines = vectors @ unit((vectors.T @ one_hot(labels, senses)).T).T
    for sense in range(senses if senses > 1 else 0):
        rows = np.flatnonzero(labels == sense)
        margins = cosines[rows, sense] - np.delete(cosines[rows], sense, axis=1).max(1)
        given[rows[margins >= np.median(margins)]] = sense
    return replace(problem, given_labels=given)


def k_means(vectors: csr_array, clusters: int, seed: int) -> np.ndarray:
    """Labels from 0, with none left out. There are fewer where too few vectors differ."""
    from sklearn.cluster import KMeans  # It is slow to import.

    points = vectors.toarray()
    distinct = len(np.unique(points.round(3), axis=0))
    with threadpool_limits(1):  # Rounding would depend on the number of cores.
        labels = KMeans(min(clusters, distinct), n_init=1, random_state=seed).fit_predict(points)
    return np.unique(labels, return_inverse=True)[1]


class Branches(NamedTuple):
    """Sums over each branch's uses, so that joining two is adding them."""

    sizes: np.ndarray  # [branches]
    squares: np.ndarray  # [views, branches]: of the lengths of the vectors, and of the substitutes
    products: np.ndarray  # [views, branches, branches]: over all pairs of uses
    times: np.ndarray  # [times, branches]. A document counts as the root of its number of uses.
    neighbours: np.ndarray  # [words on the left and then on the right, branches]

    @classmethod
    def of(cls, uses: Problem, members: np.ndarray) -> "Branches":
        """From `members` [uses, branches]."""
        assert uses.meanings is not None
        documents = np.arange(len(uses)) if uses.document is None else uses.document
        weights = np.bincount(documents)[documents, None] ** -0.5
        nearest = uses.words[:, [0, uses.words.shape[1] // 2]].T
        views = [view for view in (uses.meanings, uses.substitutes) if view is not None]
        totals = [view.T @ members for view in views]
        return cls(
            members.sum(0),
            np.stack([view.power(2).sum(1) @ members for view in views]),
            np.stack([total.T @ total for total in totals]),
            sums(np.unique(uses.time, return_inverse=True)[1], weights * members),
            np.vstack([sums(side[side != EMPTY], members[side != EMPTY], 1) for side in nearest]),
        )

    def joined(self, into: np.ndarray) -> "Branches":
        branches = Branches(*(total @ into for total in self))
        return branches._replace(products=into.T @ branches.products)

    def distances(self, rules: MeaningRules, granularity: float) -> np.ndarray:
        """[branches, branches], with infinity on the diagonal."""
        weight = np.sqrt(granularity * self.sizes / self.sizes.sum() / rules.full_share).clip(max=1)
        weight[self.sizes < rules.fewest_uses] *= 1e-3  # These go first, each to its nearest.
        mirrored = self._replace(times=self.times[::-1])
        late, twins = np.maximum(self.lateness(), mirrored.lateness())
        cosines = self.cosines()  # Without substitutes, the first view is also the last.
        likeness = cosines[0] + rules.substitutes_weight * (cosines[-1] - cosines[0])
        distances = (
            (1 - likeness).clip(1e-6)
            * (1 + rules.time_weight * late**2)
            / (1 + rules.twin_weight * twins**2)
            * (1 - rules.phrase_weight * np.maximum.outer(*[self.fixedness()] * 2) ** 2)
            * np.minimum.outer(weight, weight)
        )
        np.fill_diagonal(distances, np.inf)
        return distances

    def cosines(self) -> np.ndarray:
        """[views, branches, branches], in which no use is compared with itself.

        So a small branch is as near as a large one would be.
        """
        totals, pairs = self.products.diagonal(0, 1, 2), self.sizes * (self.sizes - 1)
        within = np.where(pairs > 0, (totals - self.squares) / pairs.clip(1), 1)
        lengths = self.sizes * np.sqrt(within.clip(1e-3))
        return (self.products / lengths[:, :, None] / lengths[:, None]).clip(max=1)

    def lateness(self) -> tuple[np.ndarray, np.ndarray]:
        """The lateness and the twinship of each pair, from 0 to 1.

        Lateness is the part of one branch that comes before the other starts, less its standard
        error. Twins both came after some third branch, and neither after the other. All dates count
        alike, or a corpus that grows fast would have next to nothing before any start.
        """
        weights = 1 / self.times.sum(1, keepdims=True)
        parts = self.times * weights
        documents = parts.sum(0) ** 2 / (parts * weights).sum(0)  # Kish's effective number
        so_far = parts.cumsum(0) / parts.sum(0)
        before = (so_far[:, :, None] - _STRAYS * so_far[:, None]).max(0)
        error = np.sqrt(np.add.outer(1 / documents, 1 / documents))
        late = (np.maximum(before, before.T) - error).clip(0)
        is_late = (before - error).clip(0).max(0)
        return late, (np.minimum.outer(is_late, is_late) - late).clip(0)

    def fixedness(self) -> np.ndarray:
        """[branches]: the part of its uses that repeat its commonest neighbour."""
        return (self.neighbours.max(0) - 1).clip(0) / self.sizes
