"""From the search's paths to one start for each chain, all with the same senses."""

from typing import NamedTuple

import numpy as np

from dwsi_ppl.arrays import normalised, sums
from dwsi_ppl.inference import births, sense_count
from dwsi_ppl.inference.alignment import align, certain
from dwsi_ppl.inference.conjugate import Reading
from dwsi_ppl.inference.plan import Plan
from dwsi_ppl.inference.problem import EMPTY, Controls, Problem
from dwsi_ppl.inference.sense_count import Choice, Paths

FEWEST_WORDS_TO_REPEAT = 4  # shorter contexts may be equal by chance
LONG_PASSAGE = 2  # times the uses of the mean one; more would let a document make its own sense


class Start(NamedTuple):
    """The best restart comes first."""

    probabilities: np.ndarray  # [chains, first uses, senses], over the best restart's senses
    labels: np.ndarray  # [chains, first uses]: each restart's own senses
    sense_counts: np.ndarray  # the probability of 1, 2, ... senses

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


def choose(
    plan: Plan, problem: Problem, reading: Reading, paths: Paths, controls: Controls
) -> Start:
    choice = _choice(plan, problem, reading, paths, controls)
    restarts = np.argsort(-choice.scores, kind="stable")
    labels = np.stack([paths.solution(n, choice.rows[n]) for n in restarts])
    own = [certain(row, choice.rows[n] + 1) for n, row in zip(restarts, labels, strict=True)]
    aligned = [own[0], *(align(other, own[0]) for other in own[1:])]
    return Start(np.stack(aligned), labels, choice.probabilities)


def _choice(
    plan: Plan, problem: Problem, reading: Reading, paths: Paths, controls: Controls
) -> Choice:
    if plan.model.options.whole_senses:
        rng = problem.rng(controls.seed, 0, 2)
        choice = sense_count.by_gain(paths, reading.sticks, len(problem), controls.granularity, rng)
    else:
        choice = sense_count.by_evidence(paths, reading.sticks, len(problem))
        if plan.merges_down and not plan.roles.entangled:
            choice = births.climb(problem, reading, paths, choice, controls.max_steps)
    if plan.nonparametric and not problem.senses:
        return choice
    return sense_count.with_senses(paths, problem.senses or choice.rows[choice.best] + 1, choice)
