"""How many senses a target has: a decision among the solutions that the search found."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaln, entr


class CountRules(NamedTuple):
    fewest_uses: int = 2  # a sense that wins fewer is dropped
    sliver: float = 0.005  # so is one with a smaller share, if it is unsure of its uses
    price: float = 0.5  # of the best held-out gain, for each nat of complexity
    # Nats per word. The floor keeps noise from looking like senses, and the ceiling lets many
    # sharp senses all pay their way.
    least_gain: float = 0.125
    most_gain: float = 0.7
    rare_uses: int = 100  # that a sense of the second look needs
    rare_gain: float = 0.65  # and its nats per word over the likeliest other sense
    remnant: float = 0.0005  # of the uses; a fitted sense that wins fewer has died


COUNT_RULES = CountRules()


class Sticks(NamedTuple):
    """The Beta prior of each stick: two numbers, or two arrays."""

    kept: Any = 1.0
    left: Any = 1.0

    def log_partition(self, sizes: np.ndarray) -> np.ndarray:
        """The prior of a partition into groups of these sizes [..., groups], by Pitman (1995)."""
        sizes = -np.sort(-sizes)
        used, sizes = sizes > 0, np.where(sizes > 0, sizes.clip(1), 0)
        later = sizes[..., ::-1].cumsum(-1)[..., ::-1] - sizes
        kept, left = (np.resize(np.asarray(p, float), sizes.shape[-1]) for p in self)
        terms = betaln(kept + (sizes - 1).clip(0), left + later) - betaln(kept, left)
        return (terms * used).sum(-1)


class Paths(NamedTuple):
    """Each restart's solutions. Solution k has k + 1 senses, and a `fit` of -inf if none had."""

    labels: np.ndarray  # [restarts, solutions, sampled uses]
    sizes: np.ndarray  # [restarts, solutions, senses]
    fit: np.ndarray  # [restarts, solutions]: the log marginal likelihood, less the prior of sizes
    held_out: np.ndarray  # [restarts, solutions, batches]: log likelihood
    words: float  # how many the search saw

    @property
    def reached(self) -> np.ndarray:
        return self.fit > -np.inf

    @property
    def held_out_fit(self) -> np.ndarray:
        """[restarts, solutions]"""
        return np.where(self.reached, self.held_out.sum(-1), -np.inf)

    def solution(self, restart: int, row: int) -> np.ndarray:
        """[sampled uses]: 0 is the largest sense, and -1 is no label."""
        rank = np.argsort(np.argsort(-self.sizes[restart, row], kind="stable"))
        return np.append(rank, -1)[self.labels[restart, row]]


class Choice(NamedTuple):
    rows: np.ndarray  # [restarts]: each one's solution
    scores: np.ndarray  # [restarts]: comparable between them
    probabilities: np.ndarray  # of 1, 2, ... senses

    @property
    def best(self) -> int:
        return int(self.scores.argmax())


def by_evidence(paths: Paths, sticks: Sticks, uses: int) -> Choice:
    """The solution with the highest marginal likelihood."""
    evidence = _evidence(paths, sticks, uses)
    rows = evidence.argmax(1)
    return Choice(rows, evidence.max(1), np.bincount(rows) / len(rows))


def by_gain(
    paths: Paths, sticks: Sticks, uses: int, granularity: float, rng: np.random.Generator
) -> Choice:
    """The solution whose senses best pay their price, which topics within a sense do not.

    The probabilities are over restarts, and a Bayesian bootstrap of the minibatches.
    """
    batches = paths.held_out.shape[-1]
    weights = np.vstack([np.ones(batches), batches * rng.dirichlet(np.ones(batches), 100)])
    gain = np.einsum("rsb,wb->wrs", paths.held_out - paths.held_out[:, :1], weights)
    # What the model's own sticks say for more senses or fewer, beyond uniform ones.
    leaning = sticks.log_partition(paths.sizes) - Sticks().log_partition(paths.sizes)
    gain, leaning = (np.where(paths.reached, own, 0) for own in (gain, leaning - leaning[:, :1]))

    entropy = entr(paths.sizes / paths.sizes.sum(-1, keepdims=True).clip(1)).sum(-1)
    complexity = (entropy + np.log1p(np.arange(entropy.shape[1]))) / 2
    price = np.where(paths.reached, COUNT_RULES.price / granularity * complexity, np.inf)
    evidence = _evidence(paths, sticks, uses)
    evident = evidence == np.maximum.accumulate(evidence, axis=1)
    net = _net_gain(gain, leaning, price, evident, paths.words)
    chosen = net[1:].argmax(-1).ravel()
    return Choice(net[0].argmax(1), net[0].max(1), np.bincount(chosen) / len(chosen))


def with_senses(paths: Paths, senses: int, otherwise: Choice) -> Choice:
    """The solution with that many senses, or else the nearest with fewer."""
    rows = (paths.reached * np.arange(paths.fit.shape[1]))[:, :senses].max(1)
    held_out = paths.held_out[np.arange(len(rows)), rows].sum(-1)
    return otherwise._replace(rows=rows, scores=held_out)


def _net_gain(
    gain: np.ndarray, leaning: np.ndarray, price: np.ndarray, evident: np.ndarray, words: float
) -> np.ndarray:
    """[draws, restarts, solutions]: the held-out gain over one sense, less a price for complexity.

    Likelihood alone keeps rising as a sense is cut into topics, but by less and less. So the gain
    is taken as a part of the best gain on any path. Complexity is the mean of log(senses) and of
    the entropy of their shares, by which a rare sense costs less than halving a common one.
    """
    least, most = words * COUNT_RULES.least_gain, words * COUNT_RULES.most_gain
    best = gain.max((1, 2), keepdims=True)
    net = (gain + leaning) / best.clip(least, most) - price
    # A rare sense gains as little as noise does. The marginal likelihood tells them apart.
    evident = evident & (gain > 0)
    best_evident = (gain * evident).max((1, 2), keepdims=True)
    faint = (best_evident > 0) & (best < least) & ~net.argmax(2).any(1)[:, None, None]
    return np.where(faint, (gain + leaning) * evident / best_evident.clip(1e-30) - price, net)


def _evidence(paths: Paths, sticks: Sticks, uses: int) -> np.ndarray:
    """Each use that the search did not see adds its held-out likelihood, which pays for a rare
    sense that the sample cannot. That is a little optimistic, so it is counted once at most."""
    unseen = min(uses / paths.labels.shape[-1] - 1, 1)
    evidence = paths.fit + sticks.log_partition(paths.sizes) + unseen * paths.held_out.sum(-1)
    return np.nan_to_num(evidence, nan=-np.inf, neginf=-np.inf)
