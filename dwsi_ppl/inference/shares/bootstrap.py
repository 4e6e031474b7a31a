"""Shares by period for a model that has none, by the Bayesian bootstrap (Rubin 1981).

Where a use mixes senses, a period's share is the part of its uses that have the sense as their main
one. The mean of the uses' proportions would not do, since their prior pulls each towards the
overall share. So each draw gives the uses weights g ~ Gamma(1), and finds by EM

    the shares that maximise   sum over uses of g * log(sum over k of share[k] * P(use | sense k))
"""

from collections.abc import Iterable

import numpy as np
from scipy.special import softmax

from dwsi_ppl.arrays import NO_LABEL, normalised, one_hot
from dwsi_ppl.inference.naive_bayes import Folds
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.inference.shares import likelihood

_EM_STEPS = 6
_FOLDS, _RECOUNTS = 8, 4


def main_sense_likelihoods(chains: Iterable[np.ndarray], uses: Problem) -> list[np.ndarray]:
    """[uses, senses]: P(use | main sense) up to a factor, from each chain's probabilities.

    The model's words for a sense lack those that its uses borrow from other senses, and would make
    every use look clearer than it is. So they are counted again, from the uses that have the sense.
    Each use counts whole for its main sense, since its parts would make a small sense look larger.
    """
    # A use's fold follows from its words, so that the order of the uses does not matter.
    folds = Folds.of(uses.words, uses.vocabulary_size, uses.words.sum(1) % _FOLDS)
    return [_recounted(probabilities, folds, uses.labels != NO_LABEL) for probabilities in chains]


def _recounted(probabilities: np.ndarray, folds: Folds, is_labelled: np.ndarray) -> np.ndarray:
    odds = probabilities
    for _ in range(_RECOUNTS):
        main = one_hot(odds.argmax(1), odds.shape[1])
        likelihoods = softmax(folds.log_likelihoods(main, smoothing=1), axis=1)
        likelihoods[is_labelled] = probabilities[is_labelled]
        odds = likelihoods * (main.sum(0) + 1)
    return likelihoods


def share_draws(
    likelihoods: np.ndarray, uses: Problem, draws: int, rng: np.random.Generator
) -> np.ndarray:
    """[draws, periods, senses], from one chain's `likelihoods`. The prior is worth one use."""
    periods, senses = uses.period_count, likelihoods.shape[1]
    overall = np.tile(likelihoods.mean(0), (periods, 1))
    probabilities = normalised(likelihoods * overall[0])
    weights = likelihood.use_weights(probabilities, uses.period, uses.document)
    cells = likelihood.of_one_sense(probabilities, overall, uses.period, weights)

    # The weights of a cell's uses add up to a gamma variable.
    sizes = rng.standard_gamma(cells.weights[..., None], (*cells.weights.shape, draws))
    prior = rng.standard_gamma(1 / senses, (periods, senses, draws))
    shares = cells.reference[..., None]  # [periods, senses, draws]
    for _ in range(_EM_STEPS):
        mixtures = cells.odds.swapaxes(1, 2) @ shares + 1e-20
        expected_uses = shares * (cells.odds @ (sizes / mixtures)) + prior
        shares = expected_uses / expected_uses.sum(1, keepdims=True).clip(1e-30)
    return shares.transpose(2, 0, 1).astype(np.float32)
