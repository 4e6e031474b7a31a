"""From the engine's posterior to a target's senses, over all of its uses and periods."""

from typing import TYPE_CHECKING, Any

import numpy as np

from dwsi_ppl.features.vocabulary import EMPTY
from dwsi_ppl.findings import bands, merging
from dwsi_ppl.findings.dating import date_senses
from dwsi_ppl.findings.target import Senses, Target, normalised
from dwsi_ppl.inference.timing import Timing

if TYPE_CHECKING:
    from dwsi_ppl.inference.engine import Posterior


def assemble(
    target: Target,
    posterior: "Posterior",
    wanted: int | None,
    mixed: bool,
    timing: Timing | None,
    extras: dict[str, Any],
    rng: np.random.Generator,
) -> Senses:
    """`posterior` covers the uses that have a known word. The others get their period's shares."""
    known, periods = target.known, target.periods.size
    period, documents = target.period[known], target.documents[known]
    probabilities, draws = posterior.probabilities, posterior.draws

    tokens = probabilities * (target.words[known] != EMPTY).sum(1, keepdims=True)
    member = merging.membership(merging.ppmi_groups(tokens, wanted or tokens.shape[1]))
    weights, starts = np.ones((periods, len(member)), np.float32), None
    if timing is None:
        draws = draws @ member
        shares = seen = bands.period_shares(probabilities @ member, period, periods)
        if not mixed:  # the model has shares of its own, in which its prior has a say
            shares = bands.period_shares(posterior.expected @ member, period, periods)
        counted = bands.also_by_use(draws) if mixed else draws
        share_draws = bands.share_draws(counted, shares - seen, period, documents, rng)
    else:
        assert posterior.held_out is not None
        dates = date_senses(posterior.held_out, target.years[known], documents, timing, rng)
        by_step = dates.shares.mean((0, 1))
        share_draws = _period_weights(target, dates.step, len(by_step)) @ dates.shares
        shares, overall = share_draws.mean((0, 1)), probabilities.mean(0)
        # Bayes' rule, from the overall shares to the period's. An absent sense may still stray in.
        weights = shares / overall + np.float32(max(timing.strays))
        probabilities = normalised(probabilities * weights[period])
        draws = normalised(draws * weights[period]) @ member
        shares, share_draws, starts = shares @ member, share_draws @ member, dates.starts

    order = np.argsort(-(probabilities @ member).sum(0), kind="stable")
    member, shares = member[:, order], shares[:, order].astype(np.float32)

    def for_all_uses(values: np.ndarray, dtype: type) -> np.ndarray:
        filled: np.ndarray = np.empty((*values.shape[:-2], len(known), len(order)), dtype)
        filled[..., known, :], filled[..., ~known, :] = values, shares[target.period[~known]]
        return filled

    labels = np.full((len(posterior.labels), len(known)), -1, np.int8)
    labels[:, known] = posterior.labels
    return Senses(
        ids=list(range(1, len(order) + 1)),
        names=[None] * len(order),
        probabilities=for_all_uses(probabilities @ member, np.float32),
        draws=for_all_uses(draws[..., order], np.float16),
        shares=shares,
        share_draws=share_draws[..., order],
        start_draws=None if starts is None else starts[..., member.argmax(0)],
        word_probs=merging.pooled_words(posterior.word_probs, probabilities.sum(0), member),
        restart_labels=labels,
        sense_counts=posterior.sense_counts,
        scalars=posterior.scalars,
        reports=posterior.reports,
        mixed=mixed,
        membership=member,
        predictor={
            "point": posterior.point._asdict(),
            "shape": posterior.shape._asdict(),
            "slots": posterior.slots,
            "period_weights": weights,
            **extras,
        },
    )


def _period_weights(target: Target, step: np.ndarray, steps: int) -> np.ndarray:
    """[periods, steps]: where each period's uses lie. An empty period takes its nearest step."""
    weights = np.zeros((target.periods.size, steps), np.float32)
    np.add.at(weights, (target.period[target.known], step), 1)
    years, firsts = np.unique(target.years[target.known], return_index=True)
    nearest = np.interp(target.periods.years, years, step[firsts]).round().astype(int)
    weights[np.arange(len(weights)), nearest] += ~weights.any(1)
    return normalised(weights)
