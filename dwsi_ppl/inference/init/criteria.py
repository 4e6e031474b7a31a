"""Two criteria by which to pick one solution from each restart of the search.

`by_evidence` takes the highest marginal likelihood. That keeps rising as a sense is cut into
topics, though by less and less. So `by_gain` asks each cluster to pay a price, and maximises

    (gain + log prior of the partition) / best gain - price / granularity * complexity

The gain is in held-out log likelihood, over one cluster. The best gain is that of any solution,
clipped to the limits in `CountRules`. The complexity is the mean of log(clusters) and the entropy
of their shares. By the entropy, a rare sense costs less than halving a common one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from dwsi_ppl.inference.init.search import MergeHistory, Searched
from dwsi_ppl.inference.words.priors import Sticks
from dwsi_ppl.rules import CountRules
from dwsi_ppl.settings import Settings


class Choice(NamedTuple):
    solutions: np.ndarray  # [restarts]: each one's number of clusters, less 1
    scores: np.ndarray  # [restarts]: higher for a better restart

    @property
    def best(self) -> int:
        return int(self.scores.argmax())

    def with_senses(self, history: MergeHistory, senses: int) -> "Choice":
        """Each restart takes its solution with so many clusters, or else the nearest with fewer."""
        solutions = (history.reached * np.arange(history.reached.shape[1]))[:, :senses].max(1)
        held_out = history.held_out[np.arange(len(solutions)), solutions].sum(-1)
        return Choice(solutions, held_out)


def by_evidence(searches: Sequence[Searched], settings: Settings) -> list[Choice]:
    return list(map(_by_evidence, searches))


def by_gain(searches: Sequence[Searched], settings: Settings) -> list[Choice]:
    return [_by_gain(searched, settings) for searched in searches]


def _by_evidence(searched: Searched) -> Choice:
    evidence = _evidence(searched)
    return Choice(evidence.argmax(1), evidence.max(1))


def _by_gain(searched: Searched, settings: Settings) -> Choice:
    history, rules = searched.history, settings.rules.sense_count
    gain = (history.held_out - history.held_out[:, :1]).sum(-1)
    # This is what the model's sticks say for more senses or fewer, beyond uniform ones.
    prior = searched.priors.sticks.log_partition(history.sizes) - Sticks().log_partition(
        history.sizes
    )
    gain, prior = (
        np.where(history.reached, gain, 0),
        np.where(history.reached, prior - prior[:, :1], 0),
    )

    entropy = entr(history.sizes / history.sizes.sum(-1, keepdims=True).clip(1)).sum(-1)
    complexity = (entropy + np.log1p(np.arange(entropy.shape[1]))) / 2
    price = np.where(history.reached, rules.price / settings.granularity * complexity, np.inf)
    net = _net_gain(searched, gain, prior, price, rules)
    return Choice(net.argmax(1), net.max(1))


def unseen_weight(uses: int, searched: int) -> float:
    """How often the held-out likelihood is added to the evidence, for the uses beyond the search.

    They pay for a rare sense that the searched uses cannot. The estimate is a little optimistic, so
    it counts once at most.
    """
    return min(max(uses / searched - 1, 0), 1)


def _net_gain(
    searched: Searched, gain: np.ndarray, prior: np.ndarray, price: np.ndarray, rules: CountRules
) -> np.ndarray:
    """[restarts, solutions]: the quantity in this module's docstring."""
    least, most = (
        searched.history.words * rules.least_gain,
        searched.history.words * rules.most_gain,
    )
    net = (gain + prior) / gain.max().clip(least, most) - price
    if net.argmax(1).any() or gain.max() >= least:
        return net

    # A rare sense gains as little as noise does, and the floor would reject both. So where that
    # leaves one sense, the floor is lifted for the solutions that the marginal likelihood supports.
    evidence = _evidence(searched)
    supported = (evidence == np.maximum.accumulate(evidence, axis=1)) & (gain > 0)
    return (gain + prior) * supported / gain[supported].max() - price if supported.any() else net


def _evidence(searched: Searched) -> np.ndarray:
    """[restarts, solutions]: the log marginal likelihood."""
    uses, priors, history = searched
    unseen = unseen_weight(len(uses), history.labels.shape[-1]) * history.held_out.sum(-1)
    evidence = history.log_marginal + priors.sticks.log_partition(history.sizes) + unseen
    return np.nan_to_num(evidence, nan=-np.inf, neginf=-np.inf)
