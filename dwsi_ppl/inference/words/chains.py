"""Fitting the word sites of each chain, by collapsed steps or by gradient steps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dwsi_ppl.arrays import EMPTY
from dwsi_ppl.inference import collapsed, gradient, predictor
from dwsi_ppl.inference.alignment import matching
from dwsi_ppl.inference.conjugate import Reading, Words
from dwsi_ppl.inference.plan import Plan
from dwsi_ppl.inference.predictor import Point
from dwsi_ppl.inference.problem import (
    BLOCK,
    Controls,
    Problem,
    Shape,
    padded_shares,
    padded_to,
    sense_mask,
)
from dwsi_ppl.inference.sweeps import Priors


class Task(NamedTuple):
    """What a target's chains are fitted from."""

    problem: Problem
    reading: Reading
    starts: np.ndarray  # [chains, first uses, senses]
    shares: np.ndarray | None  # [chains, periods, senses]; None if the share sites are fitted too

    @property
    def priors(self) -> Priors:
        return self.reading.for_senses(self.starts.shape[-1])


class Chain(NamedTuple):
    """One restart's word sites. All but `point` have the senses in the best chain's order."""

    point: Point  # at the posterior mean
    shape: Shape
    words: Words | None  # None if the point's guide is the posterior
    order: np.ndarray  # [senses]: their places in `point`
    probabilities: np.ndarray  # [uses, senses]; under collapsed steps, held out
    occurs: np.ndarray | None
    report: dict[str, Any]

    @property
    def shares(self) -> np.ndarray:
        """[padded periods, senses], under which the uses were scored."""
        return self.point.shares[:, self.order]

    def given(self, shares: np.ndarray) -> Point:
        """The point, with these shares [periods, senses] if it holds any."""
        if self.point.shares is None:
            return self.point
        own = shares[:, np.argsort(self.order)]
        return self.point._replace(shares=padded_shares(own, self.shape, self.point.senses))


def draws(
    point: Point, words: Words | None, rng: np.random.Generator, count: int
) -> Iterator[Point]:
    """Points at draws of the word sites."""
    for _ in range(count):
        values = point.values if words is None else padded_like(point.values, words.sample(rng))
        yield point._replace(values=values, seed=int(rng.integers(2**31)), noise=1.0)


def padded_like(like: dict[str, Any], values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: padded_to(value, like[name].shape) for name, value in values.items()}


def by_sweeps(
    plan: Plan, tasks: Sequence[Task], controls: Controls, final: bool
) -> list[list[Chain]]:
    """Unless they are `final`, they are one sweep over the first block of uses."""
    jobs = [collapsed.Job(t.problem, t.priors, t.starts, t.shares) for t in tasks]  # type: ignore[arg-type]
    alone = list(map(_with_one_sense, tasks)) if final else []
    steps = [controls.max_steps if final else 1] * len(jobs) + [1] * len(alone)
    fits = collapsed.fit(jobs + alone, plan.mixed, steps, final)
    baselines = [fitted.held_out[0, 1] for fitted in fits[len(jobs) :]] or [np.nan] * len(jobs)
    if final:
        fits = collapsed.stream(jobs, fits[: len(jobs)], plan.mixed)
    return [
        [_collapsed_chain(job, own, fitted.chain(n), baseline) for n, own in enumerate(job.shares)]
        for job, fitted, baseline in zip(jobs, fits, baselines, strict=True)
    ]


def _with_one_sense(task: Task) -> collapsed.Job:
    total = task.reading.priors.shares[: task.problem.period_count].sum(1, keepdims=True)
    starts, shares = np.ones_like(task.starts[..., :1]), np.stack([total] * len(task.starts))
    unlabelled = replace(task.problem, labels=None)
    return collapsed.Job(unlabelled, task.reading.for_senses(1), starts, shares)


def _collapsed_chain(
    job: collapsed.Job, shares: np.ndarray, fitted: collapsed.Fitted, baseline: float
) -> Chain:
    problem, senses = job.problem, job.starts.shape[-1]
    mask, words = (
        sense_mask(senses),
        Words.of(job.priors, fitted.counts, senses, problem.vocabulary_size),
    )
    values = words.mean()
    for name, value in values.items():
        width = problem.shape.vocabulary if name == "word_probs" else value.shape[1]
        values[name] = padded_to(value, (len(mask), width))
    point = Point(mask, values, {}, shares=padded_shares(shares, problem.shape, mask))
    seen = ((problem.words[:BLOCK] != EMPTY) * job.priors.nearness).sum()
    report = _report(fitted, fitted.held_out, (fitted.held_out[1] - baseline) / seen)
    return Chain(
        point, problem.shape, words, np.arange(senses), fitted.probabilities, fitted.occurs, report
    )


def by_gradient(plan: Plan, tasks: Sequence[Task], controls: Controls) -> list[list[Chain]]:
    """Each target's chains, the highest ELBO first."""
    problems, _, starts, shares = zip(*tasks, strict=True)
    fits = gradient.fit(plan, problems, starts, shares, controls)
    return [_gradient_chains(plan, *pair) for pair in zip(tasks, fits, strict=True)]


def _gradient_chains(plan: Plan, task: Task, fits: list[gradient.Fitted]) -> list[Chain]:
    problem, options, senses = task.problem, plan.model.options, task.starts.shape[-1]
    shape, mask = gradient.shape_of(problem, options), sense_mask(senses)
    train, validation = gradient.split(problem, options)
    weights = (validation.words != EMPTY) * task.priors.nearness
    unigram = np.log((train.counts + 0.5) / (train.counts + 0.5).sum())[validation.words]

    ranked = np.argsort([-fitted.elbo[1] for fitted in fits], kind="stable")  # NaN comes last
    tables = (
        None if task.shares is None else padded_shares(task.shares[n], shape, mask) for n in ranked
    )
    points = [
        Point(mask, {}, fits[n].parameters, shares=t) for n, t in zip(ranked, tables, strict=True)
    ]
    outcomes = list(predictor.over_uses(predictor.outcome, plan, points, problem, shape))
    chains = []
    for number, point, outcome in zip(ranked, points, outcomes, strict=True):
        order = matching(outcome.probabilities[:, :senses], outcomes[0].probabilities[:, :senses])
        occurs = None if outcome.occurs is None else outcome.occurs[:, order]
        gain = fits[number].held_out - (weights * unigram).sum()
        report = _report(
            fits[number], fits[number].elbo, gain / weights.sum() if len(validation) else np.nan
        )
        chains.append(
            Chain(point, shape, None, order, outcome.probabilities[:, order], occurs, report)
        )
    return chains


def _report(
    fitted: collapsed.Fitted | gradient.Fitted, objective: Any, gain: Any
) -> dict[str, Any]:
    return {
        "steps": int(fitted.steps),
        "converged": bool(fitted.converged),
        "got_worse": bool(fitted.got_worse),
        "first_objective": float(objective[0]),
        "objective": float(objective[1]),
        "held_out_gain": float(gain),
    }
