"""Joining topics into senses: agglomerative clustering by the words that could replace the target.

    likeness(A, B) = cosine of the mean sqrt(P(substitute | use)) in topic A and in topic B

The most alike pair is joined for as long as some pair reaches its threshold in `MeaningRules`. The
threshold is higher where one of the two topics came late, since time is evidence of a difference.
"""

from dataclasses import replace

import numpy as np
from scipy.special import xlogy

from dwsi_ppl.arrays import likeness, normalised, one_hot, sums
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.rules import MeaningRules

_STRAY = 0.02  # Before it starts, a late topic has this part of its later share.
_HINT = 1.0  # A topic pools its evidence for a start from so many nats.


def senses(
    topics: np.ndarray, uses: Problem, granularity: float, rules: MeaningRules
) -> np.ndarray:
    """Each use's sense, the largest first, given its topic. Both are -1 where it has none."""
    assert uses.substitutes is not None
    groups = one_hot(topics, topics.max() + 1)
    groups = groups[:, groups.any(0)]
    if uses.broad_substitutes:
        bar, newer = rules.alike_if_broad, rules.alike_if_broad_and_newer
        rules = replace(rules, alike_if_newer=newer, alike_if_both_late=bar, alike_if_twins=bar)
    fewest = min(max(rules.fewest_uses, rules.least_share * len(uses)), len(uses) / 5)
    while groups.shape[1] > (uses.senses_wanted or 1):
        alike = likeness(uses.substitutes, groups)
        margins = alike - granularity * _thresholds(groups, alike, uses, rules)
        np.fill_diagonal(margins, -np.inf)
        sizes = groups.sum(0)
        into, gone = np.unravel_index(margins.argmax(), margins.shape)
        if margins.max() < 0 and sizes.min() < fewest / granularity:
            into, gone = margins[sizes.argmin()].argmax(), sizes.argmin()
        elif margins.max() < 0 and not uses.senses_wanted:
            break
        groups[:, into] += groups[:, gone]
        groups = np.delete(groups, gone, axis=1)
    groups = groups[:, np.argsort(-groups.sum(0), kind="stable")]
    return np.where(topics < 0, -1, groups.argmax(1))


def _thresholds(
    groups: np.ndarray, alike: np.ndarray, uses: Problem, rules: MeaningRules
) -> np.ndarray:
    """[groups, groups]: the likeness from which they join. Time is evidence of a difference too."""
    documents = np.arange(len(uses)) if uses.document is None else uses.document
    weights = np.bincount(documents)[documents] ** -0.5
    counts = sums(np.unique(uses.time, return_inverse=True)[1], weights[:, None] * groups)
    gains = _pooled(_gains(counts), alike >= rules.alike_to_pool)
    late = gains.max(0) > rules.late
    # older[i, j]: topic j's share before topic i starts, relative to its overall share. From 0.5,
    # j counts as older.
    before = (counts.cumsum(0) - counts)[gains.argmax(0)]
    older = normalised(before) / normalised(counts.sum(0)) * late[:, None]
    apart = (2 * np.maximum(older, older.T)).clip(0, 1)
    both = np.outer(late, late)
    together = np.where(both, rules.alike_if_twins, rules.alike)
    in_turn = np.where(both, rules.alike_if_both_late, rules.alike_if_newer)
    return together + apart * (in_turn - together)


def _pooled(gains: np.ndarray, akin: np.ndarray) -> np.ndarray:
    """Where early uses are few, no one topic of a new sense is missed enough to count as late."""
    hints = gains * (gains > _HINT)
    return gains + (hints > 0) * (hints @ (akin & ~np.eye(len(akin), dtype=bool)))


def _gains(counts: np.ndarray) -> np.ndarray:
    """Of `counts` [times, groups]: the nats by which a start in that time beats a steady share."""
    before = counts.cumsum(0) - counts
    after = counts.sum(0) - before
    share = (after / after.sum(1, keepdims=True).clip(1e-9)).clip(1e-6, 1 - 1e-6)
    uses, rates = np.stack([before, after]), np.stack([_STRAY * share, share])
    fit = (xlogy(uses, rates) + xlogy(uses.sum(-1, keepdims=True) - uses, 1 - rates)).sum(0)
    return fit - fit[0]
