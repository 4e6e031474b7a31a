"""Reading the dates of one file. Its first batch shows how they are written."""

import re
from typing import NamedTuple

import polars as pl

from dwsi_ppl.corpus.account import Account
from dwsi_ppl.corpus.dates import unix_time, years
from dwsi_ppl.corpus.dates.days import DayReader
from dwsi_ppl.corpus.dates.scripts import MAY_BE_HIJRI, in_western_form
from dwsi_ppl.errors import InputError

_ORDERS = (
    "old new",
    "older newer",
    "early late",
    "earlier later",
    "before after",
    "pre post",
    "first second third",
    "early middle late",
    "old middle new",
    "old middle modern",
)
_NUMBERED = r"(?i)^(?:c|t|p|corpus|period|epoch|era|time)[ _-]?(\d\d?)$"
_TWO_DIGITS = (
    "the date '{}' has a two-digit year: write all four digits, or add --dates years if it is "
    "that year"
)


class DateRule(NamedTuple):
    """What `--dates` says."""

    undated: bool = False
    as_written: bool = False  # Even a year of two digits is taken as it stands.
    periods: tuple[tuple[str, str], ...] = ()  # each name, in lower case, and its year

    @classmethod
    def of(cls, given: str | None) -> "DateRule":
        if given is None or given in ("none", "years"):
            return cls(given == "none", given == "years")
        pairs = [item.rpartition("=") for item in str(given).split(",")]
        periods = [
            (name, year) if sign else (year, str(number))
            for number, (name, sign, year) in enumerate(pairs, 1)
        ]
        is_valid = all(name.strip() and re.fullmatch(r" *-?\d{1,4} *", y) for name, y in periods)
        if not is_valid or len({sign for _, sign, _ in pairs}) > 1 or not periods[1:]:
            raise InputError(
                "--dates takes none, years, or the names of periods in order, such as "
                f"old,new or old=1800,new=1950. Not {given!r}"
            )
        return cls(periods=tuple((name.strip().lower(), year.strip()) for name, year in periods))


class DateReader:
    def __init__(self, first: pl.DataFrame, rule: DateRule, account: Account) -> None:
        written = first["year"].str.strip_chars().str.to_lowercase().unique().drop_nulls()
        written = written.filter(~written.str.contains(years.NO_DATE))
        self._day_numbers = years.are_day_numbers(first["year"])
        self._days = DayReader(self._day_numbers or years.are_day_numbers(first["date"]))
        self._periods = dict(rule.periods) or _named_periods(written)
        self._as_written = rule.as_written
        # Two digits are an ancient year only beside longer years, and never with a leading zero.
        self._too_short = r"^'?\d\d$" if written.str.contains(r"^'?\d\d$").all() else r"^'?0\d$"
        if named := sorted((int(self._periods[n]), n) for n in written if n in self._periods):
            listed = ", ".join(f"'{name}' is {year}" for year, name in named)
            account.remarks.append(f"Periods stand for years: {listed}. --dates sets others.")
        if self._day_numbers:
            account.remarks.append("The dates are read as a spreadsheet's day numbers.")
        if written.str.contains(MAY_BE_HIJRI).any():
            account.remarks.append("Years before 1500 count from the Hijra, unless they have a م.")
        self._ticks = {name: unix_time.ticks_per_second(first[name]) for name in ("year", "date")}
        if self._ticks["year"]:
            account.remarks.append("The dates are read as Unix time.")

    def of(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Each row's `year`, `date` and `era`, or the `cause` that they cannot be read."""
        written = batch.select(written="year")
        parsed = self._years(written.unique())
        rows = written.join(parsed, "written", "left", nulls_equal=True, maintain_order="left")
        plain = batch.with_columns(year=rows["plain"], date=self._plain(batch["date"], "date"))
        return rows.select("year", "cause", "era", date=self._days.of(plain, rows["year"]))

    def _plain(self, dates: pl.Series, column: str) -> pl.Series:
        return in_western_form(unix_time.as_days(dates, self._ticks[column]))

    def _years(self, distinct: pl.DataFrame) -> pl.DataFrame:
        """Parse each `written` date. Its `plain` form is a Western date or year."""
        written = pl.col("written").str.strip_chars()
        is_period = written.str.to_lowercase().is_in(list(self._periods))
        is_short = written.str.contains(self._too_short) & ~is_period & (not self._as_written)
        named = written.str.to_lowercase().replace_strict(self._periods, default=written)
        plain = self._plain(distinct.select(plain=named).to_series(), "year")
        return distinct.with_columns(
            plain, *years.parse_years(plain, self._day_numbers)
        ).with_columns(
            cause=pl.when(is_short).then(pl.format(_TWO_DIGITS, written)).otherwise("cause"),
            era=pl.col("era") | is_period | self._as_written,
        )


def _named_periods(written: pl.Series) -> dict[str, str]:
    """Number the periods, if their names have an order that anyone would know."""
    if (numbers := written.str.extract(_NUMBERED)).count() == len(written):
        return dict(zip(written, numbers.cast(int).cast(str), strict=True))
    order = next((names for names in map(str.split, _ORDERS) if {*written} <= {*names}), [])
    return {name: str(number) for number, name in enumerate(order, 1)}
