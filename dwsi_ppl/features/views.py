"""What a model may see beside word ids: vectors for words, and encodings of whole contexts."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from dwsi_ppl.arrays import main_axes, unit
from dwsi_ppl.features.normal_form import legible

VECTOR_LENGTH = 3.0  # With it, standard normal sense vectors give words a realistic spread.
ENCODED_WORDS = 15  # a side


def word_vectors(found: Mapping[str, np.ndarray], words: Sequence[str]) -> np.ndarray:
    """[words, dimensions], all of one length. A word without a vector gets a random one."""
    dimensions = len(next(iter(found.values())))

    def vector(word: str) -> np.ndarray:
        if word in found:
            return found[word]
        return np.random.default_rng(_hash(word)).normal(size=dimensions)

    vectors = np.array([vector(word) for word in words], np.float32).reshape(-1, dimensions)
    return VECTOR_LENGTH * vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)


def passages(uses: pl.DataFrame) -> pl.Series:
    """The text that an encoder sees of each use."""

    def words(side: str) -> pl.Expr:
        return pl.col(side).str.extract_all(r"\S+")

    parts = words("left").list.tail(ENCODED_WORDS), "word", words("right").list.head(ENCODED_WORDS)
    return uses.select(legible(pl.concat_list(parts).list.join(" "))).to_series()


def sample(uses: pl.DataFrame, times: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` rows, drawn by a hash from each time in turn, so that rare times lose none."""
    hashes = np.array([_hash(text) for text in passages(uses)])
    turn = pl.DataFrame({"turn": hashes, "time": times}).select(
        pl.col("turn").rank("ordinal").over("time")
    )
    return np.lexsort((hashes, turn["turn"].to_numpy()))[:most]


@dataclass(frozen=True)
class Projection:
    """From one view's vectors to its few features."""

    mean: np.ndarray
    axes: np.ndarray  # [dimensions, features]
    words: list[str] = field(default_factory=list)  # The dimensions, if they are substitutes.

    @classmethod
    def principal(cls, vectors: np.ndarray, features: int, weight: float) -> "Projection":
        """The principal axes, scaled so that the features' root mean square is `weight`."""
        axes = main_axes(vectors - vectors.mean(0), features)
        scale = weight / max((vectors @ axes).var(0).mean(), 1e-12) ** 0.5
        return cls(vectors.mean(0), (scale * axes).astype(np.float32))

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.mean) @ self.axes


@dataclass(frozen=True)
class MeaningMap:
    """From a word's own vector and its slot's to its meaning, of unit length."""

    word: Projection
    slot: Projection | None = None
    slot_weight: float = 0.0  # The slot has this part in the cosine of two meanings.

    def __call__(self, words: np.ndarray, slots: np.ndarray) -> np.ndarray:
        if self.slot is None:
            return unit(self.word(words))
        word, slot = unit(self.word(words)), unit(self.slot(slots))
        return np.hstack([(1 - self.slot_weight) ** 0.5 * word, self.slot_weight**0.5 * slot])


@dataclass(frozen=True)
class Encodings:
    """The views of a sample of a target's uses, side by side. A run stores these fields."""

    projections: dict[str, Projection]  # By view.
    rows: np.ndarray  # The uses in the sample.
    values: np.ndarray  # [those uses, features]
    by_meaning: bool = False  # Whether the tree of meaning tells this target's senses apart.
    meaning_map: MeaningMap | None = None  # It gives the view "word".
    form: str | None = None  # If given, every use is read with this in place of its own form.

    def of_all(self, uses: int) -> np.ndarray:
        """[uses, features], with NaN outside the sample."""
        table = np.full((uses, self.values.shape[1]), np.nan, np.float32)
        table[self.rows] = self.values
        return table


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=7).digest())
