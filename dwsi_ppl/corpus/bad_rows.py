"""Rows that cannot be read. They are kept with their place and cause, never dropped silently."""

import polars as pl

from dwsi_ppl.corpus.schema import BAD_ROWS
from dwsi_ppl.errors import InputError

_SHOWN, _LISTED = 5, 50


def bad_rows(rows: pl.DataFrame, cause: pl.Expr | str) -> pl.DataFrame:
    """Turn rows of a batch into a table of `BAD_ROWS`."""
    shown = [name for name in ("left", "word", "right", "text") if name in rows]
    text = pl.concat_str(shown, separator=" ", ignore_nulls=True).str.strip_chars(" ")
    cause = pl.lit(cause) if isinstance(cause, str) else cause
    return rows.with_columns(cause=cause, text=text).select(BAD_ROWS.names()).cast(BAD_ROWS)


def bad_row(file: str, line: int, cause: str, text: str = "") -> pl.DataFrame:
    return pl.DataFrame([(file, line, cause, text)], BAD_ROWS, orient="row")


def describe(rows: pl.DataFrame) -> str:
    """List the first few rows with their causes, and then the line numbers of some more."""
    lines = [f"{file}, line {line}: {cause}" for file, line, cause, _ in rows[:_SHOWN].rows()]
    rest = rows[_SHOWN:_LISTED].group_by("file", maintain_order=True).agg("line")
    lines += [f"also {file}, line {', '.join(map(str, numbers))}" for file, numbers in rest.rows()]
    if len(rows) > _LISTED:
        lines.append(f"and {len(rows) - _LISTED:,} more")
    return "\n  ".join(["", *lines])


def refusal(bad: pl.DataFrame, qualifier: str = "") -> InputError:
    """The error that stops a run. The `qualifier`, such as "at least ", precedes the count."""
    count = f"{qualifier}{len(bad):,} bad rows" if len(bad) > 1 else "1 bad row"
    advice = "Mend the input, or add --skip-bad-rows to leave bad rows out and list them"
    if bad["cause"].str.contains(r"^cannot tell the year of '\D*'$").any():
        advice += ". If the dates are periods with names, list them in order, as in --dates old,new"
    return InputError(f"{count}:{describe(bad.sort('file', 'line'))}\n{advice}")
