"""A model file: NumPy's .npz, holding JSON and the numeric arrays that the JSON points to."""

import json
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from dwsi_ppl.errors import InputError
from dwsi_ppl.files import replacing

FORMAT = 2  # raise it when a saved field changes, and go on reading the earlier ones


def write_model(path: Path, model: object) -> None:
    """Save nested dataclasses. Their class and field names are part of the format."""
    arrays: dict[str, Any] = {}

    def plain(value: Any) -> dict[str, Any]:
        if isinstance(value, np.ndarray):
            arrays[name := f"array{len(arrays)}"] = value
            return {"$array": name}
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
        return {"$kind": type(value).__name__, **parts}

    text = np.frombuffer(json.dumps(model, default=plain).encode(), np.uint8)
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, format=FORMAT, json=text, **arrays)


def read_model(path: Path, kinds: Iterable[type]) -> Any:
    """Load what `write_model` saved, building no class but those of `kinds`."""
    classes = {kind.__name__: kind for kind in kinds}

    def rebuilt(value: dict[str, Any]) -> Any:
        if isinstance(value.get("$array"), str):
            return archive[value["$array"]]
        return (
            classes[value.pop("$kind")](**value) if isinstance(value.get("$kind"), str) else value
        )

    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            if (version := int(archive["format"])) <= FORMAT:
                return json.loads(archive["json"].tobytes(), object_hook=rebuilt)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a model from `dwsi acronyms train`, or damaged") from error
    raise InputError(f"{path}: its format, {version}, is from a later release. Upgrade dwsi_ppl")
