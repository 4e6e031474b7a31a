"""Dates that count from 1970, in seconds or in the finer units that pandas and JavaScript write."""

import polars as pl

_COUNT = r"^(-?\d{5,19}|0)(?:\.\d+)?$"
_DIGITS_OF_A_DATE = r"^(?:1[89]|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d(?:[0-2]\d(?:[0-5]\d){0,2})?$"
_FEWEST = 10**8  # A column of smaller numbers holds something else.
_FIRST, _LAST = -11_700_000_000, 4_100_000_000  # These seconds are about 1600 and 2100.


def ticks_per_second(dates: pl.Series) -> int | None:
    """The column's unit: the coarsest in which a typical value is a date. None for other dates."""
    written = dates.str.strip_chars().drop_nulls()
    counts = _counts(written.filter(~written.str.contains(_DIGITS_OF_A_DATE))).drop_nulls()
    if (
        counts.is_empty()
        or abs(typical := counts[counts.abs().arg_sort()[len(counts) // 2]]) < _FEWEST
    ):
        return None
    return next((10**n for n in (0, 3, 6) if _FIRST <= typical / 10**n <= _LAST), 10**9)


def as_days(dates: pl.Series, ticks: int | None) -> pl.Series:
    """Replace each count by its day, and leave other dates as they are."""
    if ticks is None:
        return dates
    seconds = pl.lit(_counts(dates.str.strip_chars())) // ticks
    day = pl.from_epoch(pl.when(seconds.is_between(3 * _FIRST, _LAST)).then(seconds)).dt.date()
    return pl.select(day.cast(pl.String).fill_null(pl.lit(dates))).to_series().alias(dates.name)


def _counts(written: pl.Series) -> pl.Series:
    return written.str.extract(_COUNT).cast(pl.Int64, strict=False)
