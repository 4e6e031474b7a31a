"""Exports of bibliographic databases. A record's title and abstract make one dated document."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import polars as pl

from dwsi_ppl.corpus import limits
from dwsi_ppl.corpus.archives import damage_named
from dwsi_ppl.corpus.columns import CARRIED, Columns
from dwsi_ppl.corpus.formats.delimited import read_delimited
from dwsi_ppl.corpus.formats.records import Row, batches
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError

_TITLE, _AUTHOR, _JOURNAL = (CARRIED + name for name in ("title", "author", "journal"))
# pylatexenc would drop the text that follows these commands.
_STYLES = re.compile(r"\\(?:text(?:tt|sf|up|md|normal)|mbox|href\{[^{}]*\})(?=\{)")
_TAGS = r"</?(?:i|b|em|strong|sub|inf|jats:italic)>"  # Publishers leave some HTML in abstracts.


class _Dialect(NamedTuple):
    """A format with a tag at the start of each line. ER ends a record."""

    line: re.Pattern[str]
    opening: str  # the tag that starts a record
    tags: dict[str, str]  # For each column, its tags. The first that a record has counts.


_RIS = _Dialect(
    re.compile(r"([A-Z][A-Z0-9])\s\s?[-–—](?:\s(.*))?$"),
    "TY",
    {"text": "AB N2", "year": "PY Y1 DA", "date": "DA", "document": "DO AN"}
    | {_TITLE: "TI T1", _AUTHOR: "AU A1", _JOURNAL: "JF JO T2 JA"},
)
_WOS = _Dialect(
    re.compile(r"([A-Z][A-Z0-9])(?:\s(.*))?$"),
    "PT",
    {"text": "AB", "year": "PY EA", "date": "PD", "document": "UT DI"}
    | {_TITLE: "TI", _AUTHOR: "AU", _JOURNAL: "SO"},
)
_BIBTEX = {"text": "abstract", "year": "year date", "date": "date month", "document": "doi"}
_BIBTEX |= {_TITLE: "title", _AUTHOR: "author", _JOURNAL: "journal journaltitle booktitle"}


def format_of(head: str) -> str | None:
    if re.match(r"(?:.*\n){0,10}?TY  ?- \w+\s*\n\w\w  ?- ", head):
        return "ris"
    if re.match(r"\s*FN\s.*\nVR\s1\.0", head) or _is_wos_table(head):
        return "wos"
    is_bibtex = re.search(r"(?m)^ *@\w+ *\{[^\s,]+,\s*\w+\s*=", head[:1000])
    return "bibtex" if is_bibtex else None


def _is_wos_table(head: str) -> bool:
    headers = (re.split(r"[\t,;]", line[:2000].upper()) for line in head.split("\n", 5)[:5])
    return any({"AU", "AB", "PY"} <= {cell.strip('" ') for cell in cells} for cells in headers)


def read_ris(file: File, columns: Columns) -> Iterator[pl.DataFrame]:
    return _documents(file, _tagged_records(file, _RIS), _RIS.tags, columns)


def read_wos(file: File, columns: Columns) -> Iterator[pl.DataFrame]:
    """Web of Science writes tagged lines, or a table with the same tags for its header."""
    if not _is_wos_table(file.head()):
        return _documents(file, _tagged_records(file, _WOS), _WOS.tags, columns)
    usual = {role: tags.lower() for role, tags in _WOS.tags.items()}
    table = read_delimited(file, replace(columns, usual=usual, carries=False))
    with_title = "text" not in columns.mapping
    return (batch if "cause" in batch else _joined(batch, with_title) for batch in table)


def read_bibtex(file: File, columns: Columns) -> Iterator[pl.DataFrame]:
    return _documents(file, _bibtex_records(file), _BIBTEX, columns)


def _documents(
    file: File, records: Iterable[Row], fields: dict[str, str], columns: Columns
) -> Iterator[pl.DataFrame]:
    def row(record: Row) -> Row:
        found = {n: next(filter(None, map(record.get, f.split())), None) for n, f in fields.items()}
        return found | {"file": file.name, "line": record["line"], "cause": record.get("cause")}

    columns.account.date_sources.append("the records' dates of publication")
    parts = batches(map(row, records), [*fields, "cause"])
    if (first := next(parts, None)) is None:
        raise InputError(f"{file.name} holds no bibliographic record")
    yield _joined(first, with_title=True)
    yield from (_joined(batch, with_title=True) for batch in parts)


def _joined(batch: pl.DataFrame, with_title: bool) -> pl.DataFrame:
    """The title goes before the abstract, and the year before a date that lacks it."""
    if with_title and _TITLE in batch:
        title = pl.col(_TITLE).replace("", None).str.replace(r"(\w)$", "${1}.")
        batch = batch.with_columns(
            text=pl.concat_str(title, "text", separator=" ", ignore_nulls=True)
        )
    batch = batch.with_columns(pl.col("text").str.replace_all(_TAGS, ""))
    if "date" in batch and "year" in batch:
        whole = pl.when(~pl.col("date").str.contains(r"\d{4}")).then(
            pl.format("{} {}", "year", "date")
        )
        batch = batch.with_columns(date=pl.coalesce(whole, "date"))
    return batch.with_columns(pl.col("^(year|date)$").str.strip_chars_end("/"))


def _tagged_records(file: File, dialect: _Dialect) -> Iterator[Row]:
    """rispy reads these too, but it gives no line numbers, and drops a cut record in silence."""
    fields: dict[str, list[str]] = defaultdict(list)
    tag, first, size = "", 0, 0  # `first` is the line of the open record, if there is one.
    no_start = f"the record has no line {dialect.opening} at its start"
    no_end = "the record has no line ER at its end"
    for number, line in (row for lines in file.lines() for row in lines.iter_rows()):
        if found := dialect.line.match(line.rstrip().lstrip("\ufeff")):
            tag, line = found[1], found[2] or ""
        if found and tag == dialect.opening:
            if first:
                yield {"line": first, "cause": no_end}
            fields, first, size = defaultdict(list), number, 0
        elif found and tag == "ER" and not first:
            yield {"line": number, "cause": no_start}
        elif found and tag == "ER":
            yield {"line": first} | {name: " ".join(parts) for name, parts in fields.items()}
            first = 0
        elif first and line.strip():
            fields[tag].append(line.strip())
            limits.check_length(size := size + len(line), file.at(first))
    if first:
        yield {"line": first, "cause": no_end}


def _bibtex_records(file: File) -> Iterator[Row]:
    from bibtexparser import model, parse_string

    logging.getLogger("bibtexparser").setLevel(logging.ERROR)  # Its faults become bad rows.
    for block in parse_string(file.whole_text()).blocks:
        line = {"line": (block.start_line or 0) + 1}
        if isinstance(block, model.ParsingFailedBlock):  # A repeated key does no harm here.
            block = block.ignore_error_block or block
        if isinstance(block, model.Entry):
            fields = {field.key.lower(): str(field.value) for field in block.fields}
            wanted = fields.keys() & " ".join(_BIBTEX.values()).split()
            place = file.at(line["line"])
            yield {key: _without_latex(fields[key], place) for key in wanted} | line
        elif isinstance(block, model.ParsingFailedBlock):
            yield line | {"cause": "not a sound BibTeX entry"}


def _without_latex(value: str, place: str) -> str:
    if "\\" in value:
        limits.check_braces(value, place)
        value = _STYLES.sub("", value).replace("\\textless", "<").replace("\\textgreater", ">")
        # Exports often leave these signs bare, and % would start a comment.
        with damage_named(place, "LaTeX text"):
            value = _latex().latex_to_text(re.sub(r"(?<!\\)([%&#])", r"\\\1", value))
    return " ".join(re.sub("[{}]", "", value).replace("~", " ").split())


@cache
def _latex() -> Any:
    from pylatexenc.latex2text import LatexNodes2Text

    return LatexNodes2Text(math_mode="verbatim")
