"""From the search's paths to one start for each chain, all with the same senses."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dwsi_ppl.arrays import normalised, sums
from dwsi_ppl.inference import births, meanings, sense_count
from dwsi_ppl.inference.alignment import agreement, align, certain
from dwsi_ppl.inference.conjugate import Reading
from dwsi_ppl.inference.plan import Plan
from dwsi_ppl.inference.problem import BLOCK, Controls, Problem
from dwsi_ppl.inference.sense_count import Choice, Paths

LONG_PASSAGE = 2  # times the uses of the mean one; more would let a document make its own sense


class Start(NamedTuple):
    """The best restart comes first."""

    probabilities: np.ndarray  # [chains, first uses, senses], over the best restart's senses
    labels: np.ndarray  # [chains, first uses]: each restart's own senses
    sense_counts: np.ndarray  # the probability of 1, 2, ... senses
    topics: np.ndarray | None = None  # [first uses]: what the best restart's senses are made of
    whitening: np.ndarray | None = None  # [features, features], for the encodings

    @property
    def senses(self) -> int:
        return self.probabilities.shape[-1]

    def shares(self, problem: Problem, reading: Reading) -> np.ndarray:
        """[chains, periods, senses]: smoothed counts, scaled to the total of the model's own."""
        period, periods = problem.period[: self.labels.shape[1]], problem.period_count
        counts = np.stack([sums(period, own, periods) for own in self.probabilities])
        overall = normalised(counts.sum(1, keepdims=True) + 1)
        total = reading.priors.shares[:periods].sum(1, keepdims=True)
        return total * normalised(counts + 5 * overall)


def training_order(plan: Plan, problem: Problem, seed: int) -> np.ndarray:
    """The uses that are fitted, shuffled."""
    order = problem.shuffling(seed)
    if plan.model.options.whole_senses and problem.passage is not None:
        order = order[
            np.isin(order, _witnesses(problem, problem.passage)) | (problem.observed[order] >= 0)
        ]
    if problem.encodings is not None:  # the search should see the uses that have an encoding
        order = order[np.argsort(np.isnan(problem.encodings[order, 0]), kind="stable")]
    if problem.start is not None:  # and the first block those that have a sense to start with
        order = order[np.argsort(problem.start[order, 0] < 0, kind="stable")]
    return order


def _witnesses(problem: Problem, passage: np.ndarray) -> np.ndarray:
    """Of one long passage, only so many uses.

    They are the same for every seed, or each would date a sense from other evidence.
    """
    order = problem.shuffling(0)
    _, firsts, which = np.unique(passage[order], return_index=True, return_inverse=True)
    most = max(LONG_PASSAGE * len(order) / len(firsts), 5)
    return order[np.arange(len(order)) - firsts[which] < most]


def with_anchors(problem: Problem) -> Problem:
    assert problem.start is not None
    if problem.anchored is None:
        return problem
    return replace(
        problem, labels=np.where(problem.anchored, problem.start[:, 0], problem.observed)
    )


def given(problem: Problem, reading: Reading) -> Start:
    """The start that a problem brings. Its first chain has all `problem.senses`, in their order."""
    assert problem.start is not None and problem.senses
    labels = problem.start[:BLOCK].T
    senses = np.append(problem.senses, labels[1:].max(1, initial=0) + 1)
    start = Start(aligned(labels, senses), labels, np.eye(problem.senses)[-1])
    return start if problem.substitutes is None else _whitened(start, problem, reading)


def choose(
    plan: Plan,
    problems: Sequence[Problem],
    readings: Sequence[Reading],
    paths: Sequence[Paths],
    controls: Controls,
) -> list[Start]:
    targets = list(zip(problems, readings, paths, strict=True))
    by_words = {n: own for n, own in enumerate(targets) if own[0].substitutes is None}
    choices = dict(zip(by_words, _choices(plan, [*by_words.values()], controls), strict=True))
    return [
        _by_words(plan, problem, own, choices[n])
        if n in choices
        else _by_meaning(problem.take(slice(own.labels.shape[-1])), reading, own, controls)
        for n, (problem, reading, own) in enumerate(targets)
    ]


def _choices(
    plan: Plan, targets: list[tuple[Problem, Reading, Paths]], controls: Controls
) -> list[Choice]:
    def first(problem: Problem, reading: Reading, paths: Paths) -> Choice:
        if not plan.model.options.whole_senses:
            return sense_count.by_evidence(paths, reading.sticks, len(problem))
        rng = problem.rng(controls.seed, 0, 2)
        return sense_count.by_gain(paths, reading.sticks, len(problem), controls.granularity, rng)

    if plan.merges_down and not (plan.roles.entangled or plan.model.options.whole_senses):
        return births.climb([births.Climb.of(*own, first(*own)) for own in targets], controls)
    return [first(*own) for own in targets]


def _by_words(plan: Plan, problem: Problem, paths: Paths, choice: Choice) -> Start:
    if problem.senses or not plan.nonparametric:
        senses = problem.senses or choice.rows[choice.best] + 1
        choice = sense_count.with_senses(paths, senses, choice)
    restarts = np.argsort(-choice.scores, kind="stable")
    labels = np.stack([paths.solution(n, choice.rows[n]) for n in restarts])
    return Start(aligned(labels, choice.rows[restarts] + 1), labels, choice.probabilities)


def aligned(labels: np.ndarray, senses: np.ndarray) -> np.ndarray:
    own = list(map(certain, labels, senses))
    return np.stack([own[0], *(align(other, own[0]) for other in own[1:])])


def _by_meaning(uses: Problem, reading: Reading, paths: Paths, controls: Controls) -> Start:
    """Each restart's likeliest clusters are topics, to be joined into senses."""
    held_out = paths.held_out_fit
    if uses.senses:  # no fewer topics than that
        finest = (paths.reached * np.arange(held_out.shape[1])).max(1, keepdims=True)
        held_out[np.arange(held_out.shape[1]) < finest.clip(max=uses.senses - 1)] = -np.inf
    topics = np.stack([paths.solution(n, row) for n, row in enumerate(held_out.argmax(1))])
    labels = np.stack([meanings.senses(own, uses, controls.granularity) for own in topics])
    restarts = np.argsort(-agreement(labels), kind="stable")
    labels, senses = labels[restarts], labels[restarts].max(1) + 1
    probabilities, counts = aligned(labels, senses), np.bincount(senses - 1) / len(senses)
    return _whitened(Start(probabilities, labels, counts, topics[restarts[0]]), uses, reading)


def _whitened(start: Start, uses: Problem, reading: Reading) -> Start:
    assert uses.encodings is not None
    encodings = uses.encodings[: start.labels.shape[1]]
    known = np.isfinite(encodings[:, 0]) & (start.labels[0] >= 0)
    whitening = _whitening(encodings[known], start.probabilities[0, known])
    return start._replace(whitening=(np.mean(reading.priors.use_spread) * whitening).astype("f4"))


def _whitening(encodings: np.ndarray, senses: np.ndarray) -> np.ndarray:
    """What makes the spread within senses 1 in every direction, so that topics count as noise."""
    within = encodings - senses @ (normalised(senses.T) @ encodings)
    scatter, features = within.T @ within, encodings.shape[1]
    # With few uses, the directions of least spread are so by chance.
    prior = features * np.diag(np.full(features, max(np.square(within).mean(), 1e-6)))
    variances, axes = np.linalg.eigh((scatter + prior) / (len(within) + features))
    return axes / np.sqrt(variances) @ axes.T
