"""The formats that hold a table with a header."""

from collections.abc import Callable, Iterator

import polars as pl

from dwsi_ppl.corpus.bad_rows import describe
from dwsi_ppl.corpus.columns import Columns, SideColumns
from dwsi_ppl.corpus.formats.delimited import read_delimited
from dwsi_ppl.corpus.formats.json_records import read_json, read_json_lines
from dwsi_ppl.corpus.formats.typed import read_parquet
from dwsi_ppl.corpus.formats.xlsx import read_xlsx
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError
from dwsi_ppl.features.normal_form import composed

FileReader = Callable[[File, Columns], Iterator[pl.DataFrame]]
READERS: dict[str, FileReader] = {
    "csv": read_delimited,
    "tsv": read_delimited,
    "json": read_json,
    "jsonl": read_json_lines,
    "parquet": read_parquet,
    "xlsx": read_xlsx,
}
SUFFIXES = {f".{name}": name for name in READERS} | {".ndjson": "jsonl", ".xlsm": "xlsx"}


def read_side_table(file: File, columns: SideColumns) -> pl.DataFrame:
    """Read a small table, such as metadata or seeds, whole and trimmed. A bad row is an error."""
    cells = composed(pl.exclude("file", "line").fill_null("").str.strip_chars())
    parts = []
    for batch in READERS[SUFFIXES.get(file.suffix, "tsv")](file, columns):
        if len(batch) and "cause" in batch:
            raise InputError(f"bad rows:{describe(batch)}")
        if len(batch):
            parts.append(batch.select(cells, pl.col("line").cast(pl.Int64)))
    if not parts:
        raise InputError(f"{file.name} has no rows")
    return pl.concat(parts, how="diagonal")
