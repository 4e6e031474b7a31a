"""How many senses a target has. This is a decision and not a site, and `choose_senses` makes it.

A model gets one of the STRATEGIES, which all take the search's solutions and return a `Choice`:

    gain       if its OPTIONS ask for `whole_senses`: each sense must pay a price (criteria.py)
    moves      if `sticks` govern mixed senses: the model's own evidence decides (moves.py)
    evidence   otherwise: the search's highest marginal likelihood decides (criteria.py)

Then a large target may gain rare senses (rare_senses.py). After the fit, a component that has lost
its uses is not reported, and a mixed model's are merged down to any number asked for
(membership.py). A target that is told by meaning has no search: its tree decides (meanings.py).
"""

from collections.abc import Callable, Sequence

import numpy as np

from dwsi_ppl.inference.init import criteria
from dwsi_ppl.inference.init.alignment import Partitions
from dwsi_ppl.inference.init.criteria import Choice
from dwsi_ppl.inference.init.moves import by_moves
from dwsi_ppl.inference.init.rare_senses import with_rare_senses
from dwsi_ppl.inference.init.search import Searched
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.settings import Settings

STRATEGIES: dict[str, Callable[[Sequence[Searched], Settings], list[Choice]]] = {
    "evidence": criteria.by_evidence,
    "gain": criteria.by_gain,
    "moves": by_moves,
}


def choose_senses(plan: Plan, searches: Sequence[Searched], settings: Settings) -> list[Partitions]:
    choices = STRATEGIES[plan.count_strategy](searches, settings)
    partitions = [_partitions(plan, *pair) for pair in zip(searches, choices, strict=True)]
    return with_rare_senses(plan, searches, partitions, settings)


def _partitions(plan: Plan, searched: Searched, choice: Choice) -> Partitions:
    """A number that the user gave overrules the choice. Only with sticks may restarts differ."""
    if searched.problem.senses_wanted or not plan.nonparametric:
        senses = searched.problem.senses_wanted or choice.solutions[choice.best] + 1
        choice = choice.with_senses(searched.history, senses)
    restarts = np.argsort(-choice.scores, kind="stable")
    labels = np.stack([searched.history.solution(n, choice.solutions[n]) for n in restarts])
    return Partitions(labels, choice.solutions[restarts] + 1)
