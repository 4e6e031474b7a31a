"""Faults that show only once all input is read: stray years, missing years and repeated ids."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import polars as pl

from dwsi_ppl.corpus.bad_rows import bad_rows
from dwsi_ppl.corpus.dates.years import stray_years
from dwsi_ppl.corpus.schema import BAD_ROWS

_KEY = pl.struct("target", "id")
_YEAR = pl.col("year")
_STRAY_CAUSE = pl.format(
    "the year {} is centuries from the others. If it is right, write AD after it", _YEAR
)


class Audit:
    """Keeps counts and hashes, so that the uses are read again only if some are faulty."""

    def __init__(self) -> None:
        self._rows_by_year: Counter[int] = Counter()
        self._first_rows: dict[int, tuple[str, int]] = {}
        self._keys: list[np.ndarray] = []
        self._dated: set[str] = set()
        self._undated: set[str] = set()

    def note_years(self, rows: pl.DataFrame) -> None:
        """Count each year's rows. A year whose `era` is named (199 AD, -400) is never stray."""
        years = rows.select("year", "era", "file", "line").drop_nulls().group_by("year", "era")
        for year, era, count, file, line in years.agg(pl.len(), pl.first("file", "line")).rows():
            self._rows_by_year[year] += count
            if not era:
                self._first_rows.setdefault(year, (file, line))

    def note_uses(self, uses: pl.DataFrame) -> None:
        self._keys.append(uses.select(_KEY.hash()).to_series().to_numpy())
        for target, undated in uses.select("target", _YEAR.is_null()).unique().rows():
            (self._undated if undated else self._dated).add(target)

    def stray_years(self) -> list[int]:
        return [year for year in stray_years(self._rows_by_year) if year in self._first_rows]

    def strays(self) -> pl.DataFrame:
        """The first row of each stray year, as a bad row. It may be a document without a use."""
        firsts = [(year, *self._first_rows[year], "") for year in self.stray_years()]
        return bad_rows(
            pl.DataFrame(firsts, ["year", "file", "line", "text"], orient="row"), _STRAY_CAUSE
        )

    def faults(self, parts: Iterable[pl.DataFrame]) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The bad rows, and the `target` and `row` of the uses that go with them."""
        keys = np.concatenate([np.empty(0, np.uint64), *self._keys])
        self._keys.clear()
        keys.sort()
        repeated = pl.Series(keys[1:][keys[1:] == keys[:-1]]).unique()
        stray, mixed = self.stray_years(), list(self._dated & self._undated)
        if not (len(repeated) or stray or mixed):
            return BAD_ROWS.to_frame(), pl.DataFrame(schema={"target": pl.String, "row": pl.Int64})

        is_undated = _YEAR.is_null() & pl.col("target").is_in(mixed)
        is_suspect = _YEAR.is_in(stray) | is_undated | _KEY.hash().is_in(repeated.implode())
        first = pl.format("{}, line {}", "file", "line").first().over(_KEY)
        cause = (
            pl.when(_YEAR.is_in(stray))
            .then(_STRAY_CAUSE)
            .when(is_undated)
            .then(pl.format("no year, though other uses of '{}' have one", "target"))
            .when(~_KEY.is_first_distinct())
            .then(pl.format("duplicate id '{}' for '{}', first in {}", "id", "target", first))
        )
        suspects = pl.concat((part.filter(is_suspect) for part in parts), how="diagonal")
        faulty = suspects.with_columns(cause=cause).drop_nulls("cause")
        rows = pl.concat([bad_rows(faulty, pl.col("cause")), self.strays()])
        return rows.unique(["file", "line"], keep="first"), faulty.select("target", "row")
