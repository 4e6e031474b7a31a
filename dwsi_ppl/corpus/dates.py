"""From dates as people write them to years."""

from datetime import date

import polars as pl

LAST_YEAR = 2200
_ERA = r"(?i)^(?:AD ?\d+|\d+ ?(?:A\.?D|C\.?E|B\.?C)\.?(?:E\.?)?)$"
_NO_DATE = r"(?i)^(?:|na|n/a|#n/a|nan|nat|null|none|n\.d\.|unknown|undated|-|\?)$"
CLOCK = r"[T ]\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[+-]\d\d:?\d\d)?"
_FOUR_DIGITS = r"(?:^|\D)(\d{4})(?:\D|$)"
DAY_ZERO = date(1899, 12, 30)  # from which spreadsheets count days
_DAY_NUMBER = r"^([1-7]\d{4})(?:[.,]\d+)?$"


def parse_years(dates: pl.Series, day_numbers: bool = False) -> pl.DataFrame:
    """Per date: its `year`, the `cause` if it cannot be read, and whether it names its `era`."""
    written = pl.col("date").str.normalize("NFKC").str.strip_chars().str.strip_prefix("'")
    written = written.str.replace("^[−–]", "-")
    year = _day_number_year(written) if day_numbers else _year(written)
    cause = (
        pl.when(year.is_between(-9999, LAST_YEAR) | written.str.contains(_NO_DATE))
        .then(None)
        .when(written.str.contains(r"^\d\d?[-/. ]\w+[-/. ]\d\d(?:\D|$)|^\p{L}+[-/ ]'?\d\d$"))
        .then(pl.format("the date '{}' has a two-digit year: write all four digits", written))
        .when(written.str.contains(r"^-?\d+(?:\.0+)?$"))
        .then(pl.format("the year {} looks mistyped", written))
        .otherwise(pl.format("cannot tell the year of '{}'", written.str.head(40)))
    )
    frame = dates.to_frame("date")
    known = frame.unique().with_columns(
        year=year.cast(pl.Int32), cause=cause, era=written.str.contains(_ERA) | (year < 0)
    )
    return frame.join(known, "date", "left", maintain_order="left").drop("date")


def _year(written: pl.Expr) -> pl.Expr:
    def number(pattern: str, text: pl.Expr = written) -> pl.Expr:
        return text.str.extract(pattern).cast(pl.Int32, strict=False)

    ungrouped = written.str.replace(r"^([12])[,' ’](\d{3}(?:[.,]0+)?)$", "${1}${2}")
    return pl.coalesce(
        number(r"^([+-]?\d{1,4})(?:[.,]0{1,2}|'?s)?$", ungrouped),
        number(r"^(\d{4})[.,]\d+$"),
        written.str.extract(r"(?i)^(\d\.\d{3,}E\+?0?3)$").cast(pl.Float64, strict=False).floor(),
        -number(r"(?i)^(\d{1,4}) ?B\.?C\.?(?:E\.?)?$"),
        pl.when(written.str.contains(_ERA)).then(number(r"^\D*(\d{1,4})(?:\D|$)")),
        number(r"^(-\d{3,4})-\d\d-\d\d"),
        number(r"^([12]\d{3})(?:0[1-9]|1[0-2])(?:[0-3]\d(?:T?\d{6}Z?)?)?$"),
        # Any other date gives its first year, wherever the day and the month stand.
        pl.when(~written.str.contains(r"(?i)\bB\.?C|^-|^\d[.,]\d+(?:E.*)?$")).then(
            number(_FOUR_DIGITS, written.str.replace(CLOCK, " "))
        ),
    )


def _day_number_year(written: pl.Expr) -> pl.Expr:
    days = written.str.extract(r"^(\d{1,5})(?:[.,]\d+)?$").cast(pl.Int32, strict=False)
    return (
        pl.when(days > LAST_YEAR)
        .then((pl.lit(DAY_ZERO) + pl.duration(days=days)).dt.year())
        .otherwise(_year(written))
    )


def are_day_numbers(dates: pl.Series) -> bool:
    """Whether a column holds a spreadsheet's day numbers, and not just a slip such as 19999."""
    distinct = dates.drop_nulls().unique()
    return distinct.str.contains(_DAY_NUMBER).sum() > max(1, len(distinct) / 2)


def stray_years(rows: dict[int, int]) -> list[int]:
    """Of years and their numbers of rows, the rare ones that lie many centuries from the rest."""
    years = pl.Series(sorted(rows), dtype=pl.Int64)
    running = pl.Series([rows[year] for year in years], dtype=pl.Int64).cum_sum()
    total = sum(rows.values())
    if total < 3:
        return []
    rare = max(1, total // 50)
    first, last = (years[running.search_sorted(n, "right")] for n in (rare, total - rare - 1))
    # Ancient texts are few and far between, so there only a wider gap is suspect.
    gap = max(500 if first >= 1000 else 1500, 2 * (last - first))
    return [year for year in years if not first - gap <= year <= last + gap]
