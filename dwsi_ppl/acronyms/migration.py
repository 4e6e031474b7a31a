"""Acronym models of formats 1 and 2, rewritten on loading. No other code knows of those formats.

Both were dumps of private classes, in which each record names its class under `$kind`.
"""

from typing import Any

import numpy as np

Plain = dict[str, Any]


def to_format_3(version: int, model: Plain) -> Plain:
    scorer = model["_scorer"]
    if scorer is not None:
        scorer = _hybrid(scorer) if scorer["$kind"] == "Hybrid" else _pooled(version, scorer)
    renamed = {"counts": model["_counts"], "embedding": model["_embedding"], "scorer": scorer}
    return model | renamed


def _hybrid(scorer: Plain) -> Plain:
    for classifier in scorer["classifiers"].values():
        classifier["type"] = {"Linear": "linear", "Neighbours": "knn"}[classifier["$kind"]]
    return scorer | {"type": "hybrid"}


def _pooled(version: int, scorer: Plain) -> Plain:
    scorer |= {"type": "pooled", "examples": scorer["memories"]}
    if version == 2:
        return scorer | {"reads_wider_text": True, "rarity_power": 0.7, "rarity_cap": 50}
    # Format 1 kept no vector or year of an example, and has no weight for evidence from them.
    for examples in scorer["examples"].values():
        size, dimensions = len(examples["labels"]), examples["sums"].shape[1]
        examples["vectors"] = np.zeros((size, dimensions), np.float16)
        examples["weights"] = np.ones(size)
        examples["years"] = np.full(size, np.nan)
    return scorer | {"reads_wider_text": False, "rarity_power": 0.3, "rarity_cap": None}
