"""Shares by period from the uses' sense probabilities, with honest uncertainty.

A variational posterior alone is overconfident. These draws also allow for the few uses that a
period has, for uses whose sense is unclear, and for uses that share a document.
"""

import numpy as np

from dwsi_ppl.findings.target import normalised, sums

SHARE_DRAWS = 100  # for each chain


def period_shares(probabilities: np.ndarray, period: np.ndarray, periods: int) -> np.ndarray:
    """P(S|Y): the mean over each period's uses. A period without any has the overall shares."""
    return normalised(sums(period, probabilities, periods) + 1e-9 * probabilities.mean(0))


def share_draws(
    draws: np.ndarray,
    shift: np.ndarray,
    period: np.ndarray,
    documents: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """[chains, SHARE_DRAWS, periods, senses], Dirichlet around each parameter draw's shares.

    `shift` [periods, senses] is how far the reported shares lie from the mean of their uses.
    """
    per_chain, (periods, senses) = draws.shape[1], shift.shape
    centres = np.array([[period_shares(d, period, periods) for d in chain] for chain in draws])
    residuals = draws[0, 0] - centres[0, 0, period]
    # A use is worth the part of a known label's variance that its probabilities have.
    certain = (1 - np.square(centres[0, 0]).sum(1))[period].sum()
    clarity = min(np.square(residuals).sum() / max(certain, 1e-9), 1)
    worth = clarity * np.bincount(period, independence(residuals, documents), periods)
    centres = (centres + shift).clip(0)
    concentration = centres[:, np.arange(SHARE_DRAWS) % per_chain] * worth[:, None] + 1 / senses
    return normalised(rng.standard_gamma(concentration)).astype(np.float32)


def also_by_use(draws: np.ndarray) -> np.ndarray:
    """Each draw twice: as it is, and with each use given wholly to its main sense.

    Where a use mixes senses, its prior pulls a period's share of the tokens towards the overall
    share. The share of the uses has no such pull, and a band should allow for both.
    """
    whole = np.eye(draws.shape[-1], dtype=draws.dtype)[draws.argmax(-1)]
    return np.concatenate([draws, whole], axis=1)


def independence(residuals: np.ndarray, documents: np.ndarray) -> np.ndarray:
    """What each use is worth, given how alike a document's uses are (Kish's design effect)."""
    sizes = np.bincount(documents)
    own = np.square(residuals).sum()
    if sizes.max() == 1 or not own:
        return np.ones(len(documents))
    # Each document has a vote in proportion to its uses, not to its pairs of uses.
    pairs = np.square(sums(documents, residuals)).sum(1) - np.bincount(
        documents, np.square(residuals).sum(1)
    )
    shared = sizes > 1
    covariance = (pairs[shared] / (sizes[shared] - 1)).sum() / sizes[shared].sum()
    correlation = np.clip(covariance / (own / len(documents)), 0, 1)
    return 1 / (1 + correlation * (sizes[documents] - 1))
