"""Reading JSON, with errors that say where, and writing predictions in it."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from dwsi_ppl.backups import replacing_output
from dwsi_ppl.corpus.options import FilePath
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError

Id = str | int


class JsonRecord(NamedTuple):
    id: Id
    fields: dict[str, Any]
    place: str  # for messages


def open_file(path: FilePath) -> File:
    if not Path(path).exists():
        raise InputError(f"{path}: no such file")
    if Path(path).is_dir():
        raise InputError(f"{path}: a folder, where a file was expected")
    return File(Path(path), str(path))


def json_values(file: File, decoder: json.JSONDecoder | None = None) -> Iterator[Any]:
    """The file's one value, or each value of JSON Lines."""
    text, decoder, end = "".join(file.texts()), decoder or json.JSONDecoder(), 0
    while start := re.compile(r"\S").search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
            json.dumps(value, ensure_ascii=False).encode()  # Half a surrogate pair fails here.
        except json.JSONDecodeError as error:
            place = f"{file.at(error.lineno)}, column {error.colno}"
            raise InputError(f"{place}: not valid JSON ({error.msg})") from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{file.name}: not usable JSON ({str(error)[:100]})") from error
        yield value


def read_records(file: File) -> list[JsonRecord]:
    """The objects of a JSON list or of JSON Lines. Each must have a distinct id."""
    values = list(json_values(file))
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    records = []
    numbers: dict[str, int] = {}
    for number, fields in enumerate(values, 1):
        place = f"{file.name}, record {number}"
        if not isinstance(fields, dict):
            raise InputError(f"{place}: expected an object, found {fields!r:.40}")
        key = fields.get("id", fields.get("ID"))
        if not isinstance(key, Id) or isinstance(key, bool):
            raise InputError(f"{place}: it needs an 'id' that is text or a whole number")
        if numbers.setdefault(str(key), number) != number:
            raise InputError(f"{place}: duplicate id {key}, also in record {numbers[str(key)]}")
        records.append(JsonRecord(key, fields, f"{place} (id {key})"))
    if not records:
        raise InputError(f"{file.name}: no records")
    return records


def write_predictions(path: Path, table: pd.DataFrame) -> None:
    """The shared task's JSON list, with a record on each line."""
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    lines = ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    with replacing_output(path) as scratch:
        scratch.write_text(f"[\n{lines}\n]\n", encoding="utf-8")
