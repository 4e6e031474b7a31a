"""Batches from readers that parse a row at a time."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl

from dwsi_ppl.corpus import streams

Row = Mapping[str, Any]
_ROWS = 20_000  # in a batch, at most


def chunked(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Rows in lists of about a block of text each."""
    chunk, size = [], 0
    for row in rows:
        chunk.append(row)
        size += sum([len(cell) for cell in row.values() if type(cell) is str])
        if size > streams.BLOCK or len(chunk) == _ROWS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def batches(rows: Iterable[Row], names: Iterable[str], **others: Any) -> Iterator[pl.DataFrame]:
    """Rows with `file`, `line` and any of the text columns `names`; `others` have other types."""
    schema = {"line": pl.Int64, **dict.fromkeys(["file", *names], pl.String), **others}
    for chunk in chunked(rows):
        yield pl.DataFrame({name: [row.get(name) for row in chunk] for name in schema}, schema)
