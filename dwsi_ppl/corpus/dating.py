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
_REMEMBERED = 10_000  # dates, since most batches bring no new one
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
        self._known = pl.DataFrame(schema={"written": pl.String})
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
        written = batch.select(written="year")
        met = pl.concat([written.unique(), self._known.select("written").head(_REMEMBERED)])
        is_known = met["written"].is_in(self._known["written"].implode(), nulls_equal=True)
        if self._known.is_empty() or not is_known.all():
            self._known = self._years(met.unique(maintain_order=True))
        rows = written.join(self._known, "written", "left", nulls_equal=True, maintain_order="left")
        plain = batch.with_columns(year=rows["plain"], date=dates.from_unix_time(batch["date"]))
        return rows.select("year", "cause", "era", date=self._days.of(plain, rows["year"]))

    def _years(self, distinct: pl.DataFrame) -> pl.DataFrame:
        """For each `written` date also a `plain` one, which is no period's name or Unix time."""
        written = pl.col("written").str.strip_chars()
        is_period = written.str.to_lowercase().is_in(list(self._periods))
        doubtful = r"^'?\d\d$" if self._doubts_two_digits else r"^'?0\d$"
        is_short = written.str.contains(doubtful) & ~is_period & (not self._rule.as_written)
        named = written.str.to_lowercase().replace_strict(self._periods, default=written)
        plain = dates.from_unix_time(distinct.select(plain=named).to_series())
        return distinct.with_columns(
            plain, *dates.parse_years(plain, self._day_numbers)
        ).with_columns(
            cause=pl.when(is_short).then(pl.format(_TWO_DIGITS, written)).otherwise("cause"),
            era=pl.col("era") | is_period | self._rule.as_written,
        )


def _named_periods(written: pl.Series) -> dict[str, str]:
    """Names whose order anyone would know."""
    if (numbers := written.str.extract(_NUMBERED)).count() == len(written):
        return dict(zip(written, numbers.cast(int).cast(str), strict=True))
    order = next((own.split() for own in _ORDERS if {*written} <= {*own.split()}), [])
    return {name: str(number) for number, name in enumerate(order, 1)}
