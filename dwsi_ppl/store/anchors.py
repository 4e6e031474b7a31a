"""Knowing a use by its text, whatever its id, file or date.

A use's *anchor* is the text on both sides of its word. Its *key* is a short digest of the anchor.
"""

import hashlib
from collections.abc import Iterable
from difflib import SequenceMatcher

import numpy as np
import polars as pl

NOWHERE = -1
_LETTERS, _WORD = 40, " … "  # An anchor has so many letters on each side of this sign.
_ALIKE = 0.8  # An edited use keeps this part of its anchor's letters.


def sides() -> list[pl.Expr]:
    """`left` and `right` near the word, without case or punctuation."""

    def plain(text: pl.Expr) -> pl.Expr:
        return text.fill_null("").str.to_lowercase().str.replace_all(r"\W+", " ").str.strip_chars()

    return [
        plain(pl.col("left").str.tail(3 * _LETTERS)).str.tail(_LETTERS),
        plain(pl.col("right").str.head(3 * _LETTERS)).str.head(_LETTERS),
    ]


def of(uses: pl.DataFrame) -> pl.Series:
    """Each use's anchor. Repeats are numbered, so that no two are equal."""
    quotes = uses.select(quote=pl.concat_str(sides(), separator=_WORD))
    repeat = pl.int_range(pl.len()).over("quote")
    numbered = pl.when(repeat > 0).then(pl.format("{} #{}", "quote", repeat + 1)).otherwise("quote")
    return quotes.select(anchor=numbered).to_series()


def keys(anchors: Iterable[str]) -> pl.Series:
    digests = [hashlib.sha256(anchor.encode()).hexdigest()[:12] for anchor in anchors]
    return pl.Series("key", digests, pl.String)


def locate(wanted: pl.Series, among: pl.Series) -> np.ndarray:
    """The row of each `wanted` anchor, or NOWHERE. A small edit on one side is allowed for."""
    places = np.arange(len(among))
    rows = wanted.replace_strict(among, places, default=NOWHERE).to_numpy().astype(int)
    for side in ("left", "right") if (rows == NOWHERE).any() else ():
        lost = _with_sole_side(wanted, np.flatnonzero(rows == NOWHERE), side)
        free = _with_sole_side(among, np.setdiff1d(places, rows), side)
        for _, place, old, row, new in lost.join(free, side).rows():
            if SequenceMatcher(None, old, new).ratio() >= _ALIKE:
                rows[place] = row
    return rows


def _with_sole_side(anchors: pl.Series, rows: np.ndarray, side: str) -> pl.DataFrame:
    """Those of the `rows` that no other shares this side with: the side, the row and the anchor."""
    chosen = anchors.gather(rows)
    text = chosen.str.split(_WORD).list.get(int(side == "right"), null_on_oob=True)
    return pl.DataFrame({side: text, "row": rows, "anchor": chosen}).filter(text.is_unique())
