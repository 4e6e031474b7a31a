"""From the words around uses to arrays of ids."""

from collections.abc import Sequence

import numpy as np
import polars as pl

EMPTY = -1


def tokens(contexts: pl.DataFrame, window: int) -> pl.DataFrame:
    """A row for each word of `Tokeniser.contexts`: its `use`, its `slot` and the `word`."""
    sides = [
        pl.DataFrame(
            {
                "use": np.repeat(np.arange(len(contexts), dtype=np.uint32), lengths),
                "slot": _ranks(lengths) + first,
                "word": contexts[side].filter(lengths > 0).explode(),
            }
        )
        for side, first in (("left", 0), ("right", window))
        for lengths in [contexts[side].list.len().to_numpy().astype(np.int64)]
    ]
    return pl.concat(sides)


def _ranks(lengths: np.ndarray) -> np.ndarray:
    return (np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)).astype("i2")


def vocabulary(tokens: pl.DataFrame, most: int) -> list[str]:
    """The words seen in several uses, the most frequent first. Any other links no two uses."""
    use = pl.col("use")
    counts = tokens.group_by("word").agg(pl.len(), shared=use.min() < use.max()).filter("shared")
    return counts.sort("len", "word", descending=[True, False])["word"].head(most).to_list()


def word_ids(tokens: pl.DataFrame, known: Sequence[str], uses: int, window: int) -> np.ndarray:
    """[uses, slots]: the left words then the right, nearest first, or EMPTY."""
    ids = np.full((uses, 2 * window), EMPTY, np.int32)
    codes = tokens["word"].cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int32)
    ids[tokens["use"].to_numpy(), tokens["slot"].to_numpy()] = codes.fill_null(EMPTY).to_numpy()
    return ids
