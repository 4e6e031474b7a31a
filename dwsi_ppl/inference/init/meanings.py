"""Which topics are one sense: a decision by the words that could stand in the target's place."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from dwsi_ppl.arrays import normalised, sums
from dwsi_ppl.inference.alignment import certain

if TYPE_CHECKING:
    from dwsi_ppl.inference.problem import Problem


class MeaningRules(NamedTuple):
    alike: float = 0.22  # the likeness of substitutes from which two topics are one sense
    alike_if_newer: float = 0.5  # if one came late and the other did not
    alike_if_both_late: float = 0.3
    alike_if_twins: float = 0.12  # if both came late, and at once
    alike_if_broad: float = 0.35  # for any two late ones, where the substitutes are broad
    alike_if_broad_and_newer: float = 0.42
    late: float = 10.0  # nats by which a late start must beat a steady share
    alike_to_pool: float = 0.4  # topics this alike add up their evidence for one start
    fewest_uses: int = 10  # a smaller sense joins its nearest
    least_share: float = 0.05


MEANING_RULES = MeaningRules()
_STRAY = 0.02  # of its later share, which a late topic has before it starts
_HINT = 1.0  # nats for a start, from which a topic pools its evidence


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
        bar, newer = rules.alike_if_broad, rules.alike_if_broad_and_newer
        rules = rules._replace(alike_if_newer=newer, alike_if_both_late=bar, alike_if_twins=bar)
    fewest = min(max(rules.fewest_uses, rules.least_share * len(uses)), len(uses) / 5)
    while groups.shape[1] > (uses.senses or 1):
        alike = likeness(uses.substitutes, groups)
        margins = alike - granularity * _bars(groups, alike, uses, rules)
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


def _bars(
    groups: np.ndarray, alike: np.ndarray, uses: "Problem", rules: MeaningRules
) -> np.ndarray:
    """[groups, groups]: the likeness from which they join. Time is evidence of a difference too."""
    documents = np.arange(len(uses)) if uses.document is None else uses.document
    weights = np.bincount(documents)[documents] ** -0.5
    counts = sums(np.unique(uses.time, return_inverse=True)[1], weights[:, None] * groups)
    gains = _pooled(_gains(counts), alike >= rules.alike_to_pool)
    late = gains.max(0) > rules.late
    # Each column's uses before the row's start, as a part of its due. Half is plenty.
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
