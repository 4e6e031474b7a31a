"""A target's senses beside the labels that came with its uses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dwsi_ppl.eval.matching import UNPAIRED, confusion, ratio
from dwsi_ppl.eval.scores import Columns, pooled, score_senses, sense_table
from dwsi_ppl.findings.evaluation import gold_of
from dwsi_ppl.findings.target import Target


class GoldLabel(NamedTuple):
    name: str
    uses: int
    sense: int | None  # the id of the sense paired with it
    precision: float
    recall: float
    shares: np.ndarray  # [periods], of the labelled uses; NaN where there are none


class GoldComparison(NamedTuple):
    labels: list[GoldLabel]
    columns: Columns


def compare(target: Target) -> GoldComparison | None:
    labelled, gold = gold_of(target)
    if not labelled.any():
        return None
    columns = score_senses(gold, target.senses.probabilities[labelled])
    counts = confusion(gold.senses, target.period[labelled], (len(gold.names), target.periods.size))
    shares = counts / np.where(counts.any(0), counts.sum(0), np.nan)
    labels = map(
        GoldLabel,
        gold.names.tolist(),
        columns["uses"].astype(int).tolist(),
        [None if pair == UNPAIRED else target.senses.ids[pair] for pair in columns["paired"]],
        ratio(columns["correct"], columns["predicted"]).tolist(),
        ratio(columns["correct"], columns["uses"]).tolist(),
        shares,
    )
    return GoldComparison(list(labels), columns)


def scores(comparisons: Sequence[GoldComparison]) -> dict[str, float]:
    """As `dwsi evaluate` gives them for these targets."""
    return pooled(sense_table([comparison.columns for comparison in comparisons]))
