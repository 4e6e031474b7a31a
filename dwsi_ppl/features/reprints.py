"""Uses that repeat another's text, as an advert, a syndicated story or a retweet does."""

import numpy as np
import polars as pl

from dwsi_ppl.arrays import lengths
from dwsi_ppl.features.vocabulary import Tokens

NEAR = 5  # words a side that are compared
_LONG = 7  # Two uses do not share so many words by chance.
_SHORT, _OFTEN = 4, 5  # Nor do _OFTEN uses share _SHORT words.


def originals(tokens: Tokens, times: np.ndarray) -> np.ndarray:
    """For each use, the index of the earliest use that it copies, or else its own index."""
    near, found = tokens.within(NEAR).codes, np.arange(len(times))
    keys = pl.DataFrame(near, orient="row").hash_rows()
    repeated = np.flatnonzero(keys.is_duplicated())
    by_time = repeated[np.argsort(times[repeated], kind="stable")]
    _, firsts, kind, copies = np.unique(
        keys.to_numpy()[by_time], return_index=True, return_inverse=True, return_counts=True
    )
    words = lengths(near[by_time])
    is_copy = (words >= _LONG) | ((words >= _SHORT) & (copies[kind] >= _OFTEN))
    found[by_time[is_copy]] = by_time[firsts[kind[is_copy]]]
    return found
