"""Shares by period for a model that has none of its own, because its uses mix senses.

A period's share is then the part of its uses that have the sense as their main one. The mean of
the uses' proportions would not do: their prior pulls each towards the overall share.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from dwsi_ppl.arrays import EMPTY, inverse, lengths, normalised
from dwsi_ppl.inference import evidence

_STEPS = 6  # of expectation-maximisation, for each draw
_FOLDS, _RECOUNTS = 8, 4


def recounted(
    whole: np.ndarray, member: np.ndarray, words: np.ndarray, labelled: np.ndarray
) -> np.ndarray:
    """`whole` [chains, uses, senses] for the merged senses, by the words of their uses.

    A sense's own words lack those that its uses borrow from others, and so make every use look
    clearer than it is. No use is scored by counts that hold it, and a `labelled` one is not at all.
    """
    # Folds go by content, so that the order of the uses does not matter. Each is kept together.
    folds = (np.einsum("us->u", words) % _FOLDS).astype(np.int8)
    order = np.argsort(folds, kind="stable")
    (bags, fold, word), labelled = _bags(words.take(order, 0), folds[order]), labelled[order]
    of_word, of_fold = (_totalling(groups) for groups in (word, fold))
    own = whole.take(order, 1).swapaxes(1, 2).copy()  # the uses last, as short last axes are slow
    senses = member.T.astype(whole.dtype) @ _under_mean(own, own)
    for _ in range(_RECOUNTS):
        held = bags.T @ senses.reshape(-1, len(words)).T
        counts, masses = of_word @ held + 1, of_fold @ held  # Laplace's rule
        others = (counts.take(word, 0) - held) / (counts.sum(0) - masses).take(fold, 0)
        logits = np.ascontiguousarray((bags @ np.log(others)).T).reshape(senses.shape)
        likelihoods = softmax(logits, axis=1)
        likelihoods[..., labelled] = senses[..., labelled]
        senses = _under_mean(likelihoods, senses)
    return likelihoods.take(inverse(order), 2).swapaxes(1, 2)


def _under_mean(likelihoods: np.ndarray, senses: np.ndarray) -> np.ndarray:
    """[chains, senses, uses]: probabilities, with the mean of `senses` for a prior."""
    joint = likelihoods * senses.mean(2, keepdims=True)
    joint /= joint.sum(1, keepdims=True).clip(1e-30)
    return joint


def _bags(words: np.ndarray, folds: np.ndarray) -> tuple[csr_array, np.ndarray, np.ndarray]:
    """The uses' counts, with a column for each word of each fold; and their folds and words."""
    size = words.max() + 1
    cells = (words + size * folds[:, None])[words != EMPTY]
    seen = np.zeros(_FOLDS * size, bool)
    seen[cells] = True
    columns = (seen.cumsum(dtype=np.int32) - 1).take(cells)
    ends = np.append(0, lengths(words).cumsum()).astype(np.int32)
    bags = csr_array((np.ones(len(cells), np.float32), columns, ends))
    return bags, *np.divmod(np.flatnonzero(seen), size)


def _totalling(groups: np.ndarray) -> csr_array:
    """What adds up rows by their groups."""
    return csr_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))))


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
    sizes, prior = (own.swapaxes(1, 2).astype("f4", "C") for own in (sizes, prior))  # draws last
    odds, shares = cells.odds.astype("f4", "C"), cells.reference[..., None]
    for _ in range(_STEPS):
        shares = shares * (odds @ (sizes / (odds.swapaxes(1, 2) @ shares + 1e-20))) + prior
        shares /= shares.sum(1, keepdims=True).clip(1e-30)
    return shares.transpose(2, 0, 1)
