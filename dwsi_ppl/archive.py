"""The one file format for records that hold arrays: a fitted target, or an acronym model.

A file is NumPy's .npz. Its member `format` is a version number, and its member `json` is the
record, in which each array or table is replaced by the name of another member. Nothing is pickled.
"""

import io
import json
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec
import numpy as np
import polars as pl

Record = TypeVar("Record")


def write(path: Path, version: int, record: object, compress: bool = False) -> None:
    """Save nested dataclasses or msgspec structs. Their field names are part of the format."""
    members: dict[str, Any] = {}

    def reference(value: object) -> object:
        name = f"array{len(members)}"
        if isinstance(value, pl.DataFrame):
            value.write_parquet(parquet := io.BytesIO(), compression_level=1)
            members[name] = np.frombuffer(parquet.getvalue(), np.uint8)
            return {"$table": name}
        if isinstance(value, np.generic):
            return value.item()
        members[name] = np.asarray(value)
        return {"$array": name}

    text = json.dumps(msgspec.to_builtins(record, enc_hook=reference))
    members |= {"format": version, "json": np.frombuffer(text.encode(), np.uint8)}
    with path.open("wb") as file:
        (np.savez_compressed if compress else np.savez)(file, allow_pickle=False, **members)


def read(file: IO[bytes]) -> tuple[int, Any]:
    """The file's version, and its record as plain dicts and lists with the arrays in place."""

    def resolved(item: dict[str, Any]) -> Any:
        if isinstance(item.get("$table"), str):
            return pl.read_parquet(members[item["$table"]].tobytes())
        return members[item["$array"]] if isinstance(item.get("$array"), str) else item

    with np.lib.npyio.NpzFile(file, allow_pickle=False) as members:
        return int(members["format"]), json.loads(members["json"].tobytes(), object_hook=resolved)


def typed(plain: Any, kind: type[Record]) -> Record:
    """Build a record of this type. Raises a ValueError that names any field that is wrong."""
    return msgspec.convert(plain, kind, str_keys=True)
