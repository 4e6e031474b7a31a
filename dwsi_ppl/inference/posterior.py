"""What inference returns: draws keyed by site name, and the uses' senses under them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain as joined
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from dwsi_ppl.arrays import normalised
from dwsi_ppl.inference import chains, predictor
from dwsi_ppl.inference.batches import unstack
from dwsi_ppl.inference.chains import Chain, Task
from dwsi_ppl.inference.plan import Plan
from dwsi_ppl.inference.predictor import Outcome, Point, Request
from dwsi_ppl.inference.problem import LARGE, Problem
from dwsi_ppl.inference.sense_count import COUNT_RULES
from dwsi_ppl.inference.shares import DRAWS, Drawn
from dwsi_ppl.inference.starts import Start


class Sampled(NamedTuple):
    """A target's chains, the best first, with their draws."""

    chains: list[Chain]
    sites: dict[str, np.ndarray]  # [chains, draws, ...]
    mixture: np.ndarray  # [chains, draws, periods, senses]
    points: list[list[Point]]  # a few whole draws of each chain
    words: dict[str, Any]  # the posterior of the word sites, where it is not the best chain's guide


@dataclass(frozen=True)
class Posterior:
    """`sites` and `mixture` have all the model's senses, and the rest only those at `slots`."""

    sites: dict[str, np.ndarray]  # [chains, draws, ...]
    axes: dict[str, list[str | None]]  # of each site, after the chains and draws
    mixture: np.ndarray  # [chains, draws, periods, senses]: each period's prior for a use
    slots: np.ndarray  # the senses that win some uses
    probabilities: np.ndarray  # [uses, senses] at the posterior mean
    draws: np.ndarray  # [chains, a few draws, uses, senses]
    whole: np.ndarray | None  # [chains, uses, senses], where a use may have several; see Outcome
    labels: np.ndarray  # [chains, uses]: each restart's own senses; -1 where it gave none
    topics: np.ndarray | None  # [uses], likewise: what the search joined into senses
    word_probs: np.ndarray  # [periods or 1, senses, vocabulary]
    sense_counts: np.ndarray  # the probability of 1, 2, ... senses
    reports: list[dict[str, Any]]  # on each chain's steps
    predictor: dict[str, Any]  # all that it takes to run the model again


