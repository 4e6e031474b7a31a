"""A target with a row for each use of the input, where a reprint has its original's sense."""

from dataclasses import replace

from dwsi_ppl.findings.target import Target


def with_reprints(target: Target) -> Target:
    """For listing and scoring the uses. Its shares still count each text once."""
    if target.reprints is None:
        return target
    rows, senses = target.originals, target.posterior
    posterior = senses and replace(
        senses,
        probabilities=senses.probabilities[rows],
        draws=senses.draws[..., rows, :],
        restart_labels=senses.restart_labels[:, rows],
        topics=None,
        group_draws=None,
    )
    return replace(
        target,
        uses=target.reprints.uses,
        words=target.words[rows],
        posterior=posterior,
        masked=None,
        slots=None,
        observed=None if target.observed is None else target.observed[rows],
    )
