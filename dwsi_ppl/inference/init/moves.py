"""Birth and death moves for a model whose uses mix senses, as in Hughes & Sudderth (2013).

The search gives each use one sense, and so misjudges how many a mixed model wants. Here its
neighbouring solutions are only proposals. The model takes its own collapsed steps from each, and

    moves to the number of senses K with the highest   log P(uses | K) + log P(partition | sticks)

until no untried proposal is near.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import xlogy

from dwsi_ppl.arrays import normalised, one_hot
from dwsi_ppl.inference.init.criteria import Choice, by_evidence, unseen_weight
from dwsi_ppl.inference.init.search import Searched
from dwsi_ppl.inference.padding import BLOCK
from dwsi_ppl.inference.problem import LARGE
from dwsi_ppl.inference.words.collapsed import CollapsedFit, Stopping, WordTask, fit_first_block
from dwsi_ppl.settings import Settings


def by_moves(searches: Sequence[Searched], settings: Settings) -> list[Choice]:
    climbs = list(map(_Climb.of, searches, by_evidence(searches, settings)))
    stopping = Stopping(settings.max_steps, with_evidence=True)
    while moves := [(climb, some) for climb in climbs for some in climb.proposals(settings)]:
        tasks = [(climb.task(some, settings.restarts), stopping) for climb, some in moves]
        fits = fit_first_block(tasks, mixed=True, rules=settings.rules.stopping)
        for (climb, some), fit in zip(moves, fits, strict=True):
            for chain, solution in enumerate(some):
                climb.record(solution, fit.chain(chain))
    return [climb.result() for climb in climbs]


@dataclass
class _Climb:
    """One target's way among the best restart's solutions, from the search's own `choice`."""

    searched: Searched
    choice: Choice
    unseen: float
    evidence: dict[int, float] = field(default_factory=dict)  # Of the solutions tried so far.

    @classmethod
    def of(cls, searched: Searched, choice: Choice) -> "_Climb":
        """A large target is judged on its first block with that block's own vocabulary.

        Under the whole vocabulary, the block's many lone words would tell against every sense. Such
        a target may only lose senses here, since rare_senses.py adds them from far more uses.
        """
        uses, priors, history = searched
        unseen = unseen_weight(len(uses), BLOCK)
        if len(uses) >= LARGE:
            uses, words = uses.head(BLOCK)
            priors = priors.for_words(words, uses.shape.vocabulary)
            no_more = history.log_marginal[:, : choice.solutions[choice.best] + 1]
            history = history._replace(log_marginal=no_more)
        return cls(Searched(uses, priors, history), choice, unseen)

    @property
    def solution(self) -> int:
        """The best so far."""
        finite = sorted(n for n, evidence in self.evidence.items() if np.isfinite(evidence))
        first = int(self.choice.solutions[self.choice.best])
        return max(finite, key=self.evidence.__getitem__, default=first)

    def proposals(self, settings: Settings) -> Iterator[list[int]]:
        """The untried solutions within one move, as many at a time as there are chains."""
        reached = np.flatnonzero(self.searched.history.reached[self.choice.best]).tolist()
        longest = settings.rules.sense_count.longest_move
        near = [n for n in reached if abs(n - self.solution) <= longest and n not in self.evidence]
        for first in range(0, len(near), settings.restarts):
            yield near[first : first + settings.restarts]

    def task(self, solutions: list[int], chains: int) -> WordTask:
        """Each chain starts from one of the solutions, with the shares that it has."""
        (uses, priors, history), senses = self.searched, max(solutions) + 1
        by_chain = np.resize(solutions, chains)
        start = np.stack([one_hot(history.solution(self.choice.best, n), senses) for n in by_chain])
        sizes = (start.sum(1) + 1) * (np.arange(senses) <= by_chain[:, None])
        return WordTask(uses, priors, start, priors.total_shares(uses) * normalised(sizes)[:, None])

    def record(self, solution: int, fit: CollapsedFit) -> None:
        """The fit's evidence is given the shares. Here the sticks are integrated out instead."""
        sizes = fit.probabilities[:, : solution + 1].sum(0, dtype=float)
        given_shares = xlogy(sizes, normalised(sizes)).sum()
        evidence = fit.evidence + self.unseen * fit.objective
        evidence += self.searched.priors.sticks.log_partition(sizes) - given_shares
        self.evidence[solution] = float(np.nan_to_num(evidence, nan=-np.inf, neginf=-np.inf))

    def result(self) -> Choice:
        solutions = self.choice.with_senses(self.searched.history, self.solution + 1).solutions
        return Choice(solutions, self.choice.scores)
