"""Telling a new sense from a new era.

Over centuries all vocabulary drifts, so the uses of any word cluster by era. Where a sense's words
rose in the whole language too, its onset must clear further bars. Above all its uses must hold
anchors: words that are new beside the target, and far more common there than elsewhere at the time.
The thresholds were chosen on the State of the Union addresses; see docs/onsets.md.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import betainc

from dwsi_ppl.arrays import normalised
from dwsi_ppl.features.vocabulary import EMPTY
from dwsi_ppl.findings.target import Target


class DriftRules(NamedTuple):
    near: int = 5  # words a side that are looked at
    drift: float = 0.3  # nats per word by which the language must move the sense's way
    beyond_drift: float = 0.5  # nats per word by which the sense must outdo that
    anchor_lift: float = 10  # times the word's rate in the language, and in the earlier uses
    anchor_uses: int = 5
    anchor_documents: int = 3
    # The part of a sense's uses that must hold an anchor, by how the target's frequency has grown:
    # a new sense brings new uses, so a word that spreads needs fewer.
    growths: Sequence[float] = (1, 2, 10)
    anchored: Sequence[float] = (0.5, 0.41, 0.3)
    most_before: float = 0.035  # the sense's part of the uses before its onset
    least_after: float = 0.25
    fewest_before: int = 25  # uses
    dwindled: float = 0.5  # of the earlier frequency; what remains of a fading word is not new
    too_alike: float = 0.9  # targets with words this like the target's are no sample of a language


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


def _without(target: Target, language: Language) -> Language:
    own = _context_counts(target).with_columns(-pl.col("count"))
    counts, totals = (
        pl.concat([language.counts, own]),
        pl.concat([language.totals, own.drop("word")]),
    )
    return language._replace(counts=counts, totals=totals)


def _likeness(target: Target, language: Language) -> float:
    """The Bhattacharyya coefficient of the target's words and the language's."""
    size, rows = len(target.vocabulary), _known(target, language.counts)
    theirs = np.bincount(rows["word"], rows["count"], size) / max(
        int(language.totals["count"].sum()), 1
    )
    own = normalised(np.bincount(target.words[target.words != EMPTY], minlength=size))
    return float(np.sqrt(own * theirs).sum())


def _known(target: Target, counts: pl.DataFrame) -> pl.DataFrame:
    """The rows of the target's vocabulary, with word ids."""
    word = pl.col("word").cast(pl.Enum(target.vocabulary), strict=False).to_physical()
    return counts.with_columns(word).drop_nulls()


def beyond_drift(
    target: Target, sense: int, onset: int, language: Language, rules: DriftRules
) -> float | None:
    """The probability that an onset is more than drift. None without a language to compare."""
    if language.from_contexts:
        language = _without(target, language)
        if _likeness(target, language) > rules.too_alike:
            return None
    before, own = target.years < onset, target.labels == sense
    old, new = (
        _Uses.of(target, uses & target.known, language, rules.near)
        for uses in (before, own & ~before)
    )
    if old is None or new is None:
        return None

    # How far the sense's words lie from the earlier ones, and how far the language moved that way.
    shift = normalised(new.counts) - normalised(old.counts)
    apart = shift @ np.log((normalised(new.counts) + 5e-4) / (normalised(old.counts) + 5e-4))
    moved = shift @ np.log(
        (new.expected / len(new.words) + 3e-5) / (old.expected / len(old.words) + 3e-5)
    )
    if moved < rules.drift:
        return 1.0
    years = language.totals["year"].to_numpy() < onset
    sizes = np.bincount(years, language.totals["count"], 2)
    growth = (~before).sum() * sizes[1] / max(before.sum() * sizes[0], 1)
    if growth < rules.dwindled:
        return 0.0
    sudden = own[before].mean() <= rules.most_before and own[~before].mean() >= rules.least_after
    if not sudden or before.sum() < rules.fewest_before or apart < moved + rules.beyond_drift:
        return 0.0

    size = len(target.vocabulary)
    documents = np.unique(target.documents[new.uses] * size + new.words) % size
    usual = np.maximum(new.expected, old.counts * new.size / old.size)
    anchors = (
        (new.counts >= np.maximum(rules.anchor_lift * usual, rules.anchor_uses))
        & (np.bincount(documents, minlength=size) >= rules.anchor_documents)
        & (np.array(target.vocabulary) != target.name.lower())
    )
    anchored = len(np.unique(new.uses[anchors[new.words]]))
    needed = np.interp(np.log(growth), np.log(rules.growths), rules.anchored)
    return float(1 - betainc(anchored + 1, new.size - anchored + 1, needed))


class _Uses(NamedTuple):
    """The near words of some uses, each counted once in a use."""

    size: int
    uses: np.ndarray  # [tokens]
    words: np.ndarray  # [tokens]
    counts: np.ndarray  # [vocabulary]
    expected: np.ndarray  # [vocabulary]

    @classmethod
    def of(
        cls, target: Target, chosen: np.ndarray, language: Language, reach: int
    ) -> "_Uses | None":
        window = target.words.shape[1] // 2
        near = np.sort(target.words[chosen][:, np.arange(2 * window) % window < reach], axis=1)
        near[:, 1:][near[:, 1:] == near[:, :-1]] = EMPTY
        rows, slots = np.nonzero(near != EMPTY)
        uses, words = np.flatnonzero(chosen)[rows], near[rows, slots]
        expected = _expected_counts(target, target.years[uses], language)
        counts = np.bincount(words, minlength=len(target.vocabulary))
        return None if expected is None else cls(len(near), uses, words, counts, expected)


def _expected_counts(target: Target, years: np.ndarray, language: Language) -> np.ndarray | None:
    """How often each word would be among tokens of these `years`, at the language's own rates."""
    width = max(target.periods.width, int(np.ptp(target.years)) // 20, 1)
    era = (pl.col("year") // width).alias("era")
    totals = language.totals.group_by(era).agg(total=pl.sum("count")).filter(pl.col("total") > 0)
    eras = pl.DataFrame({"year": years}).group_by(era).len("tokens").join(totals, on="era")
    if 2 * eras["tokens"].sum() <= len(years):
        return None
    rates = _known(target, language.counts).with_columns(era).join(eras, on="era")
    expected = (rates["count"] / rates["total"] * rates["tokens"]).to_numpy()
    found = np.bincount(rates["word"].to_numpy(), expected, len(target.vocabulary))
    return found * len(years) / int(eras["tokens"].sum())
