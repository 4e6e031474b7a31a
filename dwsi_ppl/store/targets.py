"""Where a run keeps its fitted targets: each in a file of its own, or else in memory."""

import io
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import polars as pl

from dwsi_ppl import archive
from dwsi_ppl.errors import InputError
from dwsi_ppl.files import replacing
from dwsi_ppl.findings.target import Target
from dwsi_ppl.store import manifest, migration

_MOST_BYTES_HELD = 256 << 20


class FolderStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve() / "store"
        self._held: dict[str, bytes] = {}

    def reuse(self, stem: str, uses: pl.DataFrame | None = None) -> bool:
        """Whether a sound fit is stored under this stem. A failed one is worth another try.

        If so, the file is given these `uses`. They may differ in their source, which no fit reads.
        """
        if not self._path(stem).exists():  # An error's traceback would keep the uses in memory.
            return False
        try:
            target = self.read(stem)
        except InputError:
            return False
        if uses is not None and not target.all_uses.equals(uses):
            self.write(stem, target.with_uses(uses))
        return target.status != "failed"

    def write(self, stem: str, target: Target) -> None:
        if target.reprints:  # They hold all the uses, so `read` can take the others from there.
            target = replace(target, uses=target.uses.clear())
        with replacing(self._path(stem)) as scratch:
            archive.write(scratch, manifest.FORMAT_VERSION, target)

    def read(self, stem: str) -> Target:
        with manifest.reading(path := self._path(stem)):
            file = io.BytesIO(self._held.get(stem) or path.read_bytes())
            if (plain := migration.target(file)) is None:
                version, plain = archive.read(file)
                manifest.check_version(path, version)
            target = archive.typed(plain, Target)
            return target.with_uses(target.all_uses)

    def hold(self, stems: Collection[str]) -> None:
        """Keep a small run in memory, so that it outlives its folder."""
        with manifest.reading(self._folder.parent):
            if sum(self._path(stem).stat().st_size for stem in stems) < _MOST_BYTES_HELD:
                self._held = {stem: self._path(stem).read_bytes() for stem in stems}

    def _path(self, stem: str) -> Path:
        return self._folder / f"{stem}.zip"


class MemoryStore:
    """It serves a fit that has no folder."""

    def __init__(self) -> None:
        self._targets: dict[str, Target] = {}
        self.write, self.read = self._targets.__setitem__, self._targets.__getitem__

    def reuse(self, stem: str, uses: pl.DataFrame | None = None) -> bool:
        return stem in self._targets

    def hold(self, stems: Collection[str]) -> None:
        """They are in memory already."""


Store = FolderStore | MemoryStore
