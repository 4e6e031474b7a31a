"""Moves that add senses to a mixed-sense model or drop them, judged by its own evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax, xlogy

from dwsi_ppl.arrays import normalised
from dwsi_ppl.inference import collapsed
from dwsi_ppl.inference.alignment import certain
from dwsi_ppl.inference.conjugate import Reading
from dwsi_ppl.inference.problem import BLOCK, LARGE, Controls, Problem
from dwsi_ppl.inference.sense_count import Choice, Paths, with_senses

REACH = 2  # senses that one move may add or drop


@dataclass
class Climb:
    """One target's way from the search's `choice`."""

    problem: Problem
    reading: Reading
    paths: Paths
    choice: Choice
    unseen: float  # how often the held-out likelihood counts, as in `sense_count`
    evidence: dict[int, float] = field(default_factory=dict)  # of the solutions tried

    @classmethod
    def of(cls, problem: Problem, reading: Reading, paths: Paths, choice: Choice) -> "Climb":
        """A large target's first block stands alone, and may only lose senses here.

        Under the whole vocabulary its many lone words would tell against every sense. The second
        look adds senses, from far more uses.
        """
        unseen = min(max(len(problem) / BLOCK - 1, 0), 1)
        if len(problem) >= LARGE:
            problem, words = problem.first(BLOCK)
            reading = reading.for_words(words, problem.shape.vocabulary)
            paths = paths._replace(fit=paths.fit[:, : choice.rows[choice.best] + 1])
        return cls(problem, reading, paths, choice, unseen)

    @property
    def row(self) -> int:
        finite = {row: own for row, own in self.evidence.items() if np.isfinite(own)}
        first = int(self.choice.rows[self.choice.best])
        return max(sorted(finite), key=finite.__getitem__, default=first)

    def proposals(self, chains: int) -> Iterator[list[int]]:
        """The solutions within reach that are untried, as many at a time as there are chains."""
        reached = np.flatnonzero(self.paths.reached[self.choice.best]).tolist()
        rows = [row for row in reached if abs(row - self.row) <= REACH and row not in self.evidence]
        for first in range(0, len(rows), chains):
            yield rows[first : first + chains]

    def job(self, rows: list[int], chains: int) -> collapsed.Job:
        senses, rows = max(rows) + 1, np.resize(rows, chains).tolist()
        starts = np.stack([certain(self.paths.solution(self.choice.best, r), senses) for r in rows])
        sizes = (starts.sum(1) + 1) * (np.arange(senses) <= np.c_[rows])
        total = self.reading.priors.shares[: self.problem.period_count].sum(1, keepdims=True)
        shares = total * normalised(sizes)[:, None]
        return collapsed.Job(self.problem, self.reading.for_senses(senses), starts, shares, True)

    def result(self) -> Choice:
        evidence = np.array([self.evidence.get(n, -np.inf) for n in range(self.paths.fit.shape[1])])
        if not np.isfinite(evidence).any():
            return self.choice
        rows = with_senses(self.paths, self.row + 1, self.choice).rows
        return self.choice._replace(rows=rows, probabilities=np.trim_zeros(softmax(evidence), "b"))


def climb(climbs: Sequence[Climb], controls: Controls) -> list[Choice]:
    """Split or merge senses for as long as the evidence rises.

    The search's neighbouring solutions are only proposals. The model takes its own steps from each.
    """
    chains = controls.restarts
    while moves := [(own, rows) for own in climbs for rows in own.proposals(chains)]:
        jobs = [own.job(rows, chains) for own, rows in moves]
        fits = collapsed.fit(jobs, True, [controls.max_steps] * len(jobs), final=False)
        for (own, rows), fitted in zip(moves, fits, strict=True):
            own.evidence |= {r: _evidence(own, fitted.chain(n), r + 1) for n, r in enumerate(rows)}
    return [own.result() for own in climbs]


def _evidence(climb: Climb, fitted: collapsed.Fitted, senses: int) -> float:
    """The sticks are integrated out over the senses' sizes, in which each use counts once."""
    sizes = fitted.probabilities[:, :senses].sum(0, dtype=float)
    given_shares = xlogy(sizes, normalised(sizes)).sum()
    evidence = fitted.evidence + climb.unseen * fitted.held_out[1]
    evidence += climb.reading.sticks.log_partition(sizes) - given_shares
    return float(np.nan_to_num(evidence, nan=-np.inf, neginf=-np.inf))
