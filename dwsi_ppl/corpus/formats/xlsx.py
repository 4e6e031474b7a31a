"""Excel workbooks. Every sheet that holds a table of uses or documents is read."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any
from zipfile import ZipFile

import polars as pl

from dwsi_ppl.corpus import archives
from dwsi_ppl.corpus.columns import HEADER_SEARCH, Columns
from dwsi_ppl.corpus.formats.records import batches
from dwsi_ppl.corpus.formats.typed import cell_text
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.files import SHEET_ROWS

_KIND = "xlsx workbook"
_LONGEST_CELL = 32_767  # Excel cuts a longer text here.
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(spreadsheetml|officeDocument)/")
_USUAL = rb"http://schemas.openxmlformats.org/\1/2006/"


def read_xlsx(file: File, columns: Columns) -> Iterator[pl.DataFrame]:
    import openpyxl

    with archives.opened(file, _KIND) as archive:
        with _damage_named(file):
            book = openpyxl.load_workbook(_transitional(archive), read_only=True, data_only=True)
        yield from _read_sheets(book.worksheets, file, columns)


def _transitional(archive: ZipFile) -> Any:
    """A Strict workbook differs from the usual kind in its namespaces, which openpyxl lacks."""
    telling = (name for name in archive.namelist() if name.endswith((".rels", "workbook.xml")))
    if not any(b"purl.oclc.org" in archive.read(name) for name in telling):
        return archive.fp
    with ZipFile(usual := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, _STRICT.sub(_USUAL, archive.read(name)))
    return usual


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
    for batch in batches(rows, layout):
        texts = pl.col("^(text|left|right)$").str.len_chars() == _LONGEST_CELL
        if len(cut := batch.filter(pl.any_horizontal(texts, False))):
            message = (
                f"{file.at(cut['line'][0])}: a cell has exactly {_LONGEST_CELL:,} characters, so "
                f"the spreadsheet probably cut its text. Rows like it: {len(cut):,}"
            )
            warnings.warn(message, DwsiWarning, stacklevel=2)
        yield batch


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
    """openpyxl warns of styles that do not matter here."""
    with archives.damage_named(file.name, _KIND), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        yield
