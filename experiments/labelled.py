"""The gold senses of a corpus. They are kept for scoring, apart from any fit."""

from typing import NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.corpus.gather import Corpus
from dwsi_ppl.errors import InputError
from dwsi_ppl.eval.scores import Gold


class Labelled(NamedTuple):
    """One target."""

    gold: Gold
    mask: np.ndarray  # [uses]: which have a label
    years: np.ndarray | None  # [uses], with or without a label


def labelled_targets(corpus: Corpus) -> dict[str, Labelled]:
    targets = {
        name: _labelled(name, uses)
        for name in corpus.sizes
        if (uses := corpus.uses(name))["sense"].count()
    }
    if not targets:
        raise InputError("no use has a gold sense. The data needs a column 'sense'")
    return targets


def _labelled(name: str, uses: pl.DataFrame) -> Labelled:
    mask, labels = uses["sense"].is_not_null().to_numpy(), uses["sense"].drop_nulls()
    names = np.array(labels.unique().sort().to_list())
    senses = labels.rank("dense").to_numpy().astype(np.int64) - 1
    years = None if uses["year"].has_nulls() else uses["year"].to_numpy().astype(np.int64)
    return Labelled(Gold(name, names, senses, None if years is None else years[mask]), mask, years)


def spans_years(gold: Gold) -> bool:
    return gold.years is not None and bool(np.ptp(gold.years))


def certain(labels: np.ndarray) -> np.ndarray:
    """Hard labels as probabilities [uses, senses]."""
    distinct, senses = np.unique(labels, return_inverse=True)
    return np.eye(len(distinct), dtype=np.float32)[senses]
