"""Choosing one solution on each restart's path."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from dwsi_ppl.inference.search import Path

PRICE = 0.5  # of the best held-out gain, for each nat of complexity
# Nats per word. The floor keeps noise from looking like senses, and the ceiling lets many sharp
# senses all pay their way.
BEST_GAIN_RANGE = (0.125, 0.7)


class Start(NamedTuple):
    """A restart's chosen solution."""

    labels: np.ndarray  # [sampled uses]: 0 is the largest sense, and -1 is no label
    senses: int
    merit: float  # comparable between restarts


def best(starts: Sequence[Start]) -> Start:
    return max(starts, key=lambda start: start.merit)


def with_unseen(path: Path, unseen: float) -> Path:
    """The evidence of a target that has `unseen` times more uses than the search saw.

    Each would add its held-out likelihood, which pays for a rare sense that the sample alone
    cannot. That likelihood is a little optimistic, so it is counted once at most.
    """
    return path._replace(evidence=path.evidence + min(unseen, 1) * path.held_out.sum(-1))


def by_evidence(paths: Sequence[Path]) -> list[Start]:
    """The solution with the highest marginal likelihood."""
    return [_highest(path, path.evidence) for path in paths]


def with_senses(paths: Sequence[Path], senses: int) -> list[Start]:
    """The solution with that many senses, or else the nearest with fewer."""
    starts = []
    for path in paths:
        row = np.flatnonzero(_reached(path)[:senses]).max(initial=0)
        starts.append(_start(path, row, float(path.held_out[row].sum())))
    return starts


def by_worth(paths: Sequence[Path], words: float, granularity: float) -> list[Start]:
    """The solution whose senses are worth most, counting sub-topics as not worth their price."""
    return list(map(_highest, paths, worth(paths, words, granularity)))


def worth(
    paths: Sequence[Path], words: float, granularity: float, weights: np.ndarray | float = 1.0
) -> np.ndarray:
    """[restarts, solutions]: the held-out gain over one sense, less a price for complexity.

    Likelihood alone keeps rising as a sense is cut into topics, but by less and less. So the gain
    is taken as a part of the best gain on any path. Complexity is the mean of log(senses) and of
    the entropy of their shares, by which a rare sense costs less than halving a common one.
    `words` is how many the search saw, and `weights` reweights the minibatches.
    """
    held_out = np.stack([path.held_out for path in paths])
    reached = np.stack([_reached(path) for path in paths])
    gain = np.where(reached, ((held_out - held_out[:, :1]) * weights).sum(-1), 0)
    sizes = np.stack([path.sizes for path in paths])
    entropy = entr(sizes / sizes.sum(-1, keepdims=True).clip(1)).sum(-1)
    complexity = (entropy + np.log1p(np.arange(gain.shape[1]))) / 2
    price = np.where(reached, PRICE / granularity * complexity, np.inf)
    value = gain / (words * np.clip(gain.max() / words, *BEST_GAIN_RANGE)) - price
    # A rare sense gains as little as noise does. The marginal likelihood tells them apart.
    evidence = np.stack([path.evidence for path in paths])
    evident = (evidence == np.maximum.accumulate(evidence, axis=1)) & (gain > 0)
    if evident.any() and gain.max() < words * BEST_GAIN_RANGE[0] and not value.argmax(1).any():
        return gain * evident / gain[evident].max() - price
    return value


def sense_count_probabilities(
    paths: Sequence[Path], words: float, granularity: float, rng: np.random.Generator
) -> np.ndarray:
    """How often each number is chosen, over restarts and a Bayesian bootstrap of minibatches."""
    batches = paths[0].held_out.shape[1]
    weights = batches * rng.dirichlet(np.ones(batches), 100)
    chosen = np.concatenate([worth(paths, words, granularity, w).argmax(1) for w in weights])
    return np.bincount(chosen) / len(chosen)


def _reached(path: Path) -> np.ndarray:
    return path.evidence > -np.inf


def _highest(path: Path, merits: np.ndarray) -> Start:
    row = int(np.nan_to_num(merits, nan=-np.inf).argmax())
    return _start(path, row, float(merits[row]))


def _start(path: Path, row: int, merit: float) -> Start:
    rank = np.append(np.argsort(np.argsort(-path.sizes[row], kind="stable")), -1)
    return Start(rank[path.labels[row]], row + 1, merit)
