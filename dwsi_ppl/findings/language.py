"""The language around a target, by which a new sense is told from a new era."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.arrays import normalised
from dwsi_ppl.features.vocabulary import EMPTY
from dwsi_ppl.findings.target import Target

_STAND_IN_USES = 2000  # of each target
_TOO_ALIKE = 0.9  # targets with words this like the target's are no sample of a language


class Language(NamedTuple):
    """Word counts by year: of whole documents, or else of all targets' contexts."""

    counts: pl.DataFrame  # word, year, count
    totals: pl.DataFrame  # year, count
    from_contexts: bool

    @classmethod
    def of(cls, counts: pl.DataFrame, from_contexts: bool = False) -> "Language":
        counts = counts.drop_nulls("year").select("word", pl.col("year", "count").cast(pl.Int64))
        return cls(counts, counts.group_by("year").agg(pl.sum("count")), from_contexts)

    def beside(self, target: Target) -> "Language | None":
        """Without the target's own part in it. None if that leaves nothing to compare with."""
        if not self.from_contexts:
            return self
        own = _context_counts(target).with_columns(-pl.col("count"))
        totals = pl.concat([self.totals, own.drop("word")])
        others = self._replace(counts=pl.concat([self.counts, own]), totals=totals)
        return others if totals["count"].sum() and others._likeness(target) <= _TOO_ALIKE else None

    def sizes(self, years: np.ndarray) -> np.ndarray | None:
        """How much text there is in each of these sorted years, with those until the next."""
        if self.from_contexts:
            return None
        known = self.totals.filter(pl.col("year") >= years[0])
        rows = np.searchsorted(years, known["year"], side="right") - 1
        return np.bincount(rows, known["count"], len(years))

    def rates(self, target: Target, years: np.ndarray) -> np.ndarray | None:
        """[vocabulary]: each word's part of a text that is drawn from these `years`."""
        width = max(target.periods.width, int(np.ptp(target.years)) // 20, 1)
        era = (pl.col("year") // width).alias("era")
        totals = self.totals.group_by(era).agg(total=pl.sum("count")).filter(pl.col("total") > 0)
        eras = pl.DataFrame({"year": years}).group_by(era).len("uses").join(totals, on="era")
        if 2 * eras["uses"].sum() <= len(years):
            return None
        rows = self._of_vocabulary(target).with_columns(era).join(eras, on="era")
        parts = (rows["count"] / rows["total"] * rows["uses"] / eras["uses"].sum()).to_numpy()
        return np.bincount(rows["word"].to_numpy(), parts, len(target.vocabulary))

    def _likeness(self, target: Target) -> float:
        """The Bhattacharyya coefficient of the target's words and the language's."""
        size, rows = len(target.vocabulary), self._of_vocabulary(target)
        theirs = np.bincount(rows["word"], rows["count"], size) / int(self.totals["count"].sum())
        own = normalised(np.bincount(target.words[target.words != EMPTY], minlength=size))
        return float(np.sqrt(own * theirs).sum())

    def _of_vocabulary(self, target: Target) -> pl.DataFrame:
        """The rows of the target's vocabulary, with word ids."""
        word = pl.col("word").cast(pl.Enum(target.vocabulary), strict=False).to_physical()
        return self.counts.with_columns(word).drop_nulls()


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
