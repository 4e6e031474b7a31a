"""Where a run keeps its targets: each in a file of its own, or else in memory."""

import io
from collections.abc import Collection
from pathlib import Path

import polars as pl

from dwsi_ppl.errors import InputError
from dwsi_ppl.files import replacing
from dwsi_ppl.findings.target import Target
from dwsi_ppl.store import target_file
from dwsi_ppl.store.manifest import reading

_IN_MEMORY = 256 << 20  # bytes


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve() / "store"
        self._held: dict[str, bytes] = {}

    def has(self, stem: str, uses: pl.DataFrame | None = None) -> bool:
        """Whether the target was stored whole. A failed one is worth another try.

        If so it takes on these `uses`, which may differ in what no fit reads, such as their source.
        """
        if not self._path(stem).exists():  # an error's traceback would keep the uses in memory
            return False
        try:
            target = self.read(stem)
        except InputError:
            return False
        if uses is not None and not target.all_uses.equals(uses):
            self.write(stem, target.with_uses(uses))
        return target.status != "failed"

    def write(self, stem: str, target: Target) -> None:
        with replacing(self._path(stem)) as scratch:
            target_file.write(scratch, target)

    def read(self, stem: str, text: bool = True) -> Target:
        held, path = self._held.get(stem), self._path(stem)
        with reading(path):
            return target_file.read(io.BytesIO(held) if held else path, text)

    def hold(self, stems: Collection[str]) -> None:
        """Keep a small run in memory, so that it outlives its folder."""
        with reading(self._folder.parent):
            if sum(self._path(stem).stat().st_size for stem in stems) < _IN_MEMORY:
                self._held = {stem: self._path(stem).read_bytes() for stem in stems}

    def _path(self, stem: str) -> Path:
        return self._folder / f"{stem}.zip"


class MemoryStore:
    """Stands in for `Store` when there is no folder."""

    def __init__(self) -> None:
        self._targets: dict[str, Target] = {}
        self.write = self._targets.__setitem__

    def has(self, stem: str, uses: pl.DataFrame | None = None) -> bool:
        return stem in self._targets

    def read(self, stem: str, text: bool = True) -> Target:
        return self._targets[stem]

    def hold(self, stems: Collection[str]) -> None:
        """They are in memory already."""
