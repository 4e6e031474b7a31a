"""A fitted target with its senses merged or dropped, or with its reprints listed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from dwsi_ppl.arrays import indicators, normalised
from dwsi_ppl.findings.target import Senses, Target


def merged(senses: Senses, groups: Sequence[Sequence[int]]) -> Senses:
    """Each group of positions becomes one sense, with the lowest id and the widest span."""
    member, starts = indicators(groups, len(senses.ids)), senses.start_draws
    if starts is not None:  # NaN, for a member that was there from the first, wins the minimum.
        starts = np.stack([starts[..., list(group)].min(-1) for group in groups], axis=-1)
    if (ends := senses.end_draws) is not None:
        ends = np.stack([ends[..., list(group)].max(-1) for group in groups], axis=-1)
    part_of = senses.part_of
    if part_of is not None:  # A sense that was made by merging is no longer doubted.
        part_of = (member.sum(0) == 1)[:, None] * (member.T @ part_of @ member)
    weights = normalised(member.T * senses.probabilities.sum(0))
    return replace(
        senses,
        ids=[min(senses.ids[sense] for sense in group) for group in groups],
        names=[next(filter(None, (senses.names[s] for s in group)), None) for group in groups],
        model=senses.model.with_senses(member),
        probabilities=senses.probabilities @ member,
        draws=(senses.draws @ member).astype(np.float16),
        shares=senses.shares @ member,
        share_draws=senses.share_draws @ member,
        start_draws=starts,
        end_draws=ends,
        part_of=part_of,
        word_probs=(weights @ senses.word_probs).astype(np.float32),
        group_draws=None if senses.group_draws is None else senses.group_draws @ member,
    )


def without_dropped(target: Target) -> Target:
    """Leave out the dropped senses and their uses. The posterior is conditioned on the others."""
    if target.fitted is None or not target.senses.dropped:
        return target
    senses = target.senses
    kept = np.flatnonzero(~np.isin(senses.ids, senses.dropped))
    rows = np.isin(target.assigned, kept)

    def conditioned(table: np.ndarray) -> np.ndarray:
        return normalised(table[..., kept] + np.float32(1e-20)).astype(table.dtype)

    rest, group_draws = _only_uses(target, rows), None
    if senses.group_draws is not None:
        groups = [target.printings.names.index(name) for name in rest.printings.names]
        group_draws = conditioned(senses.group_draws[..., groups, :])
    remaining = replace(
        senses,
        ids=[senses.ids[sense] for sense in kept],
        names=[senses.names[sense] for sense in kept],
        model=senses.model.with_senses(np.eye(len(senses.ids), dtype=np.float32)[:, kept]),
        probabilities=conditioned(senses.probabilities[rows]),
        draws=conditioned(senses.draws[..., rows, :]),
        shares=conditioned(senses.shares),
        share_draws=conditioned(senses.share_draws),
        start_draws=None if senses.start_draws is None else senses.start_draws[..., kept],
        end_draws=None if senses.end_draws is None else senses.end_draws[..., kept],
        word_probs=senses.word_probs[:, kept],
        part_of=None if senses.part_of is None else senses.part_of[np.ix_(kept, kept)],
        restart_labels=senses.restart_labels[:, rows],
        subsenses=None if senses.subsenses is None else senses.subsenses[rows],
        group_draws=group_draws,
        dropped=[],
    )
    return replace(rest, fitted=remaining, before_dropping=target)


def with_reprints(target: Target) -> Target:
    """Give each reprint a row, with its original's sense. The shares still count each text once."""
    if target.reprints is None:
        return target
    if target.before_dropping:
        return without_dropped(with_reprints(target.before_dropping))
    rows, senses = target.originals, target.fitted
    repeated = senses and replace(
        senses,
        probabilities=senses.probabilities[rows],
        draws=senses.draws[..., rows, :],
        restart_labels=senses.restart_labels[:, rows],
        subsenses=None,
        group_draws=None,
    )
    return replace(
        target,
        uses=target.reprints.uses,
        shared=None,
        words=target.words[rows],
        observed=None if target.observed is None else target.observed[rows],
        encodings=None,
        slots=None,
        readings=None,
        fitted=repeated,
    )


def _only_uses(target: Target, chosen: np.ndarray) -> Target:
    uses, shared = target.uses, target.shared
    if target.senses.group_draws is not None:  # The small groups stay pooled as they were.
        groups = pl.Series(target.printings.names).gather(target.printings.group)
        uses = uses.with_columns(group=groups[: len(uses)])
        if shared is not None:
            copied = shared["use"].to_numpy()
            shared = shared.with_columns(group=groups[len(uses) :], use=chosen.cumsum()[copied] - 1)
            shared = shared.filter(chosen[copied])
    return replace(
        target,
        uses=uses.filter(chosen),
        shared=shared,
        words=target.words[chosen],
        observed=None if target.observed is None else target.observed[chosen],
        encodings=None,
        slots=target.slots and target.slots.among(chosen),
        readings=target.readings and target.readings.among(chosen),
    )
