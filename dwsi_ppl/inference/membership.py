"""Which of a fitted model's components are reported as senses, and which are merged.

Merging is HDP-DWSI_m of Alsulaimani & Moreau (2023): agglomerative clustering of the components,
by the positive pointwise mutual information of their occurring in the same use,

    linkage(A, B) = sum of P(a, b) * PPMI(a, b) / sum of P(a, b),   over a in A and b in B.
"""

from itertools import combinations

import numpy as np

from dwsi_ppl.arrays import NO_LABEL, indicators, normalised
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.rules import CountRules


def choose_membership(probabilities: np.ndarray, uses: Problem, rules: CountRules) -> np.ndarray:
    """[components, senses]: 1 where the component is part of the sense. The largest is first."""
    living = _living_components(probabilities, uses, rules)
    of_living = normalised(probabilities[:, living] + np.float32(1e-20))
    groups = ppmi_groups(of_living * uses.lengths[:, None], uses.senses_wanted or len(living))
    groups.sort(key=lambda group: -of_living[:, group].sum())
    return indicators([living[group] for group in groups], probabilities.shape[1])


def _living_components(probabilities: np.ndarray, uses: Problem, rules: CountRules) -> np.ndarray:
    """Those that are the likeliest for enough uses, or that the user has given to some use."""
    wins = np.bincount(probabilities.argmax(1))
    winning = np.flatnonzero(wins >= min(rules.fewest_uses, wins.max()))
    return np.union1d(winning, uses.labels[uses.labels != NO_LABEL])


def ppmi_groups(tokens: np.ndarray, wanted: int) -> list[list[int]]:
    """Merge components until `wanted` remain. `tokens` [uses, components] are expected counts.

    A component occurs in a use if it holds a whole token. On softer counts, all occur everywhere.
    """
    occurs = (tokens >= 1).astype(np.float32)
    joint = (occurs.T @ occurs).astype(float) / len(tokens)
    alone = joint.diagonal().clip(1e-12)
    ppmi = np.log2((joint / np.outer(alone, alone)).clip(1))

    def linkage(pair: tuple[list[int], list[int]]) -> tuple[float, float]:
        together = joint[np.ix_(*pair)]
        weighted = (together * ppmi[np.ix_(*pair)]).sum() / max(together.sum(), 1e-12)
        # Where no PMI is positive, the least negative one decides.
        return weighted, together.sum() / (alone[pair[0]].sum() * alone[pair[1]].sum())

    groups = [[component] for component in range(tokens.shape[1])]
    while len(groups) > wanted:
        first, second = max(combinations(groups, 2), key=linkage)
        groups.remove(second)
        first += second
    return groups
