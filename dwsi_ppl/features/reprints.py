"""Uses that repeat another's text, as an advert, a syndicated story or a retweet does."""

import numpy as np
import polars as pl

NEAR = 5  # words a side that are compared
_LONG = 7  # words, which are not the same by chance
_SHORT, _OFTEN = 4, 5  # nor are so many words, so many times


def originals(tokens: pl.DataFrame, window: int, times: np.ndarray) -> np.ndarray:
    """For each use, the earliest that has its words. `tokens` are `vocabulary.tokens`."""
    place = pl.col("slot") % window + NEAR * (pl.col("slot") >= window)
    near = tokens.filter(pl.col("slot") % window < NEAR)
    use, slot, word = near.select("use", place, pl.col("word").hash()).get_columns()
    hashes = np.zeros((len(times), 2 * NEAR), np.uint64)
    hashes[use.to_numpy(), slot.to_numpy()] = word.to_numpy()
    keys = hashes @ (np.random.default_rng(0).integers(2**63, size=2 * NEAR, dtype="u8") * 2 + 1)
    by_time = np.argsort(times, kind="stable")
    _, firsts, kind, copies = np.unique(
        keys[by_time], return_index=True, return_inverse=True, return_counts=True
    )
    words = np.count_nonzero(hashes, axis=1)[by_time]
    is_copy = (words >= _LONG) | ((words >= _SHORT) & (copies[kind] >= _OFTEN))
    found = np.arange(len(times))
    found[by_time[is_copy]] = by_time[firsts[kind[is_copy]]]
    return found
