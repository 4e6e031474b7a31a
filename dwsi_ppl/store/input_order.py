"""Putting the targets' rows back into the order of the input, without holding them all."""

import io
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

import numpy as np
import polars as pl

from dwsi_ppl.arrays import inverse

STRETCH = 1 << 21  # rows
Pieces = dict[int, Callable[[], pl.DataFrame]]  # a target's rows, by their stretch of the input


class Spool:
    """Where rows wait. `order` has the number of each row's target. Safe in threads."""

    def __init__(self, order: np.ndarray, file: IO[bytes]) -> None:
        self._stretches = np.split(order, range(STRETCH, len(order), STRETCH))
        self._counts = [np.bincount(stretch) for stretch in self._stretches]
        self._file, self._lock = file, threading.Lock()

    def pieces(self, number: int, table: pl.DataFrame) -> Pieces:
        """They can be read for as long as the spool is open."""
        if len(self._stretches) == 1:
            return {0: table.clone}
        sizes = np.array([count[number : number + 1].sum() for count in self._counts])
        return {
            stretch: self._kept(table[end - sizes[stretch] : end])
            for stretch, end in enumerate(sizes.cumsum())
            if sizes[stretch]
        }

    def interleaved(self, targets: Iterable[Pieces]) -> Iterator[pl.DataFrame]:
        """All targets' rows, a stretch at a time. The targets come by their numbers."""
        targets = list(targets)
        for number, stretch in enumerate(self._stretches):
            places = inverse(stretch.argsort(kind="stable"))
            yield pl.concat(own[number]() for own in targets if number in own)[places]

    def _kept(self, rows: pl.DataFrame) -> Callable[[], pl.DataFrame]:
        rows.write_parquet(content := io.BytesIO(), compression="lz4", statistics=False)
        with self._lock:
            place = self._file.seek(0, io.SEEK_END), self._file.write(content.getbuffer())
        return partial(self._read, *place)

    def _read(self, offset: int, length: int) -> pl.DataFrame:
        with self._lock:
            self._file.seek(offset)
            content = self._file.read(length)
        return pl.read_parquet(content)


@contextmanager
def spool(order: pl.DataFrame) -> Iterator[Spool]:
    with tempfile.TemporaryFile() as file:
        yield Spool(order["target"].to_numpy(), file)
