"""What a date says beyond its year, as 2020-07-15, 2020-07 or 2020-Q3."""

import polars as pl

from dwsi_ppl.corpus.columns import CARRIED, plain
from dwsi_ppl.corpus.dates.years import CLOCK, DAY_ZERO
from dwsi_ppl.features.time_units import MONTHS, Unit, first_days

_MONTHS = [name.lower() for name in MONTHS]
_ENDINGS = "(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?"
_EITHER_WAY = r"^(?<a>\d\d?)[-/ ](?<b>\d\d?)[-/ ](?<y>\d{4})(?:\D|$)"
_NUMERIC = (
    r"^(?<y>\d{4})[-/. ] ?(?<m>\d\d?)[-/. ] ?(?<d>\d\d?)(?:\D|$)",
    r"^(?<y>\d{4})(?<m>\d\d)(?<d>\d\d)?(?:t?\d{6})?z?$",
    r"^(?<d>\d\d?)\. ?(?<m>\d\d?)\. ?(?<y>\d{4})(?:\D|$)",
    r"^(?<y>\d{4})[-/m ](?<m>\d\d?)(?<d>)$",
    r"^(?<m>\d\d?)[-/.](?<y>\d{4})(?<d>)$",
)
_WRITTEN = pl.col("written")


class DayReader:
    """Reads the dates of one file, and remembers whether its days come before its months."""

    def __init__(self, day_numbers: bool) -> None:
        self._day_numbers = day_numbers
        self._orders: set[str] = set()

    def of(self, batch: pl.DataFrame, years: pl.Series) -> pl.Series:
        """Each row's date, from its `year`, its `date`, or else its month and day columns."""
        found = pl.Series("date", [None] * len(batch), pl.String)
        for written in (batch["year"], batch["date"], *_from_parts(batch, years)):
            if written.str.len_bytes().gt(4).any():
                dates = self._parsed(written)
                found = found.fill_null(dates.set(first_days(dates).dt.year() != years, None))
        return found

    def _parsed(self, written: pl.Series) -> pl.Series:
        text = written.str.replace(CLOCK, " ").str.strip_chars("' ").str.to_lowercase()
        distinct = text.unique().to_frame("written")
        pairs = _WRITTEN.str.extract_groups(_EITHER_WAY).struct
        for order, part in ("day first", "a"), ("month first", "b"):
            if distinct.select((pairs[part].cast(pl.Int32, strict=False) > 12).any()).item():
                self._orders.add(order)
        day, month = ("a", "b") if "day first" in self._orders else ("b", "a")
        is_settled = (pairs["a"] == pairs["b"]) | (len(self._orders) == 1)
        numeric = [_WRITTEN.str.extract_groups(pattern).struct for pattern in _NUMERIC]
        year = _WRITTEN.str.extract(r"(?:^|\D)(\d{4})(?:\D|$)")
        days = _WRITTEN.str.extract(r"^(\d{5})(?:[.,]\d+)?$").cast(pl.Int32, strict=False)
        date = pl.coalesce(
            pl.when(self._day_numbers).then(pl.lit(DAY_ZERO) + pl.duration(days=days)).cast(str),
            *(_iso_date(parts["y"], parts["m"], parts["d"]) for parts in numeric),
            pl.when(is_settled).then(_iso_date(pairs["y"], pairs[month], pairs[day])),
            _iso_date(year, _month(_WRITTEN), _WRITTEN.str.extract(r"\b(\d\d?)(?:[a-z]{2})?\b")),
            year + "-Q" + _WRITTEN.str.extract(r"(?:^|[^a-z])q([1-4])\b"),
        )
        dates = distinct.select(date).to_series()
        dates = dates.set(first_days(dates).is_null(), None)
        return text.replace_strict(distinct["written"], dates, return_dtype=pl.String)


def too_coarse(unit: Unit) -> pl.Expr:
    """The cause to give for a row whose date is too coarse for periods of this `unit`."""
    written = pl.col("year")
    part = "day" if unit is Unit.WEEK else "month"
    either_way = "'{}' could have its day or its month first: write dates as 2020-07-15"
    return (
        pl.when(pl.any_horizontal(pl.col("year", "date").str.contains(_EITHER_WAY)))
        .then(pl.format(either_way, pl.coalesce("date", written)))
        .otherwise(
            pl.format(f"no {part} in the date '{{}}', and --period {unit} needs it", written)
        )
    )


def _iso_date(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    return (
        year + "-" + month.str.zfill(2) + ("-" + day.replace("", None).str.zfill(2)).fill_null("")
    )


def _month(text: pl.Expr) -> pl.Expr:
    name = text.str.extract(rf"\b({'|'.join(_MONTHS)}){_ENDINGS}\b")
    return name.replace_strict(_MONTHS, [str(n) for n in range(1, 13)], default=None)


def _from_parts(batch: pl.DataFrame, years: pl.Series) -> list[pl.Series]:
    columns = {plain(name): pl.col(name) for name in batch.columns if name.startswith(CARRIED)}
    if "month" not in columns:
        return []
    month = columns["month"].str.strip_chars().str.to_lowercase()
    day = columns.get("day", pl.lit("")).str.strip_chars()
    date = _iso_date(pl.lit(years).cast(str), _month(month).fill_null(month), day)
    return batch.select(date).get_columns()
