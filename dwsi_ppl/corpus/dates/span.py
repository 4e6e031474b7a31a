"""The stretch of time that an input covers."""

import polars as pl

from dwsi_ppl.features.time_units import Unit

_ENOUGH_PERIODS = 8


class TimeSpan:
    def __init__(self) -> None:
        self._dates = pl.DataFrame(schema={"year": pl.Int32, "date": pl.String})

    def add(self, rows: pl.DataFrame) -> None:
        dates = rows.select("year", "date").drop_nulls("year").unique()
        self._dates = pl.concat([self._dates, dates]).unique()

    @property
    def described(self) -> str | None:
        if self._dates.is_empty():
            return None
        ends = self._dates.sort("year", "date")[[0, -1]].rows()
        return " to ".join(dict.fromkeys(date or Unit.YEAR.label(year) for year, date in ends))

    @property
    def fitting_unit(self) -> Unit:
        """Years, unless there are only one or two, and every date allows a finer unit."""
        if self._dates["year"].n_unique() > 2:
            return Unit.YEAR
        finest, most = Unit.YEAR, 2
        for unit in Unit.MONTH, Unit.WEEK, Unit.QUARTER:
            times = unit.of(self._dates)
            if most < min(times.n_unique(), _ENOUGH_PERIODS) and not times.has_nulls():
                finest, most = unit, times.n_unique()
        return finest
