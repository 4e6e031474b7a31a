"""Uses by target: in memory while they are few, and in a private temporary folder after that."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pyarrow as pa

SPILL_AT = 128_000_000  # bytes


class _Part(NamedTuple):
    """A stretch of the input, sorted by target."""

    uses: pl.DataFrame | Path  # a file has one Arrow record batch for each target
    places: dict[str, tuple[int, int, int]]  # a target's number, offset and length


class UseStore:
    """Call `add` for each batch and then `seal`. From then on, any thread may read."""

    def __init__(self) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._waiting: list[pl.DataFrame] = []
        self._bytes = 0.0
        self._parts: list[_Part] = []

    def add(self, uses: pl.DataFrame) -> None:
        # Converting to Arrow and back copies the strings, which frees the documents behind them.
        self._waiting.append(pl.DataFrame(_to_arrow(uses)))
        self._bytes += uses.estimated_size() + 16 * uses.width * uses.height
        if self._bytes > SPILL_AT:
            self._spill(*self._sorted())

    def seal(self) -> None:
        if self._waiting:
            self._parts.append(_Part(*self._sorted()))

    def _sorted(self) -> tuple[pl.DataFrame, dict[str, tuple[int, int, int]]]:
        uses = pl.concat(self._waiting, how="diagonal", rechunk=True)
        uses = uses.sort("target", maintain_order=True)
        self._waiting, self._bytes = [], 0
        runs = uses["target"].rle().struct.unnest()
        runs = runs.select("value", pl.col("len").cum_sum() - pl.col("len"), length="len")
        return uses, {name: (n, at, size) for n, (name, at, size) in enumerate(runs.rows())}

    def _spill(self, uses: pl.DataFrame, places: dict[str, tuple[int, int, int]]) -> None:
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="dwsi-")
        path = Path(self._folder.name) / f"{len(self._parts)}.arrow"
        (batch,) = _to_arrow(uses).combine_chunks().to_batches()
        options = pa.ipc.IpcWriteOptions(compression="lz4")
        try:
            with pa.ipc.new_file(str(path), batch.schema, options=options) as writer:
                for _, offset, length in places.values():
                    writer.write_batch(batch.slice(offset, length))
        except OSError as error:
            raise OSError(
                f"cannot keep uses in {self._folder.name} ({error}). "
                "Set TMPDIR to a folder with more room"
            ) from error
        self._parts.append(_Part(path, places))

    def of_target(self, target: str) -> Iterator[pl.DataFrame]:
        for uses, places in self._parts:
            if target not in places:
                continue
            number, offset, length = places[target]
            if isinstance(uses, Path):
                with pa.OSFile(str(uses)) as file:
                    yield pl.DataFrame(pa.ipc.open_file(file).get_batch(number))
            else:
                yield uses.slice(offset, length)

    def in_order(self, *columns: str) -> Iterator[pl.DataFrame]:
        """All uses in input order, with `row` and these columns, or by default all columns."""
        wanted = pl.col("row", *columns) if columns else pl.all()
        for uses, _ in self._parts:
            part = pl.scan_ipc(uses, glob=False) if isinstance(uses, Path) else uses.lazy()
            yield part.select(wanted).sort("row").collect()

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()


def _to_arrow(uses: pl.DataFrame) -> pa.Table:
    return uses.to_arrow(compat_level=pl.CompatLevel.oldest())
