"""Passages that repeat another, as an advert or a syndicated story does.

Each run of tokens is hashed. The hashes are dealt into files, so that each can be sorted in memory.
The copy that stays is that of a text drawn at random. Were it the earliest, every formula would
seem to vanish.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl

RUN = 12  # So many words and marks in a row are seldom alike by chance.
_AT_ONCE = 4_000_000  # runs
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_RECORD = np.dtype([("hash", "u8"), ("draw", "f4"), ("place", "u4"), ("batch", "u4")])


def find(
    batches: Iterable[tuple[np.ndarray, np.ndarray]], tokens: int, folder: Path
) -> dict[int, np.ndarray]:
    """From each token's id and text: by batch, the places where a copy starts."""
    files = [folder / f"runs-{n}" for n in range(tokens // _AT_ONCE + 1)]
    for number, (ids, text) in enumerate(batches):
        runs = _runs(ids, text)
        draws = np.random.default_rng(number).random(text.max(initial=0) + 1)
        runs["draw"], runs["batch"] = draws[text[runs["place"]]], number
        dealt = (runs["hash"] >> np.uint64(32)) % np.uint64(len(files))
        for part, path in enumerate(files):
            with path.open("ab") as file:
                runs[dealt == part].tofile(file)
    found = defaultdict(list)
    for path in files:
        copies = _copies(np.fromfile(path, _RECORD))
        path.unlink()
        for number in np.unique(copies["batch"]):
            found[int(number)].append(copies["place"][copies["batch"] == number])
    return {number: np.concatenate(places) for number, places in found.items()}


def _runs(ids: np.ndarray, text: np.ndarray) -> np.ndarray:
    """Those that lie within one text."""
    count = max(len(ids) - RUN + 1, 0)
    hashes, values = np.zeros(count, np.uint64), ids.astype(np.uint64)
    for step in range(RUN):
        hashes += values[step : step + count]
        hashes *= _MULTIPLIER
    places = np.flatnonzero(text[:count] == text[RUN - 1 :])
    runs = np.empty(len(places), _RECORD)
    runs["hash"], runs["place"] = hashes[places], places
    return runs


def _copies(runs: np.ndarray) -> np.ndarray:
    """All but one of each hash."""
    runs = runs[pl.Series(runs["hash"].copy()).is_duplicated().to_numpy()]
    runs = runs[np.lexsort((runs["draw"], runs["hash"]))]
    return runs[1:][runs["hash"][1:] == runs["hash"][:-1]]
