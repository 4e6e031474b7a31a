"""From problems to posteriors: search, fit by the planned path, choose a restart, and draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dwsi_ppl.inference import collapsed, forms, gradient, search, selection
from dwsi_ppl.inference.alignment import align
from dwsi_ppl.inference.plan import Plan
from dwsi_ppl.inference.predictor import Point, outcomes
from dwsi_ppl.inference.problem import EMPTY, Effort, Problem, Shape, round_up
from dwsi_ppl.inference.selection import Start

FEWEST_WORDS_TO_REPEAT = 4  # shorter contexts may be equal by chance
LONG_PASSAGE = 2  # times the uses of the mean one; more would let a document make its own sense


class Chain(NamedTuple):
    """One restart, on either path."""

    mean: Point
    draws: list[Point]
    merit: float
    report: dict[str, Any]
    held_out_probabilities: np.ndarray | None = None


@dataclass(frozen=True)
class Posterior:
    """Senses are those that survive in the best restart. The others are aligned to them."""

    probabilities: np.ndarray  # [uses, senses] at the posterior mean
    expected: np.ndarray  # [uses, senses]: the model's shares for each use, before its words
    draws: np.ndarray  # [chains, draws, uses, senses]
    labels: np.ndarray  # [chains, uses]: each restart's own senses, not aligned
    held_out: np.ndarray | None  # [chains, uses, senses]; zeros for a use that was not fitted
    word_probs: np.ndarray  # [periods or 1, senses, vocabulary]
    scalars: dict[str, np.ndarray]  # [chains, draws] for each site that is one number
    sense_counts: np.ndarray  # the probability of 1, 2, ... senses
    reports: list[dict[str, Any]]  # on each chain's steps; the best comes first
    point: Point
    shape: Shape
    slots: np.ndarray  # [senses]: each one's place among the model's padded senses


def infer(plan: Plan, problems: Sequence[Problem], effort: Effort) -> list[Posterior | None]:
    """Each problem's posterior, or None if it diverged. Every use must have a word."""
    orders = [_training_order(plan, problem, effort) for problem in problems]
    training = [problem.take(order) for problem, order in zip(problems, orders, strict=True)]
    searched = search.search(
        search.TIMED if plan.timing else search.TIMELESS, training, plan.priors, effort
    )
    chosen = [_choose(plan, *pair, effort) for pair in zip(training, searched, strict=True)]
    fit = _gradient_chains if plan.form is None else _collapsed_chains
    chains = fit(plan, training, [starts for starts, _ in chosen], effort)
    return [
        _posterior(plan, problem, order, restarts, counts)
        for problem, order, restarts, (_, counts) in zip(
            problems, orders, chains, chosen, strict=True
        )
    ]


def _training_order(plan: Plan, problem: Problem, effort: Effort) -> np.ndarray:
    order = problem.shuffling(effort.seed)
    if plan.model.options.whole_senses:  # of equal contexts, only the earliest
        by_year = order[np.argsort(problem.year[order], kind="stable")]
        keep = (problem.words != EMPTY).sum(1) < FEWEST_WORDS_TO_REPEAT
        keep[by_year[np.unique(problem.digests[by_year], return_index=True)[1]]] = True
        order = order[keep[order]]
        if problem.passage is not None:  # and of one long passage, only so many
            passage = problem.passage[order]
            _, firsts, which = np.unique(passage, return_index=True, return_inverse=True)
            most = max(LONG_PASSAGE * len(order) / len(firsts), 5)
            order = order[np.arange(len(order)) - firsts[which] < most]
    if problem.encodings is not None:  # the search should see the uses that have an encoding
        order = order[np.argsort(np.isnan(problem.encodings[order, 0]), kind="stable")]
    return order


def _choose(
    plan: Plan, problem: Problem, paths: list[search.Path], effort: Effort
) -> tuple[list[Start], np.ndarray]:
    """Each restart's start, and the probability of each number of senses."""
    wanted, granularity = problem.senses, effort.granularity
    words = float(((search.sample(problem).words != EMPTY) * plan.priors.nearness).sum())
    paths = [selection.with_unseen(path, len(problem) / path.labels.shape[1] - 1) for path in paths]
    worthy = selection.by_worth(paths, words, granularity)
    if plan.model.options.whole_senses:
        rng = problem.rng(effort.seed, 0, 2)
        starts, counts = worthy, selection.sense_count_probabilities(paths, words, granularity, rng)
    else:
        starts = selection.by_evidence(paths)
        counts = np.bincount([start.senses - 1 for start in starts]) / len(starts)

    found = selection.best(starts).senses
    if not plan.nonparametric or (wanted and not plan.mixed):
        return selection.with_senses(paths, wanted or found), counts
    # The HDP is merged down to the wanted number afterwards. Evidence is frugal with little data,
    # so where it leaves too few, held-out likelihood may speak for more.
    if wanted and found < min(wanted, selection.best(worthy).senses):
        return worthy, counts
    return starts, counts


