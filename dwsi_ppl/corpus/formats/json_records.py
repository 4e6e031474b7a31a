"""JSON and JSON Lines. Numbers stay as typed, and `{"meta": {"year": ...}}` gives `year`."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from dwsi_ppl.corpus import limits
from dwsi_ppl.corpus.bad_rows import bad_row
from dwsi_ppl.corpus.columns import Columns
from dwsi_ppl.corpus.formats import openalex
from dwsi_ppl.corpus.formats.records import Row, chunked
from dwsi_ppl.corpus.formats.typed import cell_text
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError

_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)
_BETWEEN = re.compile(r"[\s,]*")
_LINE = "\nline"  # a key that no column has
Records = Iterator[tuple[int, Any]]  # each with its line


def read_json(file: File, columns: Columns) -> Iterator[pl.DataFrame]:
    head = file.head().lstrip()
    if re.match(r"\{.*\}[ \t]*\n\s*\{", head):
        return read_json_lines(file, columns)
    records = _values(file, in_array=head.startswith("["))
    return _table(file, records if head.startswith("[") else _unwrapped(records), columns)


def read_json_lines(file: File, columns: Columns) -> Iterator[pl.DataFrame]:
    is_array = re.match(r"\s*\[\s*\{", file.head())
    return _table(file, _values(file, in_array=True) if is_array else _lines(file), columns)


def _lines(file: File) -> Records:
    for lines in file.lines():
        for line, text in lines.filter(pl.col("text").str.contains(r"\S")).iter_rows():
            try:
                yield line, _DECODER.decode(text)
            except json.JSONDecodeError as error:
                yield line, bad_row(file.name, line, f"not JSON: {error.msg}", text)
            except RecursionError:
                limits.check_nesting(limits.NESTING + 1, file.at(line))


def _values(file: File, in_array: bool) -> Records:
    """The items of one big array, or values that follow each other, without loading them all."""
    pieces = file.texts()
    text, at, line = "", 0, 1

    def read_on() -> bool:
        nonlocal text, at
        limits.check_length(len(text) - at, file.at(line))
        if (piece := next(pieces, None)) is not None:
            text, at = text[at:] + piece, 0
        return piece is not None

    def move(to: int) -> None:
        nonlocal at, line
        at, line = to, line + text.count("\n", at, to)

    opened = closed = not in_array
    while at < len(text) or read_on():
        if (gap := _BETWEEN.match(text, at)) and gap.end() > at:
            move(gap.end())
        elif at == len(text):
            continue
        elif not opened or (not closed and text[at] == "]"):
            opened, closed, at = True, opened, at + 1
        else:
            try:
                value, end = _DECODER.raw_decode(text, at)
            except json.JSONDecodeError as error:
                is_cut = error.pos > len(text) - 10 or error.msg.startswith("Unterminated")
                if is_cut and read_on():
                    continue
                move(error.pos)
                raise InputError(f"{file.at(line)}: not JSON: {error.msg}") from error
            except RecursionError:
                limits.check_nesting(limits.NESTING + 1, file.at(line))
            yield line, value
            move(end)
    if not closed:
        raise InputError(f"{file.at(line)}: the JSON list is cut short")


def _unwrapped(values: Records) -> Records:
    """Rows from `{"data": [rows]}`, or from a table stored by column. They are numbered from 1."""
    for line, value in values:
        parts = list(value.values()) if isinstance(value, dict) else []
        tables = [p for p in parts if isinstance(p, list) and p and isinstance(p[0], dict)]
        if len(tables) == 1 and not value.keys() & {"text", openalex.INDEX}:
            yield from enumerate(tables[0], 1)
        elif parts and all(isinstance(part, dict | list) for part in parts):
            table = {n: c if isinstance(c, dict) else dict(enumerate(c)) for n, c in value.items()}
            keys = dict.fromkeys(key for column in table.values() for key in column)
            yield from enumerate(({n: c.get(key) for n, c in table.items()} for key in keys), 1)
        else:
            yield line, value


def _table(file: File, records: Records, columns: Columns) -> Iterator[pl.DataFrame]:
    bad: list[pl.DataFrame] = []
    outermost: dict[str, None] = {}

    def rows() -> Iterator[dict[str, Any]]:
        for line, record in records:
            if isinstance(record, dict):
                record = (
                    openalex.as_record(record) if openalex.INDEX in record else _of_sciad(record)
                )
                if not record.keys() <= outermost.keys():
                    outermost.update({k: None for k, v in record.items() if type(v) is not dict})
                yield _flat(record, file.at(line)) | {_LINE: line}
            elif isinstance(record, pl.DataFrame):
                bad.append(record)
            else:
                _check_depth([record], file.at(line))
                bad.append(bad_row(file.name, line, "not a JSON object", ascii(record)))

    keys: dict[str, None] = {}
    for chunk in chunked(rows()):
        keys |= {key: None for row in chunk for key in row if key != _LINE}
        layout = _outer_fields_first(columns, list(outermost), list(keys), file.name)
        cells = {
            role: [cell_text(row.get(key)) for row in chunk]
            for role, key in layout.items()
            if role in columns.usual or not _is_alias(key, chunk)
        }
        lines = pl.Series([row[_LINE] for row in chunk], dtype=pl.Int64)
        table = pl.DataFrame(cells, dict.fromkeys(cells, pl.String))
        yield table.with_columns(file=pl.lit(file.name), line=lines)
    if bad:
        yield pl.concat(bad)


def _outer_fields_first(
    columns: Columns, outermost: list[str], header: list[str], place: str
) -> dict[str, str]:
    """The field that plays each role. A nested field serves only where no outermost one does."""
    if len(outermost) < len(header):
        first = {role: outermost[at] for role, at in columns.recognise(outermost).items()}
        columns = replace(columns, mapping={**first, **columns.mapping})
    return {role: header[at] for role, at in columns.layout(header, place).items()}


def _of_sciad(record: dict[str, Any]) -> dict[str, Any]:
    """In SciAD, `acronym` is the place of a word among the `tokens`."""
    tokens = record.get("tokens")
    if not isinstance(tokens, list) or not (place := str(record.get("acronym"))[:9]).isdecimal():
        return record
    if (at := int(place)) >= len(tokens):
        return {"target": None, "left": tokens, "right": None}  # a bad row
    others = {key: value for key, value in record.items() if key not in ("acronym", "tokens")}
    use = {"target": tokens[at], "left": tokens[:at], "word": tokens[at], "right": tokens[at + 1 :]}
    return use | {"sense" if key == "expansion" else key: value for key, value in others.items()}


def _is_alias(key: str, rows: list[Row]) -> bool:
    """Whether the field `outer.inner` only repeats the field `inner`."""
    inner = key.rpartition(".")[2]
    return inner != key and all(row.get(key) is row.get(inner) for row in rows)


def _flat(record: dict[str, Any], place: str) -> dict[str, Any]:
    """Nested fields are known by their own name, where it is free, and as `outer.inner`."""
    if not {dict, list} & {*map(type, record.values())}:
        return record
    _check_depth(record.values(), place)
    flat = {key: value for key, value in record.items() if not isinstance(value, dict)}
    for outer, value in record.items():
        if isinstance(value, dict):
            for key, inner in _flat(value, place).items():
                flat[f"{outer}.{key}"] = inner
                if "." not in key:
                    flat.setdefault(key, inner)
    return flat


def _check_depth(values: Iterable[Any], place: str) -> None:
    depth = 1
    while nested := [value for value in values if isinstance(value, dict | list)]:
        depth += 1
        limits.check_nesting(depth, place)
        values = [v for n in nested for v in (n.values() if isinstance(n, dict) else n)]
