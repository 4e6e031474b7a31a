"""From dates as people write them to years."""

from datetime import date

import polars as pl

LAST_YEAR = 2200
_ERA = r"(?i)^(?:AD ?\d+|\d+ ?(?:A\.?D|C\.?E|B\.?C)\.?(?:E\.?)?)$"
NO_DATE = r"(?i)^(?:|na|n/a|#n/a|nan|nat|null|none|n\.d\.|unknown|undated|-|\?)$"
CLOCK = r"[T ]\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[+-]\d\d:?\d\d)?"
_FOUR_DIGITS = r"(?:^|\D)(\d{4})(?:\D|$)"
DAY_ZERO = date(1899, 12, 30)  # from which spreadsheets count days
_DAY_NUMBER = r"^([1-7]\d{4})(?:[.,]\d+)?$"
_OTHER_NUMBER = r"(?i)(?:#|\b(?:pp?|no|nr|id|page|line|doc|vol)\b\.? ?)\d+(?:-\d+)?"
_YEAR = r"(?:1\d{3}|20\d\d)"
_TWO_YEARS = rf"(?:^|\D)({_YEAR})(\D|\D.*?\D)({_YEAR})(?:\D|$)"
_RANGE = r"(?i)[-–—/]|\b(?:to|or|and|until|bis)\b"


def parse_years(dates: pl.Series, day_numbers: bool = False) -> pl.DataFrame:
    """For each date: its `year`, the `cause` if it is unreadable, and whether it names an `era`."""
    written = pl.col("date").str.normalize("NFKC").str.strip_chars().str.strip_prefix("'")
    written = written.str.replace("^[−–]", "-").str.replace_all("−", "-")
    bare = _without_other_numbers(written)
    year = _day_number_year(bare) if day_numbers else _year(bare)
    first, between, second = (bare.str.extract(_TWO_YEARS, group) for group in (1, 2, 3))
    cause = (
        pl.when((first != second) & ~between.str.contains(_RANGE))
        .then(pl.format("the year of '{}' could be {} or {}", written.str.head(40), first, second))
        .when(year.is_between(-9999, LAST_YEAR) | written.str.contains(NO_DATE))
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


def _without_other_numbers(written: pl.Expr) -> pl.Expr:
    """Remove page numbers, times of day and the ends of ranges, which might pass for years."""
    text = written.str.replace_all(_OTHER_NUMBER, " ").str.replace(CLOCK, " ")
    text = text.str.replace(rf"(?i)^(?:fic|mag|news|nf|acad)_({_YEAR})_\d+.*", "${1}")  # COHA
    text = text.str.replace(r"^[\[(] ?(-?\d{1,4}) ?[,;:] ?-?\d{1,4} ?[\])]$", "${1}")
    text = text.str.replace(r"^(-\d{1,4}) ?(?:[-–,:/]|to) ?-?\d{1,4}$", "${1}")
    text = text.str.replace(r"(?i)^(\d{1,4})( ?BCE?)? ?(?:[-–]|to) ?\d{1,4} ?BCE?$", "${1} BC")
    return text.str.strip_chars()


def _year(written: pl.Expr) -> pl.Expr:
    """The year by the first pattern that fits."""

    def number(pattern: str, text: pl.Expr = written) -> pl.Expr:
        return text.str.extract(pattern).cast(pl.Int32, strict=False)

    ungrouped = written.str.replace(r"^([12])[,' ’](\d{3}(?:[.,]0+)?)$", "${1}${2}")
    return pl.coalesce(
        number(r"^([+-]?\d{1,4})(?:[.,]0{1,2}|'?s)?$", ungrouped),  # 1999, 1999.0, 1990s
        number(r"^(\d{4})[.,]\d+$"),  # 1999.25
        written.str.extract(r"(?i)^(\d\.\d{3,}E\+?0?3)$").cast(pl.Float64, strict=False).floor(),
        -number(r"(?i)^(\d{1,4}) ?B\.?C\.?(?:E\.?)?$"),  # 400 BC
        pl.when(written.str.contains(_ERA)).then(number(r"^\D*(\d{1,4})(?:\D|$)")),  # AD 79
        100 * number(r"(?i)^([12]?\d)(?:st|nd|rd|th)[ -]c(?:ent(?:ury)?)?\.?$") - 100,
        number(r"^(-\d{3,4})-\d\d-\d\d"),  # -0400-01-01
        number(r"^([12]\d{3})(?:0[1-9]|1[0-2])(?:[0-3]\d(?:T?\d{6}Z?)?)?$"),  # 19990301
        # Any other date gives its first year, wherever the day and the month stand.
        pl.when(~written.str.contains(r"(?i)\bB\.?C|^-|^\d[.,]\d+(?:E.*)?$")).then(
            number(_FOUR_DIGITS, written)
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
    """The rare years that lie many centuries from the rest, given each year's number of rows."""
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
