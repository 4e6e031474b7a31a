"""Tables whose columns have types: data frames and Parquet files."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet

from dwsi_ppl.corpus import limits, streams
from dwsi_ppl.corpus.columns import CARRIED, Columns
from dwsi_ppl.corpus.schema import FRAME
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError

_ROWS = 50_000  # in a batch, at most


def read_frame(frame: pd.DataFrame, columns: Columns) -> Iterator[pl.DataFrame]:
    if any(name and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    layout = columns.layout([str(name) for name in frame.columns], FRAME)
    for first in range(0, len(frame), _ROWS):
        rows = frame.iloc[first : first + _ROWS]
        values = {name: _from_pandas(rows.iloc[:, at]) for name, at in layout.items()}
        yield _batch(values, FRAME, first)


def _from_pandas(column: pd.Series) -> pl.Series:
    if column.dtype.kind in "biuf" or isinstance(column.dtype, pd.StringDtype):
        return pl.Series(pa.array(column, from_pandas=True))
    cells = column.astype(object).where(column.notna(), None)
    return pl.Series([cell_text(cell) for cell in cells], dtype=pl.String)


def cell_text(cell: object) -> str | None:
    """A Python value as a person would write it: 7.0 is "7", and a list of words is a sentence."""
    if cell is None or (type(cell) is str and cell.isascii()):
        return cell
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    if isinstance(cell, list | tuple | np.ndarray):
        cell = " ".join(map(str, cell))
    # Half of a surrogate pair, as in a truncated emoji, cannot be stored.
    return str(cell).encode(errors="replace").decode()


def read_parquet(file: File, columns: Columns) -> Iterator[pl.DataFrame]:
    try:
        with file.seekable() as source:
            table = pyarrow.parquet.ParquetFile(source, buffer_size=1 << 20)
            names, size = table.schema_arrow.names, table.metadata
            layout = columns.layout(names, file.name)
            layout = {
                name: at
                for name, at in layout.items()
                if not name.startswith(CARRIED) or _is_scalar(table.schema_arrow[at].type)
            }
            wanted, first = list({names[at] for at in layout.values()}), 0
            unpacked = sum(size.row_group(n).total_byte_size for n in range(size.num_row_groups))
            limits.check_expansion(file.path.stat().st_size, unpacked, file.name)
            step = min(_ROWS, streams.BLOCK * size.num_rows // max(unpacked, 1) + 1)
            for rows in table.iter_batches(step, columns=wanted):
                rows.validate(full=True)
                values = {name: pl.Series(rows[names[at]]) for name, at in layout.items()}
                yield _batch(values, file.name, first)
                first += len(rows)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{file.name}: not a sound Parquet file ({error})") from error


def _is_scalar(kind: pa.DataType) -> bool:
    """Whether a cell can be written as text. Vectors and pictures are not carried."""
    is_a = pa.types
    if is_a.is_dictionary(kind):
        return _is_scalar(kind.value_type)
    texts = is_a.is_string(kind) or is_a.is_large_string(kind) or is_a.is_string_view(kind)
    return texts or (is_a.is_primitive(kind) and not is_a.is_duration(kind))


def _batch(values: dict[str, pl.Series], file: str, first: int) -> pl.DataFrame:
    texts = pl.DataFrame(
        [_column_text(column.alias(name), file) for name, column in values.items()]
    )
    ours = [name for name in values if not name.startswith(CARRIED)]
    is_empty = pl.all_horizontal(pl.col(ours).fill_null("") == "")
    rows = texts.with_row_index("line", first + 1).with_columns(file=pl.lit(file))
    return rows.remove(is_empty)


def _column_text(column: pl.Series, place: str) -> pl.Series:
    """What `cell_text` does, for a whole column at once."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    try:
        if column.dtype == pl.List:
            return column.cast(pl.List(pl.String)).list.join(" ")
        return column.cast(pl.String)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{place}: {column.name!r} holds {column.dtype}, not text") from error