def _draw_count(problem: Problem) -> int:
    """For each chain. A large target's parameters are nearly certain, and its draws are dear."""
    return int(np.clip(12_000 // len(problem), 1, 10))


def _collapsed_chains(
    plan: Plan, problems: Sequence[Problem], starts: list[list[Start]], effort: Effort
) -> list[list[Chain]]:
    form = plan.form
    assert form is not None
    baselines = {p.name: collapsed.one_sense_held_out(p, plan.priors) for p in problems}

    def chain(problem: Problem, restart: int, start: Start, fitted: collapsed.Fitted) -> Chain:
        senses = np.arange(fitted.probabilities.shape[1]) < start.senses

        def point(rng: np.random.Generator | None) -> Point:
            values = forms.site_values(
                form,
                plan.priors,
                fitted.counts,
                senses,
                problem.vocabulary_size,
                problem.shape.periods,
                rng,
            )
            return Point(senses, values, {})

        rng = problem.rng(effort.seed, restart, 3)
        draws = [point(rng) for _ in range(_draw_count(problem))]
        words = ((problem.words != EMPTY).sum(0) * plan.priors.nearness).sum()
        gain = (fitted.held_out[1] - baselines[problem.name]) / words
        report = _report(fitted.steps, fitted.converged, fitted.held_out, gain)
        return Chain(point(None), draws, start.merit, report, fitted.probabilities)

    gridded = list(map(search.on_time_grid, problems)) if plan.timing else problems
    fits = collapsed.fit(form.story, plan.priors, gridded, starts, effort)
    return [
        [chain(problem, n, *pair) for n, pair in enumerate(zip(*restarts, strict=True))]
        for problem, *restarts in zip(problems, starts, fits, strict=True)
    ]


def _gradient_chains(
    plan: Plan, problems: Sequence[Problem], starts: list[list[Start]], effort: Effort
) -> list[list[Chain]]:
    def senses(problem: Problem, restarts: list[Start]) -> list[np.ndarray]:
        if plan.nonparametric and plan.mixed:
            return [np.ones(max(effort.max_senses, problem.senses or 0), bool) for _ in restarts]
        sizes = [problem.senses or start.senses for start in restarts]
        return [np.arange(round_up(max(sizes), 4, 2)) < size for size in sizes]

    def chain(problem: Problem, restart: int, mask: np.ndarray, fitted: gradient.Fitted) -> Chain:
        mean = Point(mask, {}, fitted.parameters)
        seeds = problem.rng(effort.seed, restart, 3).integers(2**31, size=_draw_count(problem))
        draws = [mean._replace(seed=int(seed), noise=1.0) for seed in seeds]
        train, validation = gradient.split(problem, plan.model.options)
        weights = (validation.words != EMPTY) * plan.priors.nearness
        unigram = np.log((train.counts + 0.5) / (train.counts + 0.5).sum())[validation.words]
        gain = (
            (fitted.held_out - (weights * unigram).sum()) / weights.sum()
            if len(validation)
            else np.nan
        )
        report = _report(fitted.steps, fitted.converged, fitted.elbo, gain)
        return Chain(mean, draws, float(fitted.elbo[1]), report)

    masks = list(map(senses, problems, starts))
    fits = gradient.fit(plan.model, problems, starts, masks, effort)
    return [
        [chain(problem, n, *pair) for n, pair in enumerate(zip(*restarts, strict=True))]
        for problem, *restarts in zip(problems, masks, fits, strict=True)
    ]


def _report(steps: Any, converged: Any, objective: Any, gain: Any) -> dict[str, Any]:
    return {
        "steps": int(steps),
        "converged": bool(converged),
        "first_objective": float(objective[0]),
        "objective": float(objective[1]),
        "held_out_gain": float(gain),
    }


def _posterior(
    plan: Plan, problem: Problem, order: np.ndarray, chains: list[Chain], sense_counts: np.ndarray
) -> Posterior | None:
    chains = [chain for chain in chains if np.isfinite(chain.report["objective"])]
    if not chains:
        return None
    chains.sort(key=lambda chain: -chain.merit)
    training = problem.take(order)
    shape = training.shape if plan.form else gradient.shape_of(training, plan.model.options)
    points = [chains[0].mean, *(point for chain in chains for point in chain.draws)]
    results = outcomes(plan.model, points, problem, problem, shape)

    best = next(results)
    if not np.isfinite(best.probabilities).all():
        return None
    wins = np.bincount(best.probabilities.argmax(1))
    slots = np.flatnonzero(wins >= min(search.FEWEST_USES, wins.max()))
    probabilities = among(np.asarray(best.probabilities), slots)

    draws, labels, held_out, scalars = [], [], [], []
    for chain in chains:
        drawn = [next(results) for _ in chain.draws]
        own = np.stack([outcome.probabilities for outcome in drawn])
        mean = own.mean(0)
        draws.append(align(own, mean, probabilities).astype(np.float16))
        labels.append(mean.argmax(1).astype(np.int8))
        scalars.append({name: [o.scalars[name] for o in drawn] for name in best.scalars})
        if plan.timing:
            unsorted = np.zeros_like(mean)
            unsorted[order] = chain.held_out_probabilities
            held_out.append(align(unsorted, mean, probabilities))

    word_probs = np.asarray(best.word_probs).reshape(-1, *best.word_probs.shape[-2:])
    return Posterior(
        probabilities,
        among(np.asarray(best.expected), slots),
        np.stack(draws),
        np.stack(labels),
        np.stack(held_out) if held_out else None,
        word_probs[: problem.period_count, slots, : problem.vocabulary_size],
        {name: np.array([chain[name] for chain in scalars]) for name in best.scalars},
        sense_counts,
        [chain.report for chain in chains],
        chains[0].mean,
        shape,
        slots,
    )


def among(probabilities: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Probabilities given that the sense is one of `slots`."""
    kept = probabilities[:, slots] + np.float32(1e-20)
    return kept / kept.sum(1, keepdims=True)