def draws_for_uses(problem: Problem) -> int:
    """For each chain. A large target's parameters are nearly certain, and its draws are dear."""
    return int(np.clip(12_000 // len(problem), 1, 10))


def variational(
    plan: Plan, task: Task, fitted: list[Chain], drawn: Drawn | None, seed: int
) -> Sampled | None:
    """Join the draws of the share sites, if they were `drawn` apart, to those of the word sites."""
    problem, senses = task.problem, task.starts.shape[-1]
    finite = [n for n, chain in enumerate(fitted) if np.isfinite(chain.report["objective"])]
    if not finite:
        return None
    sites, mixtures, points = [], [], []
    for number in finite:
        chain, rng = fitted[number], problem.rng(seed, number, 3)
        own, mixture = _word_side_draws(plan, problem, chain, rng)
        if drawn is not None:
            own |= {
                name: trimmed(plan, name, values[number], problem, np.arange(senses))
                for name, values in drawn.sites.items()
            }
            mixture = drawn.mixture[number]
        sites.append(own)
        mixtures.append(mixture)
        tables = mixture[:: DRAWS // draws_for_uses(problem)][: draws_for_uses(problem)]
        points.append([next(chains.draws(chain.given(t), chain.words, rng, 1)) for t in tables])

    best = fitted[finite[0]]
    return Sampled(
        [fitted[number] for number in finite],
        {name: np.stack([own[name] for own in sites]) for name in plan.axes if name in sites[0]},
        np.stack(mixtures),
        points,
        {} if best.words is None else {"conjugate": best.words._asdict()},
    )


def _word_side_draws(
    plan: Plan, problem: Problem, chain: Chain, rng: np.random.Generator
) -> tuple[dict[str, np.ndarray], Any]:
    names = [name for name in plan.drawn if name not in plan.roles.shares]
    if chain.words is not None:
        return chain.words.sample_centres(rng, DRAWS), None
    if not (names or plan.roles.entangled):
        return {}, None
    seeds = rng.integers(2**31, size=DRAWS, dtype=np.int32)
    point = chain.point._replace(noise=1.0)
    sites, mixture = predictor.at_periods(plan, names, point, seeds, problem, chain.shape)
    sites = {name: trimmed(plan, name, sites[name], problem, chain.order) for name in names}
    return sites, mixture[:, : problem.period_count, chain.order]


def trimmed(
    plan: Plan, name: str, draws: np.ndarray, problem: Problem, order: np.ndarray
) -> np.ndarray:
    """A site's draws without their padding, and with the senses in this `order`."""
    real = {"sense": len(order), "period": problem.period_count, "word": problem.vocabulary_size}
    for number, axis in enumerate(plan.axes[name], 1):
        if axis and axis[0] in real:
            kept = order if axis == ("sense", 0) else np.arange(real[axis[0]] + axis[1])
            draws = draws.take(kept, number)
    return draws


def request(plan: Plan, problem: Problem, sampled: Sampled) -> Request:
    """Where the uses are to be scored: at the chains' means, and then at their draws.

    The other chains' means give only `whole`, or labels. In a large target a draw gives the first.
    """
    shares = sampled.mixture.mean((0, 1))
    one_serves = plan.starts_from_sketch and (plan.has_period_shares or len(problem) >= LARGE)
    means = [chain.given(shares) for chain in sampled.chains[: 1 if one_serves else None]]
    return Request([*means, *joined(*sampled.points)], problem, sampled.chains[0].shape)


def posterior(
    plan: Plan,
    order: np.ndarray,
    start: Start,
    sampled: Sampled,
    asked: Request,
    outcome: Outcome,
    word_probs: np.ndarray,
) -> Posterior | None:
    """`order` gives the uses that were fitted. The last two are the answers to what was `asked`."""
    problem, point, outcomes = asked.uses, asked.points[0], iter(unstack(outcome))
    at_means = list(islice(outcomes, len(asked.points) - sum(map(len, sampled.points))))
    at_draws = [list(islice(outcomes, len(own))) for own in sampled.points]
    if not np.isfinite(at_means[0].probabilities).all():
        return None
    wins = np.bincount(at_means[0].probabilities.argmax(1))
    fewest = max(COUNT_RULES.fewest_uses, COUNT_RULES.remnant * len(problem))
    slots = np.flatnonzero(wins >= min(fewest, wins.max()))
    slots = np.union1d(slots, problem.observed[problem.observed >= 0])
    places = [chain.order[slots] for chain in sampled.chains]

    def draws() -> Iterator[np.ndarray]:
        for own, drawn in zip(places, at_draws, strict=True):
            yield np.stack([among(draw.probabilities, own) for draw in drawn], dtype=np.float16)

    def in_place(searched: np.ndarray) -> np.ndarray:
        placed = np.full((*searched.shape[:-1], len(problem)), -1, np.int8)
        placed[..., order[: searched.shape[-1]]] = searched
        return placed

    labels = in_place(start.labels)
    if not plan.starts_from_sketch:
        labels = np.stack([outcome.probabilities.argmax(1) for outcome in at_means]).astype(np.int8)
    whole = None
    if not plan.has_period_shares:
        each = at_means + [drawn[0] for drawn in at_draws[len(at_means) :]]
        whole = np.stack([among(o.whole, own) for o, own in zip(each, places, strict=True)])
    return Posterior(
        sampled.sites,
        {name: [_axis_name(axis) for axis in plan.axes[name]] for name in sampled.sites},
        sampled.mixture,
        slots,
        among(at_means[0].probabilities, slots),
        np.stack(list(draws())),
        whole,
        labels,
        None if start.topics is None else in_place(start.topics),
        word_probs[: problem.period_count, slots, : problem.vocabulary_size],
        start.sense_counts,
        [chain.report for chain in sampled.chains],
        {
            "point": point._asdict(),
            "shape": asked.shape._asdict(),
            "slots": slots,
            "whitening": start.whitening,
            "mixture": None if point.shares is None else sampled.mixture,
            **sampled.words,
        },
    )


def _axis_name(axis: tuple[str, int] | None) -> str | None:
    return axis[0] if axis and not axis[1] else None


def among(probabilities: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Probabilities given that the sense is one of `slots`."""
    return normalised(probabilities.take(slots, -1) + np.float32(1e-20))
