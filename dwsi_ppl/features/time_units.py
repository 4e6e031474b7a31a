"""Time as whole numbers: of years, or of quarters, months or weeks."""

from collections.abc import Sequence
from datetime import date
from enum import StrEnum

import numpy as np
import polars as pl

from dwsi_ppl.errors import InputError

_MONDAY = np.datetime64("1970-01-05")
MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # noqa: SIM905
Times = np.ndarray | Sequence[int] | int


class Unit(StrEnum):
    """What a time counts: years, quarters or months from the year 0, or weeks from 1970."""

    YEAR = "year"
    QUARTER = "quarter"
    MONTH = "month"
    WEEK = "week"

    @classmethod
    def of_period(cls, period: int | str | None) -> "Unit":
        return cls(period) if isinstance(period, str) else cls.YEAR

    def of(self, table: pl.DataFrame) -> pl.Series:
        """Each row's time, from its `year` or its `date` (2020-07-15, 2020-07 or 2020-Q3).

        It is null if the row is undated, or if its date is too coarse.
        """
        if self is Unit.YEAR:
            return table["year"].alias("time")
        undated = pl.repeat(None, len(table), dtype=pl.String, eager=True)
        written = table.get_column("date", default=undated)
        pattern = {Unit.QUARTER: "", Unit.MONTH: r"-\d", Unit.WEEK: r"-\d\d-"}[self]
        return self.of_days(first_days(written).set(~written.str.contains(pattern), None))

    def of_days(self, days: pl.Series) -> pl.Series:
        if self is Unit.WEEK:
            return ((days.cast(pl.Int32) - int(_MONDAY.astype(int))) // 7).alias("time")
        months = 12 * days.dt.year() + days.dt.month() - 1
        return (months // self._months).cast(pl.Int32).alias("time")

    def within(self, time: float | str) -> tuple[int, int]:
        """The first and last time of a year, or of a month or a day such as "2020-07-15"."""
        try:
            is_date = "-" in str(time)[1:]
            whole = np.datetime64(str(time if is_date else int(np.clip(float(time), -9999, 9999))))
        except ValueError:
            raise InputError(f"a time is a year, or a date like 2020-07, not {time!r}") from None
        days = np.array([whole, whole + 1]).astype("datetime64[D]") - np.arange(2)
        first, last = self.of_days(pl.Series(days))
        return first, last

    def days(self, times: Times) -> np.ndarray:
        """The first day of each time."""
        numbers = np.asarray(times, np.int64)
        if self is Unit.WEEK:
            return _MONDAY + 7 * numbers
        return (np.datetime64("0000-01") + self._months * numbers).astype("datetime64[D]")

    def years(self, times: Times) -> np.ndarray:
        return self.days(times).astype("datetime64[Y]").astype(np.int64) + 1970

    def in_years(self, times: np.ndarray) -> np.ndarray:
        """Times as years with fractions: July 2020 is about 2020.5."""
        if self is Unit.YEAR:
            return times
        days = self.days(times)
        day_of_year = (days - days.astype("datetime64[Y]")).astype(int)
        return (self.years(times) + day_of_year / 366).round(3)

    def label(self, time: int) -> str:
        if self is Unit.YEAR:
            return f"{-time} BC" if time < 0 else str(time)
        day: date = self.days(time).item()
        if self is Unit.QUARTER:
            return f"Q{time % 4 + 1} {day.year}"
        return f"{day.day} " * (self is Unit.WEEK) + f"{MONTHS[day.month - 1]} {day.year}"

    @property
    def length(self) -> float:
        """In years."""
        return 7 / 365.2425 if self is Unit.WEEK else self._months / 12

    @property
    def _months(self) -> int:
        return {Unit.YEAR: 12, Unit.QUARTER: 3, Unit.MONTH: 1}[self]


def first_days(dates: pl.Series) -> pl.Series:
    quarters = {"Q1": "01", "Q2": "04", "Q3": "07", "Q4": "10"}
    return (dates.str.replace_many(quarters) + "-01").str.head(10).str.to_date("%F", strict=False)
