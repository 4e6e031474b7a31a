"""From a `Posterior` to a target's `Senses`, over all its uses and in its units of time."""

from typing import TYPE_CHECKING

import numpy as np

from dwsi_ppl.arrays import NO_LABEL
from dwsi_ppl.features.periods import Periods
from dwsi_ppl.findings.target import Senses, Target
from dwsi_ppl.inference.fitted import FittedModel

if TYPE_CHECKING:
    from dwsi_ppl.inference.posterior import Posterior


def assemble(target: Target, posterior: "Posterior") -> Senses:
    """The `posterior` covers the uses that have a known word. doubt.py later doubts the senses."""
    model, known, count = posterior.model, target.known, posterior.share_draws.shape[-1]
    shares = posterior.share_draws.mean((0, 1), dtype=float).astype(np.float32)

    def of_uses(of_components: np.ndarray) -> np.ndarray:
        return use_probabilities(model, of_components, known, shares[target.period])

    def labels_of_uses(labels: np.ndarray) -> np.ndarray:
        of_all = np.full((*labels.shape[:-1], len(known)), NO_LABEL, np.int8)
        of_all[..., known] = labels
        return of_all

    return Senses(
        ids=list(range(1, count + 1)),
        names=[None] * count,
        model=model,
        convergence=posterior.convergence,
        probabilities=of_uses(posterior.probabilities),
        draws=of_uses(posterior.draws).astype(np.float16),
        shares=shares,
        share_draws=posterior.share_draws,
        start_draws=_start_draws(target, model),
        end_draws=_end_draws(target, model),
        word_probs=posterior.word_probs,
        restart_labels=labels_of_uses(posterior.restart_labels),
        count_probabilities=np.eye(count)[-1],
        subsenses=None if posterior.subsenses is None else labels_of_uses(posterior.subsenses),
    )


def use_probabilities(
    model: FittedModel,
    of_components: np.ndarray,
    known: np.ndarray,
    shares: np.ndarray,
    prior: np.ndarray | None = None,
) -> np.ndarray:
    """[..., uses, senses], in a fit and in a prediction alike.

    `of_components` covers the uses that have a `known` word. The others keep their prior, which is
    by default the `shares` [uses, senses] of their period. See `FittedModel.sense_probabilities`.
    """
    size = *of_components.shape[:-2], *shares.shape
    probabilities = np.broadcast_to(shares if prior is None else prior, size).astype(
        np.float32, "C"
    )
    probabilities[..., known, :] = model.sense_probabilities(
        of_components, shares[known], None if prior is None else prior[known]
    )
    return probabilities


def _start_draws(target: Target, model: FittedModel) -> np.ndarray | None:
    if model.site_axes.get("start") != ["sense"] or model.sites["start"].max() > 1:
        return None
    return _as_times(model.sites["start"], model, target.periods, target.times.max())


def _end_draws(target: Target, model: FittedModel) -> np.ndarray | None:
    if model.site_axes.get("end") != ["sense"] or model.sites["end"].min() < 0:
        return None
    return -_as_times(1 - model.sites["end"], model, target.periods.mirrored(), -target.times.min())


def _as_times(starts: np.ndarray, model: FittedModel, periods: Periods, last: int) -> np.ndarray:
    """By sense, or NaN where the sense is there from the first or comes first.

    The model's time runs from 0 at the first period to 1 at the last, and a sense shows from the
    period that follows its start.
    """
    starts = starts.astype(float)
    earliest = starts[..., model.membership.any(1)].min(-1, keepdims=True).clip(0)
    is_late = (starts > earliest) & (periods.size > 1)
    times = periods.starts[0] + np.floor((starts * (periods.size - 1) + 1) * periods.width)
    return np.where(is_late, times.clip(max=last), np.nan)[..., model.membership.argmax(0)]
