"""Which topics are one sense: a decision by the words that could stand in the target's place."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from dwsi_ppl.arrays import sums
from dwsi_ppl.inference.alignment import certain

if TYPE_CHECKING:
    from dwsi_ppl.inference.problem import Problem


class MeaningRules(NamedTuple):
    alike: float = 0.22  # the likeness of substitutes from which two topics are one sense
    alike_if_newer: float = 0.42  # if one came late and the other did not
    alike_if_both_late: float = 0.3
    alike_if_twins: float = 0.12  # if both came late, and at once
    alike_if_broad: float = 0.35  # for any two late ones, where the substitutes are broad
    late: float = 10.0  # nats by which a late start must beat a steady share
    fewest_uses: int = 10  # a smaller sense joins its nearest
    least_share: float = 0.05


MEANING_RULES = MeaningRules()
_STRAY = 0.02  # of its later share, which a late topic has before it starts


def likeness(substitutes: csr_array, groups: np.ndarray) -> np.ndarray:
    """[groups, groups]: the cosine of the mean substitutes of disjoint `groups` [uses, groups].

    No use is compared with itself, so a small group is as like another as a large one would be.
    """
    totals, sizes = substitutes.T @ groups, groups.sum(0)
    selves = np.diag(substitutes.power(2).sum(1) @ groups**2)
    pairs = np.outer(sizes, sizes) - np.diag((groups**2).sum(0))
    means = (totals.T @ totals - selves) / pairs.clip(1e-6)
    within = means.diagonal().clip(1e-3)
    return (means / np.sqrt(np.outer(within, within))).clip(0, 1)


def senses(
    topics: np.ndarray, uses: "Problem", granularity: float, rules: MeaningRules = MEANING_RULES
) -> np.ndarray:
    """Each use's sense, the largest first, given its topic. Both are -1 where it has none."""
    assert uses.substitutes is not None
    groups = certain(topics, topics.max() + 1)
    groups = groups[:, groups.any(0)]
    if uses.broad_substitutes:
        bar = rules.alike_if_broad
        rules = rules._replace(alike_if_both_late=bar, alike_if_twins=bar)
    fewest = min(max(rules.fewest_uses, rules.least_share * len(uses)), len(uses) / 5)
    while groups.shape[1] > (uses.senses or 1):
        margins = likeness(uses.substitutes, groups) - granularity * _bars(groups, uses, rules)
        np.fill_diagonal(margins, -np.inf)
        sizes = groups.sum(0)
        into, gone = np.unravel_index(margins.argmax(), margins.shape)
        if margins.max() < 0 and sizes.min() < fewest / granularity:
            into, gone = margins[sizes.argmin()].argmax(), sizes.argmin()
        elif margins.max() < 0 and not uses.senses:
            break
        groups[:, into] += groups[:, gone]
        groups = np.delete(groups, gone, axis=1)
    groups = groups[:, np.argsort(-groups.sum(0), kind="stable")]
    return np.where(topics < 0, -1, groups.argmax(1))


def _bars(groups: np.ndarray, uses: "Problem", rules: MeaningRules) -> np.ndarray:
    """[groups, groups]: the likeness from which they join. Time is evidence of a difference too."""
    documents = np.arange(len(uses)) if uses.document is None else uses.document
    weights = np.bincount(documents)[documents] ** -0.5
    counts = sums(np.unique(uses.year, return_inverse=True)[1], weights[:, None] * groups)
    start, gain = _change_points(counts)
    late = gain > rules.late
    # The part of each column's uses that come before the row's start. A quarter is plenty.
    older = (counts.cumsum(0) - counts)[start] / counts.sum(0) * late[:, None]
    apart = (4 * np.maximum(older, older.T)).clip(0, 1)
    both = np.outer(late, late)
    together = np.where(both, rules.alike_if_twins, rules.alike)
    in_turn = np.where(both, rules.alike_if_both_late, rules.alike_if_newer)
    return together + apart * (in_turn - together)


def _change_points(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column of `counts` [years, groups]: its likeliest start, and the gain in nats."""
    before = counts.cumsum(0) - counts
    after = counts.sum(0) - before
    share = (after / after.sum(1, keepdims=True).clip(1e-9)).clip(1e-6, 1 - 1e-6)
    uses, rates = np.stack([before, after]), np.stack([_STRAY * share, share])
    fit = (xlogy(uses, rates) + xlogy(uses.sum(-1, keepdims=True) - uses, 1 - rates)).sum(0)
    return fit.argmax(0), fit.max(0) - fit[0]
