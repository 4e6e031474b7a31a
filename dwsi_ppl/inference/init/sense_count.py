"""How many senses a target has. This is a decision and not a site, and `choose_senses` makes it.

A model gets one of the STRATEGIES, which all take the search's solutions and return a `Choice`:

    gain       if its OPTIONS ask for `whole_senses`: each sense must pay a price (criteria.py)
    moves      if `sticks` govern mixed senses: the model's own evidence decides (moves.py)
    evidence   otherwise: the search's highest marginal likelihood decides (criteria.py)

Where substitutes are to tell senses apart, topics are joined by those instead (meanings.py). Then a
large target may gain rare senses (rare_senses.py). After the fit, a component that has lost its
uses is not reported, and a mixed model's are merged down to any number asked for (membership.py).
"""

from collections.abc import Callable, Sequence

import numpy as np

from dwsi_ppl.inference.init import criteria, meanings
from dwsi_ppl.inference.init.alignment import Partitions, agreement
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
    by_words = {
        n: searched for n, searched in enumerate(searches) if searched.problem.substitutes is None
    }
    strategy = STRATEGIES[plan.count_strategy]
    choices = dict(zip(by_words, strategy([*by_words.values()], settings), strict=True))
    partitions = [
        _by_words(plan, searched, choices[n]) if n in choices else _by_meaning(searched, settings)
        for n, searched in enumerate(searches)
    ]
    return with_rare_senses(plan, searches, partitions, settings)


def _by_words(plan: Plan, searched: Searched, choice: Choice) -> Partitions:
    """A number that the user gave overrules the choice. Only with sticks may restarts differ."""
    if searched.problem.senses_wanted or not plan.nonparametric:
        senses = searched.problem.senses_wanted or choice.solutions[choice.best] + 1
        choice = choice.with_senses(searched.history, senses)
    restarts = np.argsort(-choice.scores, kind="stable")
    labels = np.stack([searched.history.solution(n, choice.solutions[n]) for n in restarts])
    return Partitions(labels, choice.solutions[restarts] + 1, choice.probabilities)


def _by_meaning(searched: Searched, settings: Settings) -> Partitions:
    """Each restart's solution with the best held-out likelihood gives the topics to be joined."""
    history, held_out = searched.history, searched.history.total_held_out
    uses = searched.problem.take(slice(history.labels.shape[-1]))
    if uses.senses_wanted:  # There must be at least as many topics, if the restart has so many.
        numbers = np.arange(held_out.shape[1])
        finest = (history.reached * numbers).max(1, keepdims=True)
        held_out[numbers < finest.clip(max=uses.senses_wanted - 1)] = -np.inf
    topics = np.stack([history.solution(n, best) for n, best in enumerate(held_out.argmax(1))])
    rules = settings.rules.meaning
    labels = np.stack([meanings.senses(row, uses, settings.granularity, rules) for row in topics])
    restarts = np.argsort(-agreement(labels), kind="stable")
    senses = labels[restarts].max(1) + 1
    votes = np.bincount(senses - 1) / len(senses)
    return Partitions(labels[restarts], senses, votes, topics[restarts[0]])
