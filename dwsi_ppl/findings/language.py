"""The language around a target, by which a new sense is told from a new era."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from dwsi_ppl.arrays import EMPTY, normalised
from dwsi_ppl.findings.target import Target

_STAND_IN_USES = 2000  # So many uses of each target stand in for documents.
_TOO_ALIKE = (
    0.9  # Other targets whose words are this like the target's are no sample of a language.
)


class Language(NamedTuple):
    """Word counts by time: of whole documents, or else of all targets' contexts."""

    words: pl.Series  # sorted
    times: np.ndarray  # sorted
    counts: csr_array  # [words, times]
    totals: np.ndarray  # [times]
    from_contexts: bool
    genre_sizes: pl.DataFrame | None = None  # the `tokens` of each `genre` and `time`
    near_words: pl.DataFrame | None = None  # the neighbours of targets' possible spellings

    @classmethod
    def of(cls, counts: pl.DataFrame, from_contexts: bool = False) -> "Language":
        """From columns `word`, `time` and `count`. Repeated rows add up."""
        counts = counts.drop_nulls("time")
        words = counts["word"].unique().sort()
        times, columns = np.unique(counts["time"].cast(pl.Int64), return_inverse=True)
        rows = counts["word"].cast(pl.Enum(words)).to_physical().to_numpy()
        numbers = counts["count"].cast(pl.Int64).to_numpy()
        table = csr_array((numbers, (rows, columns)), (len(words), len(times)))
        return cls(words, times, table, table.sum(0), from_contexts)

    def mirrored(self) -> "Language":
        """With every time negated."""
        order = np.arange(len(self.times))[::-1]
        sizes = self.genre_sizes
        return self._replace(
            times=-self.times[order],
            counts=self.counts[:, order],
            totals=self.totals[order],
            genre_sizes=None if sizes is None else sizes.with_columns(-pl.col("time")),
        )

    def beside(self, target: Target) -> "Language | None":
        """With the target's vocabulary, in its order, and without the target's own contexts.

        None if that leaves nothing to compare with.
        """
        if not len(self.words):
            return None
        words = pl.Series(target.vocabulary)
        rows = self.words.search_sorted(words).to_numpy().clip(max=len(self.words) - 1)
        known = np.flatnonzero(self.words.gather(rows) == words)
        chosen = csr_array(
            (np.ones(len(known)), (known, rows[known])), (len(words), len(self.words))
        )
        others = self._replace(words=words, counts=chosen @ self.counts)
        if not self.from_contexts:
            return others
        ids, times = _context_tokens(target.whole)
        of_target = csr_array(
            (np.ones(len(ids)), (ids, self.times.searchsorted(times))), others.counts.shape
        )
        others = others._replace(
            counts=others.counts - of_target, totals=self.totals - of_target.sum(0)
        )
        return others if others.totals.any() and others._likeness(target) <= _TOO_ALIKE else None

    def sizes(self, times: np.ndarray) -> np.ndarray | None:
        """How much text there is in each of these sorted times, with those until the next."""
        if self.from_contexts:
            return None
        known = self.times >= times[0]
        rows = np.searchsorted(times, self.times[known], side="right") - 1
        return np.bincount(rows, self.totals[known], len(times))

    def rates(self, target: Target, times: np.ndarray) -> np.ndarray | None:
        """[words]: each one's part of a text that is drawn from these `times`."""
        width = max(target.periods.width, int(np.ptp(target.times)) // 20, 1)
        eras, era = np.unique(np.append(self.times, times) // width, return_inverse=True)
        of_text, of_uses = np.split(era, [len(self.times)])
        totals = np.bincount(of_text, self.totals, len(eras))
        uses = np.bincount(of_uses, minlength=len(eras)) * (totals > 0)
        if 2 * uses.sum() <= len(times):
            return None
        return self.counts @ (uses / uses.sum() / totals.clip(1))[of_text]

    def _likeness(self, target: Target) -> float:
        """The Bhattacharyya coefficient of the target's words and the language's."""
        rates = self.counts.sum(1) / self.totals.sum()
        return float(np.sqrt(normalised(target.word_counts) * rates).sum())


def context_counts(target: Target) -> pl.DataFrame:
    """A target's part in the language that stands in where there are no documents."""
    ids, times = _context_tokens(target)
    counts = pl.DataFrame({"word": ids, "time": times}).group_by("word", "time").len("count")
    return counts.with_columns(
        word=pl.Series(target.vocabulary, dtype=pl.String).gather(counts["word"])
    )


def _context_tokens(target: Target) -> tuple[np.ndarray, np.ndarray]:
    """The id and time of each word in a sample of the uses."""
    sample = slice(None, None, max(-(-len(target.words) // _STAND_IN_USES), 1))
    words, times = target.words[sample], target.times[sample]
    uses, slots = np.nonzero((words != EMPTY) & target.dated & bool(target.fitted))
    return words[uses, slots], times[uses]
