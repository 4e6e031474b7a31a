"""Reranking the best candidates by their lexical substitutes, from a masked language model.

score′ = score + WEIGHT · (1 − the likeness of the substitutes before and after the change)
"""

import numpy as np
import polars as pl

from dwsi_ppl.arrays import likeness
from dwsi_ppl.discovery.ranking import CHANGED, ordered
from dwsi_ppl.features.masked import MaskedModel
from dwsi_ppl.features.substitutes import forms_of

CANDIDATES = 300
USES = 24  # on each side of a term's change
WEIGHT = 20.0


def candidates(table: pl.DataFrame) -> pl.DataFrame:
    return table.filter(kind=CHANGED).head(CANDIDATES)


def unlikeness(uses: pl.DataFrame, is_late: pl.Series, lm: MaskedModel) -> float:
    """From 0 to 1. The uses are taken from as many documents as possible."""
    shuffled = uses.with_columns(late=is_late)[np.random.default_rng(0).permutation(len(uses))]
    turn = pl.int_range(pl.len())
    chosen = shuffled.sort(turn.over("document"), maintain_order=True).filter(
        turn.over("late") < USES
    )
    slots = lm.slots(chosen["left"].to_list(), chosen["right"].to_list(), None)
    sides = np.eye(2, dtype=np.float32)[chosen["late"].cast(pl.Int8).to_numpy()]
    return float(1 - likeness(slots.without(forms_of(chosen)).profiles(), sides)[0, 1])


def reranked(table: pl.DataFrame, unlike: dict[str, float]) -> pl.DataFrame:
    """The candidates stay above the other terms, since they only gain."""
    gain = pl.col("word").replace_strict(unlike, default=0, return_dtype=pl.Float64)
    return ordered(table.with_columns(pl.col("score") + WEIGHT * gain))
