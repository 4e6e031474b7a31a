"""ParlaMint's plain text. `X-meta.tsv` tells of the speeches of `X.txt`, and of `X.conllu`."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from dwsi_ppl.corpus.columns import Columns, SideColumns
from dwsi_ppl.corpus.formats.tables import read_side_table
from dwsi_ppl.corpus.streams import File

_SPEECHES = SideColumns({}, {"document": "id", "year": "date"}, carries=True)


def is_table(path: Path) -> bool:
    """Whether it is such a table, or another edition of one, beside the text that it tells of."""
    found = re.fullmatch(r"(.+?)(?:-ana)?-meta(?:-en)?\.tsv", path.name)
    return bool(found and any(path.with_name(found[1] + e).is_file() for e in (".txt", ".conllu")))


def table_of(file: File) -> File | None:
    path = file.path.with_name(f"{file.path.stem}-meta.tsv")
    if not (file.suffix in (".txt", ".conllu") and path.is_file()):
        return None
    return File(path, file.name.removesuffix(file.path.name) + path.name, file.encoding)


def read_speeches(file: File, _: Columns) -> Iterator[pl.DataFrame]:
    """A line has a speech's id, a tab and its text. The clerk's notes stand in double brackets."""
    cells = pl.col("text").str.splitn("\t", 2).struct
    for lines in file.lines():
        yield lines.filter(pl.col("text").str.contains(r"\S")).with_columns(
            document=cells[0].str.strip_chars(),
            text=cells[1].str.replace_all(r"\[\[.*?\]\]", " "),
            year=pl.lit(None, pl.String),
            cause=pl.when(cells[1].is_null()).then(pl.lit("not a speech's id, a tab and text")),
            file=pl.lit(file.name),
        )


def read_table(table: File) -> pl.DataFrame:
    speeches = read_side_table(table, _SPEECHES).drop("line").unique("document", keep="first")
    return speeches.with_columns(pl.exclude("document").replace("-", None))


def with_speakers(batch: pl.DataFrame, speeches: pl.DataFrame) -> pl.DataFrame:
    joined = batch.join(speeches, "document", "left", suffix=" listed", maintain_order="left")
    return joined.with_columns(year=pl.coalesce("year listed", "year")).drop("year listed")
