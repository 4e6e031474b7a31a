"""What can be scored without reading a word. Each gives probabilities [uses, senses]."""

import numpy as np
from sklearn.cluster import KMeans

from experiments.labelled import certain


def one_sense(uses: int) -> np.ndarray:
    return np.ones((uses, 1))


def date_alone(years: np.ndarray, senses: int) -> np.ndarray:
    """As many eras as there are senses, by k-means on the uses' years."""
    distinct, of_use, uses = np.unique(years, return_inverse=True, return_counts=True)
    means = KMeans(min(senses, len(distinct)), n_init=10, random_state=0)
    return certain(means.fit_predict(distinct[:, None].astype(float), sample_weight=uses)[of_use])
