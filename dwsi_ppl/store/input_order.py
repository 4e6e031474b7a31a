"""Putting the targets' rows back into the order of the input, without holding them all."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

STRETCH = 1 << 21  # With more rows than this, the targets' tables wait on disk.


def in_input_order(tables: Iterable[pl.DataFrame], order: np.ndarray) -> Iterator[pl.DataFrame]:
    """All rows, a stretch at a time. `order` has the number of each row's table."""
    with tempfile.TemporaryDirectory() as folder:

        def waiting(number: int, table: pl.DataFrame) -> pl.LazyFrame:
            if len(order) <= STRETCH:
                return table.lazy()
            table.write_parquet(path := Path(folder, str(number)), compression="lz4")
            return pl.scan_parquet(path, glob=False)

        frames = [waiting(*pair) for pair in enumerate(tables)]
        taken = np.zeros(len(frames), int)
        for stretch in np.split(order, range(STRETCH, len(order), STRETCH)):
            counts = np.bincount(stretch, minlength=len(frames))
            rows = pl.concat(frames[n].slice(taken[n], counts[n]) for n in np.flatnonzero(counts))
            yield rows.collect()[np.argsort(stretch.argsort(kind="stable"))]
            taken += counts
