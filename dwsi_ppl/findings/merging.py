"""Merging senses: by the paper's PPMI linkage, or by a user's judgement."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from dwsi_ppl.arrays import normalised
from dwsi_ppl.findings.target import Senses


def ppmi_groups(tokens: np.ndarray, wanted: int) -> list[list[int]]:
    """HDP-DWSI_m: join senses that occur in the same uses, until `wanted` remain.

    `tokens` [uses, senses] are expected counts. A sense occurs in a use if it holds a whole token:
    on softer counts, every sense occurs everywhere.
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

    groups = [[sense] for sense in range(tokens.shape[1])]
    while len(groups) > wanted:
        first, second = max(combinations(groups, 2), key=linkage)
        groups.remove(second)
        first += second
    return groups


def membership(groups: Sequence[Sequence[int]]) -> np.ndarray:
    """[senses, groups]: 1 where the sense is in the group."""
    senses = np.arange(sum(map(len, groups)))
    return np.stack([np.isin(senses, group) for group in groups], axis=1).astype(np.float32)


def pooled_words(word_probs: np.ndarray, sizes: np.ndarray, member: np.ndarray) -> np.ndarray:
    return (normalised(member.T * sizes) @ word_probs).astype(np.float32)


def regrouped(senses: Senses, groups: Sequence[Sequence[int]]) -> Senses:
    """`senses` with each group of indices made one. It starts when its first member does."""
    member, starts = membership(groups), senses.start_draws
    if starts is not None:
        starts = np.stack([starts[..., list(group)].min(-1) for group in groups], axis=-1)
    return replace(
        senses,
        ids=[min(senses.ids[sense] for sense in group) for group in groups],
        names=[next(filter(None, (senses.names[s] for s in group)), None) for group in groups],
        probabilities=senses.probabilities @ member,
        draws=(senses.draws @ member).astype(np.float16),
        shares=senses.shares @ member,
        share_draws=senses.share_draws @ member,
        start_draws=starts,
        group_draws=None if senses.group_draws is None else senses.group_draws @ member,
        word_probs=pooled_words(senses.word_probs, senses.probabilities.sum(0), member),
        membership=senses.membership @ member,
    )
