"""Findings count time in the run's unit. Tables show years, and for finer units dates too."""

import polars as pl

from dwsi_ppl.features.time_units import Unit

_DATES = {
    "year": "date",
    "onset_year": "onset_date",
    "onset_low": "onset_low_date",
    "onset_high": "onset_high_date",
    "first_use": "first_use_date",
    "last_use": "last_use_date",
    "loss_year": "loss_date",
    "loss_low": "loss_low_date",
    "loss_high": "loss_high_date",
    "late_year": "late_date",
}


def shown(table: pl.DataFrame, unit: Unit) -> pl.DataFrame:
    """A date is the first day of its period, but the last where it ends an interval."""
    if unit is Unit.YEAR:
        return table
    for year in filter(table.columns.__contains__, _DATES):
        times, ends = table[year], int(year.endswith("_high"))
        known = pl.Series(unit.days(times.fill_null(0).to_numpy() + ends) - ends)
        days = pl.when(times.is_not_null()).then(known)
        table = table.with_columns(
            days.dt.year().cast(pl.Int64).alias(year), days.alias(_DATES[year])
        )
    return table


def counted(table: pl.DataFrame, unit: Unit) -> pl.DataFrame:
    """The reverse of `shown`."""
    dated = {year: date for year, date in _DATES.items() if date in table}
    return table.with_columns(unit.of_days(table[date]).alias(year) for year, date in dated.items())
