"""A target without the senses that its user has dropped, and without their uses."""

from dataclasses import replace

import numpy as np
import polars as pl

from dwsi_ppl.arrays import normalised
from dwsi_ppl.findings.target import Target


def without_dropped(target: Target) -> Target:
    """Its posterior is that of the whole fit, given that a use has one of the other senses."""
    if target.posterior is None or not target.senses.dropped:
        return target
    senses = target.senses
    kept = np.flatnonzero(~np.isin(senses.ids, senses.dropped))
    uses = np.isin(target.labels, kept)

    def given(probabilities: np.ndarray) -> np.ndarray:
        return normalised(probabilities[..., kept] + np.float32(1e-20)).astype(probabilities.dtype)

    rest, group_draws = _with_uses(target, uses), None
    if senses.group_draws is not None:
        groups = [target.groups[0].index(name) for name in rest.groups[0]]
        group_draws = given(senses.group_draws[..., groups, :])
    posterior = replace(
        senses,
        ids=[senses.ids[sense] for sense in kept],
        names=[senses.names[sense] for sense in kept],
        probabilities=given(senses.probabilities[uses]),
        draws=given(senses.draws[..., uses, :]),
        shares=given(senses.shares),
        share_draws=given(senses.share_draws),
        start_draws=None if senses.start_draws is None else senses.start_draws[..., kept],
        word_probs=senses.word_probs[:, kept],
        restart_labels=senses.restart_labels[:, uses],
        membership=senses.membership[:, kept],
        topics=None if senses.topics is None else senses.topics[uses],
        group_draws=group_draws,
        dropped=[],
    )
    return replace(rest, posterior=posterior, with_dropped=target)


def _with_uses(target: Target, chosen: np.ndarray) -> Target:
    uses, masked, slots = target.uses, target.masked, target.slots
    if target.senses.group_draws is not None:  # small groups stay among the others
        uses = uses.with_columns(group=pl.Series(target.groups[0]).gather(target.groups[1]))
    if masked is not None and slots is not None:
        masked, slots = (chosen.cumsum() - 1)[masked[chosen[masked]]], slots.take(chosen[masked])
    return replace(
        target,
        uses=uses.filter(chosen),
        words=target.words[chosen],
        masked=masked,
        slots=slots,
        observed=None if target.observed is None else target.observed[chosen],
    )
