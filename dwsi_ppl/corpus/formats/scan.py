"""SCAN's corpus (Frermann & Lapata 2016): lines of a year, a tab and text, with no header."""

from collections.abc import Iterator

import polars as pl

from dwsi_ppl.corpus.streams import File


def read_scan(file: File) -> Iterator[pl.DataFrame]:
    line = pl.col("text")
    cells = line.str.extract_groups(r"^(?<year>[^\t]+)\t(?<text>[^\t]*)\t*$").struct
    cause = pl.when(cells["year"].is_null()).then(pl.lit("not a year, one tab and text"))
    for lines in file.lines():
        yield lines.filter(line.str.contains(r"\S")).with_columns(
            cells["year"], text=cells["text"].fill_null(line), cause=cause, file=pl.lit(file.name)
        )
