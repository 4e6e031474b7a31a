"""Telling a new sense from a new era.

Over centuries all vocabulary drifts, so the uses of any word cluster by era. A new sense differs:
its uses hold anchors, words that are far more common beside the target than elsewhere at that time.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import betainc

from dwsi_ppl.corpus.vocabulary import EMPTY
from dwsi_ppl.results.target import Target

ANCHOR_LIFT = 10  # times the word's rate in the language of the time
ANCHOR_USES, ANCHOR_DOCUMENTS = 5, 3
ANCHORED = 0.35  # of a sense's uses must hold an anchor
NEAR = 5  # words a side in which an anchor counts
_STAND_IN_USES = 2000  # of each target


class Language(NamedTuple):
    """Word counts by year: of whole documents, or else of all targets' contexts."""

    counts: pl.DataFrame  # word, year, count
    totals: pl.DataFrame  # year, count
    from_contexts: bool

    @classmethod
    def of(cls, counts: pl.DataFrame, from_contexts: bool = False) -> "Language":
        counts = counts.drop_nulls("year").select("word", pl.col("year", "count").cast(pl.Int64))
        return cls(counts, counts.group_by("year").agg(pl.sum("count")), from_contexts)


def stand_in(targets: Iterable[Target]) -> Language:
    counts = pl.concat(_context_counts(target) for target in targets if target.posterior)
    return Language.of(counts.group_by("word", "year").agg(pl.sum("count")), from_contexts=True)


def _context_counts(target: Target) -> pl.DataFrame:
    sample = slice(None, None, -(-len(target.words) // _STAND_IN_USES))
    words, years = target.words[sample], target.years[sample]
    uses, slots = np.nonzero((words != EMPTY) & target.dated)
    frame = pl.DataFrame(
        {"word": pl.Series(target.vocabulary).gather(words[uses, slots]), "year": years[uses]}
    )
    return frame.group_by("word", "year").len("count").cast({"count": pl.Int64})


def anchored_probability(target: Target, uses: np.ndarray, language: Language) -> float | None:
    """The probability that enough of these `uses` hold an anchor. None without a comparison."""
    window = target.words.shape[1] // 2
    words = np.sort(target.words[uses][:, np.arange(2 * window) % window < NEAR], axis=1)
    words[:, 1:][words[:, 1:] == words[:, :-1]] = EMPTY  # a word counts once in a use
    rows, slots = np.nonzero(words != EMPTY)
    held, size = words[rows, slots], len(target.vocabulary)

    expected = _expected_counts(target, target.years[uses][rows], language)
    if expected is None:
        return None
    observed = np.bincount(held, minlength=size)
    in_documents = np.unique(target.documents[uses][rows] * size + held) % size
    anchors = (
        (observed >= np.maximum(ANCHOR_LIFT * expected, ANCHOR_USES))
        & (np.bincount(in_documents, minlength=size) >= ANCHOR_DOCUMENTS)
        & (np.array(target.vocabulary) != target.name.lower())
    )
    anchored = len(np.unique(rows[anchors[held]]))
    return float(1 - betainc(anchored + 1, len(uses) - anchored + 1, ANCHORED))


def _expected_counts(target: Target, years: np.ndarray, language: Language) -> np.ndarray | None:
    """How often each word would be among tokens of these `years`, at the language's own rates."""
    width = max(target.periods.width, int(np.ptp(target.years)) // 20, 1)
    era = (pl.col("year") // width).alias("era")
    counts, totals = language.counts, language.totals
    if language.from_contexts:
        own = _context_counts(target).with_columns(-pl.col("count"))
        counts, totals = pl.concat([counts, own]), pl.concat([totals, own.drop("word")])
    totals = totals.group_by(era).agg(total=pl.sum("count")).filter(pl.col("total") > 0)
    eras = pl.DataFrame({"year": years}).group_by(era).len("tokens").join(totals, on="era")
    if 2 * eras["tokens"].sum() <= len(years):
        return None
    word = pl.col("word").cast(pl.Enum(target.vocabulary), strict=False).to_physical()
    rates = counts.select(word, era, "count").drop_nulls().join(eras, on="era")
    expected = (rates["count"] / rates["total"] * rates["tokens"]).to_numpy()
    found = np.bincount(rates["word"].to_numpy(), expected, len(target.vocabulary))
    return found * len(years) / eras["tokens"].sum()
