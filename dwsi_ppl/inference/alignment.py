"""Giving another restart's senses the labels of the best restart."""

import numpy as np


def align(probabilities: np.ndarray, mean: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """A restart's `probabilities` [..., uses, its senses] over the senses of `reference`.

    Each sense joins the reference sense that its `mean` overlaps most. Where the restart lumps
    several reference senses together, it says nothing of their boundary, and takes the reference's.
    """
    overlap = mean.T @ reference
    member = overlap == overlap.max(1, keepdims=True)
    member &= mean.sum(0)[:, None] > 0
    unclaimed = np.flatnonzero(~member.any(0))
    member[overlap[:, unclaimed].argmax(0), unclaimed] = True
    links, weights = member.astype(np.float32), reference + np.float32(1e-9)
    return (probabilities / (weights @ links.T).clip(1e-12)) @ links * weights
