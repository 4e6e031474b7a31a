"""From a few uses of each sense to a first guess at the others, by label propagation.

Uses are linked to their nearest neighbours, which gives a transition matrix W. A sense's score is
its personalised PageRank (as in Zhou et al. 2004): the visits of walks that start from its uses,

    visits = continuation * W @ visits + start

The guess only starts a refit, in place of the search.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from dwsi_ppl.arrays import EMPTY, normalised, one_hot, unit
from dwsi_ppl.findings.target import Target
from dwsi_ppl.inference.padding import BLOCK

UNCLAIMED = -1000  # A cluster that no given sense reaches gets this id, less its own position.

_AXES, _NEIGHBOURS, _LONG_WALK, _SHORT_WALK = 16, 15, 50, 3
_WORDS, _CLUSTERS = 0.7, 0.8  # These are their weights as features, where encodings have 1.
_CLAIMED = 0.25  # A sense claims a cluster that has this part of its expected uses or walks.
_EXPECTED = 1.5  # If a cluster should have this many seeds, it is no chance that it has none.
_JUMP = 0.1  # This part of the walks ends with a jump within its cluster, to reach islands.
_LEAD = 2.0  # A new sense must win by this factor, to take a use from the sense that it has.


class Guidance(NamedTuple):
    labels: np.ndarray  # [uses]: the senses that the user gave, which are observed
    hints: np.ndarray  # [uses]: senses that are only to start from
    held: Sequence[int] = ()  # The model did not find these senses, and might let them wander.
    most_senses: int | None = None  # If it is given, further senses may be added up to this number.

    @property
    def given(self) -> np.ndarray:
        return np.where(self.labels, self.labels, self.hints)

    def anchors(self, start: np.ndarray) -> np.ndarray:
        """Every other use of a held sense keeps it while the model learns, but not when scored."""
        uses = np.flatnonzero((start == self.hints) & np.isin(start, self.held))
        return np.isin(np.arange(len(start)), uses[::2])


def propagate(target: Target, guidance: Guidance) -> np.ndarray:
    """[uses]: a sense for each of a sample of the uses."""
    rows = sample(target, guidance.given)
    given, labels = guidance.given[rows], guidance.labels[rows]
    start = np.zeros(len(target.uses), int)
    start[rows] = given
    if not given.any():
        return start
    senses = np.unique(given[given != 0])
    is_new = ~np.isin(senses, guidance.hints[rows])
    if given.all() and not is_new.any():
        return start

    points, sources = features(target, rows), given[:, None] == senses
    clusters = target.senses.probabilities[rows]
    visits = _visits(np.hstack([points, _CLUSTERS * clusters]), sources, _LONG_WALK)
    visits += _JUMP * normalised(clusters.T).T @ (clusters.T @ visits)
    hinted = (given != 0) & (labels == 0)
    visits /= np.where(hinted[:, None] & is_new, _LEAD, 1)
    sizes = np.bincount(visits.argmax(1), minlength=len(senses))  # This is the prior.
    best = (visits * sizes).argmax(1)
    guess = np.where(hinted & ~is_new[best], given, senses[best])
    if guidance.most_senses is not None:
        room = max(guidance.most_senses - len(senses), 0)
        for cluster in _unclaimed(points, clusters, sources)[:room]:
            guess[target.assigned[rows] == cluster] = UNCLAIMED - cluster
    start[rows] = np.where(labels, labels, guess)
    return start


def halves(target: Target, rows: np.ndarray, seed: int) -> np.ndarray:
    """[rows]: 1 for the clearer uses of the larger of two clusters, -1 of the smaller, else 0."""
    from sklearn.cluster import KMeans  # It is slow to import.

    if len(rows) < 2 or len(np.unique((points := features(target, rows)).round(4), axis=0)) < 2:
        return np.zeros(len(rows), int)
    leaning = np.diff(KMeans(2, n_init=10, random_state=seed % 2**32).fit_transform(points))[:, 0]
    side = np.where(leaning > 0, 1, -1) * (1 if np.median(leaning) > 0 else -1)
    typical = np.where(side > 0, *(np.median(abs(leaning[side == half])) for half in (1, -1)))
    return side * (abs(leaning) >= typical)


def sample(target: Target, given: np.ndarray) -> np.ndarray:
    """A block of uses: some of each given sense, and then those that the search saw."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(target.known))
    order = order[np.argsort(target.senses.restart_labels[0, order] < 0, kind="stable")]
    senses = np.unique(given[given != 0])
    firsts = [order[given[order] == sense][: BLOCK // 8 // len(senses)] for sense in senses]
    is_first = np.isin(order, np.concatenate([order[:0], *firsts]))
    return np.sort(order[np.argsort(~is_first, kind="stable")][:BLOCK])


def features(target: Target, rows: np.ndarray) -> np.ndarray:
    """[rows, features]: the main axes of their words, and what any language model made of them."""
    from sklearn.utils.extmath import randomized_svd  # It is slow to import.

    words = weighted_words(target, rows)
    axes, sizes, _ = randomized_svd(words, min(_AXES + 1, *words.shape), random_state=0)
    views = [_WORDS * unit((axes * sizes)[:, 1:])]  # The first axis is only frequency.
    if target.encodings:
        views.append(unit(np.nan_to_num(target.encodings.of_all(len(target.uses))[rows])))
    return np.hstack(views, dtype=np.float32)


def weighted_words(target: Target, rows: np.ndarray) -> csr_array:
    """[rows, vocabulary], each of length 1. Near words and rare ones weigh most."""
    words, window = target.words[rows], target.words.shape[1] // 2
    use, slot = np.nonzero(words != EMPTY)
    size = len(rows), len(target.vocabulary)
    counts = csr_array((1 / (4 + slot % window), (use, words[use, slot])), size)
    spread_over = np.bincount(counts.indices, minlength=size[1]).clip(1)
    weights = counts.sqrt() @ diags_array(np.log((len(rows) + 1) / spread_over))
    return diags_array(weights.power(2).sum(1) ** -0.5) @ weights


def _visits(points: np.ndarray, sources: np.ndarray, steps: int) -> np.ndarray:
    """[uses, senses]: where walks from each sense's `sources` end. From fewer they go further."""
    likeness, count = points @ points.T, min(_NEIGHBOURS, len(points) - 1)
    np.fill_diagonal(likeness, -np.inf)
    nearest = np.argpartition(-likeness, count - 1, axis=1)[:, :count]
    weights = np.take_along_axis(likeness, nearest, 1).clip(1e-3).ravel()
    links = csr_array(
        (weights, nearest.ravel(), count * np.arange(len(points) + 1)), likeness.shape
    )
    step = (links + links.T) @ diags_array(1 / (links + links.T).sum(0))
    continuation = 1 - 1 / (len(points) / sources.sum(0)).clip(2, steps)
    first = visits = sources / sources.sum(0)
    for _ in range(2 * _LONG_WALK):
        visits = continuation * (step @ visits) + first
    return visits / visits.sum(0)


def _unclaimed(points: np.ndarray, clusters: np.ndarray, sources: np.ndarray) -> list[int]:
    """The clusters that the given senses avoid, the largest first.

    A few seeds miss a small cluster by chance, so it must also be out of their reach.
    """
    shares, counts = clusters.mean(0), sources.sum(0)
    inside = normalised(sources.T @ one_hot(clusters.argmax(1), len(shares)))
    if not (avoided := inside.max(0) < _CLAIMED * shares).any():
        return []
    reached = _visits(points, sources, _SHORT_WALK).T @ clusters
    avoided &= (counts[reached.argmax(0)] * shares >= _EXPECTED) | (
        reached.max(0) < _CLAIMED * shares
    )
    return [cluster for cluster in np.argsort(-shares, kind="stable") if avoided[cluster]]
