"""The scores of SemEval-2027 Task 3. A use may have several gold senses, and has one induced."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import jensenshannon

from dwsi_ppl.arrays import normalised, sums
from dwsi_ppl.eval.matching import Accuracy, accuracy

FEWEST_USES = 10  # A period with fewer is compared with no other.


def bcubed(gold: np.ndarray, induced: np.ndarray) -> Accuracy:
    """Extended BCubed (Amigó et al. 2009), where `gold` [uses, senses] marks each use's senses."""
    kinds, sizes = np.unique(np.column_stack([induced, gold]), axis=0, return_counts=True)
    together, shared = kinds[:, :1] == kinds[:, 0], kinds[:, 1:] @ kinds[:, 1:].T
    right = together & (shared > 0)
    precision = right @ sizes / (together @ sizes)
    recall = right / shared.clip(1) @ sizes / ((shared > 0) @ sizes)
    return accuracy(*(np.average(part, weights=sizes) for part in (precision, recall)))


def distances(senses: np.ndarray, periods: Sequence[int] | np.ndarray) -> np.ndarray:
    """Jensen-Shannon distances between consecutive periods. A use's `senses` share its weight."""
    counts = sums(np.asarray(periods), normalised(senses.astype(float)))
    is_large = np.bincount(periods) >= FEWEST_USES
    pairs = np.flatnonzero(is_large[:-1] & is_large[1:])
    return np.nan_to_num([jensenshannon(counts[n], counts[n + 1], base=2) for n in pairs])
