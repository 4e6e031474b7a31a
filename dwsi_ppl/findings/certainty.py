"""How sure a single use's sense is."""

import numpy as np

from dwsi_ppl.arrays import normalised


def tempered(probabilities: np.ndarray, shares: np.ndarray, temperature: float) -> np.ndarray:
    """`probabilities` [..., uses, senses] under `shares`, with each use's evidence counted less.

    A model takes a use's words as independent witnesses, and they are not: one topic or phrase
    brings several. The shares count in full, so a doubtful use leans to the sense of its time.
    """
    if temperature == 1:
        return probabilities
    shares = shares.clip(1e-12)
    odds = probabilities.astype(float) / shares
    return normalised(shares * odds ** (1 / temperature)).astype(probabilities.dtype)
