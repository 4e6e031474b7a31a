"""Reading the dates of one file, in the way that its first rows show."""

import re
from typing import NamedTuple

import polars as pl

from dwsi_ppl.corpus import dates
from dwsi_ppl.corpus.account import Account
from dwsi_ppl.corpus.days import Days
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


class Rule(NamedTuple):
    """What `--dates` says."""

    undated: bool = False
    as_written: bool = False
    periods: tuple[tuple[str, str], ...] = ()  # each name, in lower case, and its year

    @classmethod
    def of(cls, given: str | None) -> "Rule":
        if given is None or given in ("none", "years"):
            return cls(given == "none", given == "years")
        pairs = [item.rpartition("=") for item in str(given).split(",")]
        periods = [
            (name, year) if sign else (year, str(number))
            for number, (name, sign, year) in enumerate(pairs, 1)
        ]
        is_sound = all(name.strip() and re.fullmatch(r" *-?\d{1,4} *", y) for name, y in periods)
        if not is_sound or len({sign for _, sign, _ in pairs}) > 1 or not periods[1:]:
            raise InputError(
                "--dates takes none, years, or the names of periods in order, such as "
                f"old,new or old=1800,new=1950. Not {given!r}"
            )
        return cls(periods=tuple((name.strip().lower(), year.strip()) for name, year in periods))


class Dating:
    def __init__(self, first: pl.DataFrame, rule: Rule, account: Account) -> None:
        written = first["year"].str.strip_chars().str.to_lowercase().unique().drop_nulls()
        written = written.filter(~written.str.contains(dates.NO_DATE))
        self._day_numbers = dates.are_day_numbers(first["year"])
        self._days = Days(self._day_numbers or dates.are_day_numbers(first["date"]))
        self._periods = dict(rule.periods) or _named_periods(written)
        self._rule, is_short = rule, written.str.contains(r"^'?\d\d$")
        self._doubts_two_digits = is_short.all() and not rule.as_written
        if named := sorted((int(self._periods[n]), n) for n in written if n in self._periods):
            listed = ", ".join(f"'{name}' is {year}" for year, name in named)
            account.remarks[f"Periods stand for years: {listed}. --dates sets others."] = None
        if self._day_numbers:
            account.remarks["The dates are read as a spreadsheet's day numbers."] = None
        if written.str.contains(dates.UNIX_TIME).any():
            account.remarks["The dates are read as Unix time."] = None

    def of(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Each row's `year`, `date` and `era`, or the `cause` that they cannot be read."""
        written = pl.col("year").str.strip_chars()
        is_period = written.str.to_lowercase().is_in(list(self._periods))
        doubtful = r"^'?\d\d$" if self._doubts_two_digits else r"^'?0\d$"
        is_short = written.str.contains(doubtful) & ~is_period & (not self._rule.as_written)
        short = batch.select(pl.when(is_short).then(pl.format(_TWO_DIGITS, written))).to_series()
        year = written.str.to_lowercase().replace_strict(self._periods, default=written)
        rows = batch.with_columns(year=year, is_period=is_period)
        rows = rows.with_columns(dates.from_unix_time(rows[name]) for name in ("year", "date"))
        parsed = dates.parse_years(rows["year"], self._day_numbers)
        return parsed.with_columns(
            date=self._days.of(rows, parsed["year"]),
            cause=pl.coalesce(pl.lit(short), "cause"),
            era=pl.col("era") | pl.lit(rows["is_period"]) | self._rule.as_written,
        )


def _named_periods(written: pl.Series) -> dict[str, str]:
    """Names whose order anyone would know."""
    if (numbers := written.str.extract(_NUMBERED)).count() == len(written):
        return dict(zip(written, numbers.cast(int).cast(str), strict=True))
    order = next((own.split() for own in _ORDERS if {*written} <= {*own.split()}), [])
    return {name: str(number) for number, name in enumerate(order, 1)}
