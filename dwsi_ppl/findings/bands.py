"""Shares by period for a model that has none of its own, because its uses mix senses.

A period's share is then the part of its uses that have the sense as their main one. The mean of
the uses' proportions would not do: their prior pulls each towards the overall share.
"""

from functools import reduce
from math import prod

import numpy as np
from scipy.sparse import csr_array

from dwsi_ppl.arrays import normalised
from dwsi_ppl.features.vocabulary import EMPTY
from dwsi_ppl.inference import evidence

_STEPS = 6  # of expectation-maximisation, for each draw
_FOLDS, _RECOUNTS = 8, 4


def recounted(whole: np.ndarray, member: np.ndarray, words: np.ndarray) -> np.ndarray:
    """`whole` [chains, uses, senses] for the merged senses, by the words of their uses.

    A sense's own words lack those that its uses borrow from others, and so make every use look
    clearer than it is. No use is scored by counts that hold it.
    """
    size, folds = words.max() + 1, _folds(words)
    bags = [_bag(words[fold], size) for fold in folds]
    own = normalised(whole * whole.mean(1, keepdims=True)) @ member.astype(whole.dtype)
    # Each fold as [uses, chains, senses], so that one product serves all chains.
    parts = senses = [own.swapaxes(0, 1)[fold] for fold in folds]
    shape = -1, len(own), own.shape[-1]
    for _ in range(_RECOUNTS):
        counts = [
            bag.T @ s.reshape(-1, prod(shape[1:])) for bag, s in zip(bags, senses, strict=True)
        ]
        total = sum(counts) + 1  # Laplace's rule
        logs = (np.log((total - held) / (total - held).sum(0)) for held in counts)
        parts = [_softmax((bag @ log).reshape(shape)) for bag, log in zip(bags, logs, strict=True)]
        shares = np.float32(sum(part.sum(0, dtype=float) for part in senses) / len(words))
        senses = [normalised(part * shares) for part in parts]
    for fold, part in zip(folds, parts, strict=True):
        own[:, fold] = part.swapaxes(0, 1)
    return own


def _softmax(logits: np.ndarray) -> np.ndarray:
    """Over a short last axis, on which `max` is slow."""
    return normalised(np.exp(logits - reduce(np.maximum, np.moveaxis(logits, -1, 0))[..., None]))


def _folds(words: np.ndarray) -> list[np.ndarray]:
    """By content, so that the order of the uses does not matter."""
    fold = words.sum(1) % _FOLDS
    return [np.flatnonzero(fold == number) for number in range(_FOLDS)]


def _bag(words: np.ndarray, size: int) -> csr_array:
    present = words != EMPTY
    ends = np.append(0, present.sum(1).cumsum())
    return csr_array((np.ones(ends[-1], np.float32), words[present], ends), (len(words), size))


def share_draws(
    whole: np.ndarray,
    period: np.ndarray,
    periods: int,
    documents: np.ndarray | None,
    draws: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """[draws, periods, senses], by a Bayesian bootstrap of each period's uses.

    `whole` [uses, senses] is the likelihood of each use if all its words had one sense. The prior
    is worth one use, spread over the senses.
    """
    senses = whole.shape[1]
    overall = np.tile(whole.mean(0), (periods, 1))
    probabilities = normalised(whole * overall[0])
    weights = evidence.independence(probabilities, period, documents)
    cells = evidence.of_one_sense(probabilities, overall, period, weights)
    sizes = rng.standard_gamma(cells.weights[:, None], (periods, draws, cells.weights.shape[1]))
    prior = rng.standard_gamma(1 / senses, (periods, draws, senses))
    shares = cells.reference[:, None]
    for _ in range(_STEPS):
        pull = (sizes / (shares @ cells.odds).clip(1e-30)) @ cells.odds.swapaxes(1, 2)
        shares = normalised(shares * pull + prior)
    return shares.swapaxes(0, 1).astype(np.float32)
