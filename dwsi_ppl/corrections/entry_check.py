"""Which senses of the user's entry a corpus attests, and which of its clusters she lacks.

Both are logistic regressions on cosines. A sense is attested if some uses are about as like its
examples as those are like each other. A cluster is covered by a sense if the two are about as like
each other as each is within itself. `experiments/entry_weights.py` learns the weights, for one,
two, and three or more examples. A gloss alone tells too little, and gets no probability.
"""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from scipy.special import expit

from dwsi_ppl.corrections.likeness import Vectors
from dwsi_ppl.store.judgement import ENOUGH_EXAMPLES

Cues = dict[str, float]

WEIGHTS: dict[str, list[Cues]] = json.loads(
    Path(__file__).with_name("entry_weights.json").read_bytes()
)
_NEAREST_USES, _NEIGHBOURS = 5, 2


def probability(question: str, examples: int, cues: Mapping[str, float]) -> float:
    """The `question` is `attested` or `covered`."""
    weights = WEIGHTS[question][min(examples, ENOUGH_EXAMPLES) - 1]
    return float(expit(weights["intercept"] + sum(weights[name] * cues[name] for name in cues)))


def attested_cues(vectors: Vectors) -> dict[str, Cues]:
    """For each sense of the entry."""
    cosines = vectors.uses @ vectors.uses.T
    np.fill_diagonal(cosines, 0)
    between_neighbours = _highest(cosines, _NEIGHBOURS)
    return {
        sense: {
            "nearest_uses": _highest(vectors.likeness(sense), _NEAREST_USES),
            "among_examples": _within(texts),
            "between_neighbours": between_neighbours,
        }
        for sense, texts in vectors.texts.items()
    }


def covered_cues(vectors: Vectors, sense: str, cluster: np.ndarray) -> Cues:
    """`cluster` marks some of the `vectors.rows`."""
    return {
        "across": float(vectors.likeness(sense)[cluster].mean()),
        "among_examples": _within(vectors.texts[sense]),
        "within_cluster": _within(vectors.uses[cluster]),
        "log_share": float(np.log(cluster.mean())),
    }


def _highest(cosines: np.ndarray, count: int) -> float:
    """The mean of the `count` highest in each row."""
    return float(np.sort(cosines)[..., -count:].mean())


def _within(vectors: np.ndarray) -> float:
    """The mean cosine of two different ones, or 0 if there is only one."""
    products = np.square(vectors.sum(0)).sum() - np.square(vectors).sum()
    return float(products / max(len(vectors) * (len(vectors) - 1), 1))
