"""Opening compressed files, and writing files so that a crash never leaves half of one."""

import hashlib
import os
import re
import secrets
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
from xopen import xopen

from dwsi_ppl.errors import InputError

Replacing = Callable[[Path], AbstractContextManager[Path]]

COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")
PARTIAL = ".partial"  # the ending of a file that is still being written
SHEET_ROWS = 1_048_576  # the most that Excel allows
_LITTER = re.compile(r"thumbs\.db|desktop\.ini|\.ds_store|\._.*|~\$.*", re.IGNORECASE)
# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
_FORMULA = r"'*[=+\-@\t\r]"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@contextmanager
def decompressed(path: Path, name: str) -> Iterator[Any]:
    """Open a file, compressed or not, as bytes. Any failure is an InputError that gives `name`."""
    try:
        is_zip = path.suffix.lower() == ".zip"
        with _only_member(path) if is_zip else xopen(path.absolute(), "rb", threads=0) as file:
            yield file
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except Exception as error:  # Each decompressor has its own types of error.
        cause = getattr(error, "strerror", None) or f"damaged or cut short ({error})"
        raise InputError(f"{name}: {cause}") from error


def _only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search("/$|^__MACOSX/", name)]
        if len(names) != 1:
            raise InputError(f"an archive of {len(names)} files. Unpack it first")
        return archive.open(names[0])


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block succeeds."""
    scratch = path.with_name(f".{secrets.token_hex(8)}{PARTIAL}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        if error.filename in (None, str(scratch)) and error.errno:
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
        raise
    finally:
        scratch.unlink(missing_ok=True)


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_litter(path: Path) -> bool:
    """Whether the file is one that a file manager or an office program leaves behind."""
    return bool(_LITTER.fullmatch(path.name))


def is_vacant(folder: Path) -> bool:
    """Whether the folder is missing, or holds nothing but litter."""
    return not folder.exists() or (folder.is_dir() and all(map(is_litter, folder.iterdir())))


def write_table(
    path: Path, parts: Iterable[pl.DataFrame], replacing: Replacing = replacing
) -> None:
    """Write frames with the same columns as one file: Parquet, xlsx, or else tab-separated text."""
    writers = {".parquet": _write_parquet, ".xlsx": _write_xlsx}
    with replacing(path) as scratch:
        writers.get(path.suffix, _write_tsv)(scratch, parts)


def _write_tsv(path: Path, parts: Iterable[pl.DataFrame]) -> None:
    with path.open("wb") as file:
        for number, part in enumerate(parts):
            text = pl.col(pl.String).str.replace(f"^({_FORMULA})", "'${1}").replace("", None)
            safe = part.with_columns(text).rename(
                lambda name: re.sub(f"^(?={_FORMULA})", "'", name)
            )
            safe.write_csv(file, separator="\t", include_header=number == 0)


def _write_parquet(path: Path, parts: Iterable[pl.DataFrame]) -> None:
    import pyarrow.parquet

    tables = (part.to_arrow() for part in parts)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(path, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _write_xlsx(path: Path, parts: Iterable[pl.DataFrame]) -> None:
    import openpyxl
    from openpyxl.cell.cell import WriteOnlyCell

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, _NOT_IN_XML.sub(" ", value))
        text.data_type = "s"  # Text is never read as a formula.
        return text

    tables, rows = [], 1
    for part in parts:
        tables.append(part)
        if (rows := rows + len(part)) > SHEET_ROWS:
            raise InputError(f"a sheet holds {SHEET_ROWS:,} rows. Choose fewer, or a .tsv file")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("uses")
    sheet.freeze_panes = "A2"
    for row in chain([tables[0].columns], *(table.iter_rows() for table in tables)):
        sheet.append(list(map(cell, row)))
    book.save(path)


def unguarded(text: pl.Expr) -> pl.Expr:
    """Undo the apostrophe that `write_table` puts before a would-be formula."""
    return text.str.replace(f"^'({_FORMULA})", "${1}")


def safe_name(text: str) -> str:
    """A short file name that recalls `text`, and is distinct even where case is ignored."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    stem = re.sub(r"[^a-z0-9]+", "_", plain).strip("_")[:40] or "target"
    return f"{stem}-{hashlib.sha256(text.encode()).hexdigest()[:10]}"
