"""One target as one file: a zip of JSON, Parquet and NumPy arrays. It holds no code."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from dwsi_ppl.features.periods import Periods
from dwsi_ppl.features.substitutes import Slots
from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.findings.target import Reprints, Senses, Target
from dwsi_ppl.store import format1

_ARRAY = "@array"
_TEXT = ("left", "word", "right", "source", "start", "end")


def write(path: Path, target: Target) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        stored: list[np.ndarray] = []

        def add(name: str, content: bytes | str, method: int = zipfile.ZIP_STORED) -> None:
            archive.writestr(zipfile.ZipInfo(name), content, method, compresslevel=1)

        def store(values: np.ndarray | np.generic) -> dict[str, str]:
            array = np.asarray(values)
            for number, own in enumerate(stored):  # the shares, say, which are also a site
                if own.dtype == array.dtype and np.array_equal(own, array):
                    return {_ARRAY: f"{number}.npy"}
            np.save(content := io.BytesIO(), array, allow_pickle=False)
            sample = array.flat[:: array.size // 1009 | 1]
            sparse = np.count_nonzero(sample) < len(sample) / 2  # padding; little else compresses
            method = zipfile.ZIP_DEFLATED if sparse else zipfile.ZIP_STORED
            add(name := f"{len(stored)}.npy", content.getvalue(), method)
            stored.append(array)
            return {_ARRAY: name}

        uses = io.BytesIO()
        target.all_uses.write_parquet(uses, compression_level=1)
        add("uses.parquet", uses.getvalue())
        fields = {name: getattr(target, name) for name in Target.__dataclass_fields__}
        fields |= {"uses": None, "posterior": target.posterior and vars(target.posterior)}
        fields["reprints"] = target.reprints and target.reprints.first
        add("target.json", json.dumps(fields, default=store), zipfile.ZIP_DEFLATED)


def read(file: Path | BinaryIO, text: bool = True) -> Target:
    """Its uses' `text` takes longer to read than all the rest."""
    with zipfile.ZipFile(file) as archive:

        def restore(item: dict[str, Any]) -> Any:
            if _ARRAY not in item:
                return item
            return np.load(io.BytesIO(archive.read(item[_ARRAY])), allow_pickle=False)

        fields = json.loads(archive.read("target.json"), object_hook=restore)
        uses = pl.scan_parquet(archive.read("uses.parquet"))
    fields["uses"] = (uses if text else uses.drop(_TEXT)).collect()
    periods = Periods(*fields["periods"])
    fields["periods"] = periods._replace(unit=Unit(periods.unit))
    fields["posterior"] = fields["posterior"] and Senses(**format1.upgraded(fields["posterior"]))
    fields["slots"] = fields.get("slots") and Slots(*fields["slots"])
    if (first := fields.pop("reprints", None)) is not None:
        fields["reprints"] = Reprints(fields["uses"], first)
    return Target(**fields).with_uses(fields["uses"])
