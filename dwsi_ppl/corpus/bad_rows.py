"""Rows that cannot be read: kept with their place and cause, and never dropped silently."""

import polars as pl

from dwsi_ppl.corpus.schema import BAD_ROWS

_SHOWN, _LISTED = 5, 50


def bad_rows(rows: pl.DataFrame, cause: pl.Expr | str) -> pl.DataFrame:
    """Rows of a batch in the shape in which they are reported."""
    shown = [name for name in ("left", "word", "right", "text") if name in rows]
    text = pl.concat_str(shown, separator=" ", ignore_nulls=True).str.strip_chars(" ")
    cause = pl.lit(cause) if isinstance(cause, str) else cause
    return rows.with_columns(cause=cause, text=text).select(BAD_ROWS.names()).cast(BAD_ROWS)


def bad_row(file: str, line: int, cause: str, text: str = "") -> pl.DataFrame:
    return pl.DataFrame([(file, line, cause, text)], BAD_ROWS, orient="row")


def describe(rows: pl.DataFrame) -> str:
    """The first few with their causes, then the lines of some more."""
    lines = [f"{file}, line {line}: {cause}" for file, line, cause, _ in rows[:_SHOWN].rows()]
    rest = rows[_SHOWN:_LISTED].group_by("file", maintain_order=True).agg("line")
    lines += [f"also {file}, line {', '.join(map(str, numbers))}" for file, numbers in rest.rows()]
    if len(rows) > _LISTED:
        lines.append(f"and {len(rows) - _LISTED:,} more")
    return "\n  ".join(["", *lines])
