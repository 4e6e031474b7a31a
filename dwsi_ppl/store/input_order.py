"""Putting the targets' rows back into the order of the input, without holding them all."""

import io
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

STRETCH = 1 << 21  # rows


def interleaved(tables: Iterable[pl.DataFrame], order: np.ndarray) -> Iterator[pl.DataFrame]:
    """The rows of `tables`, a stretch at a time. `order` says which table gives each row."""
    stretches = np.split(order, range(STRETCH, len(order), STRETCH))
    for stretch, pieces in zip(stretches, _pieces(tables, stretches), strict=True):
        yield pl.concat(pieces)[stretch.argsort(kind="stable").argsort()]


def _pieces(
    tables: Iterable[pl.DataFrame], stretches: list[np.ndarray]
) -> Iterator[list[pl.DataFrame]]:
    """For each stretch, its rows of each table. Those of later stretches wait on disk."""
    if len(stretches) == 1:
        yield list(tables)
        return
    counts = [np.bincount(stretch) for stretch in stretches]
    places = defaultdict(list)
    with tempfile.TemporaryFile() as file:
        for number, table in enumerate(tables):
            first = 0
            for stretch, count in enumerate(counts):
                if rows := int(count[number : number + 1].sum()):
                    piece = io.BytesIO()
                    table.slice(first, rows).write_parquet(piece, compression="lz4")
                    places[stretch].append((file.tell(), file.write(piece.getbuffer())))
                    first += rows

        def read(offset: int, length: int) -> pl.DataFrame:
            file.seek(offset)
            return pl.read_parquet(file.read(length))

        for stretch in range(len(stretches)):
            yield [read(*place) for place in places[stretch]]
