"""Excel workbooks. Every sheet that holds a table of uses or documents is read."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

import polars as pl

from dwsi_ppl.corpus import limits
from dwsi_ppl.corpus.columns import HEADER_SEARCH, Columns
from dwsi_ppl.corpus.formats.records import batches
from dwsi_ppl.corpus.formats.typed import cell_text
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.files import SHEET_ROWS


def read_xlsx(file: File, columns: Columns) -> Iterator[pl.DataFrame]:
    import openpyxl

    with file.seekable() as source:
        with _damage_named(file):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(source).infolist())
            limits.check_expansion(file.path.stat().st_size, unpacked, file.name)
            book = openpyxl.load_workbook(source, read_only=True, data_only=True)
        yield from _read_sheets(book.worksheets, file, columns)


def _read_sheets(sheets: list[Any], file: File, columns: Columns) -> Iterator[pl.DataFrame]:
    headers = {sheet: _header(sheet, file, columns) for sheet in sheets}
    filled = [sheet for sheet in sheets if any(headers[sheet][1])]
    if not filled:
        raise InputError(f"{file.name} is empty")
    tables = [s for s in filled if not columns.missing(columns.recognise(headers[s][1]))]
    for sheet in tables or filled:
        name = f"{file.name} [{sheet.title}]" if len(tables) > 1 else file.name
        yield from _read_sheet(sheet, File(file.path, name), *headers[sheet], columns)
    if others := ", ".join(sheet.title for sheet in filled if sheet not in tables):
        message = f"{file.name}: no table of text in sheet {others}, so it is left out"
        warnings.warn(message, DwsiWarning, stacklevel=2)


def _header(sheet: Any, file: File, columns: Columns) -> tuple[int, list[str]]:
    sheet.reset_dimensions()  # some writers get them wrong
    top = list(islice(chain(_rows(sheet, file), [[]]), HEADER_SEARCH))
    number = columns.find_header(top)
    return number + 1, top[number]


def _read_sheet(
    sheet: Any, file: File, header_line: int, header: list[str], columns: Columns
) -> Iterator[pl.DataFrame]:
    layout = columns.layout(header, file.at(header_line))
    rows = (
        {role: row[at] for role, at in layout.items() if at < len(row)}
        | {"file": file.name, "line": line}
        for line, row in enumerate(_rows(sheet, file), 1)
        if line > header_line and any(map(str.strip, row))
    )
    return batches(rows, layout)


def _rows(sheet: Any, file: File) -> Iterator[list[str]]:
    rows = islice(sheet.iter_rows(values_only=True), SHEET_ROWS)
    while True:
        with _damage_named(file):
            some = list(islice(rows, 1000))
        if not some:
            return
        yield from ([_unescaped(cell_text(cell) or "") for cell in row] for row in some)


def _unescaped(text: str) -> str:
    """The format writes a carriage return as _x000D_."""
    from openpyxl.utils.escape import unescape

    return (cell_text(unescape(text)) or "") if "_x" in text else text


@contextmanager
def _damage_named(file: File) -> Iterator[None]:
    """openpyxl warns of styles that do not matter here, and fails with errors of any type."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{file.name}: not a sound xlsx workbook ({error})") from error
