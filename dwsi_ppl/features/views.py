"""What a model may see beside word ids: vectors for words, and encodings of whole contexts."""

import hashlib
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import polars as pl

from dwsi_ppl.features.encoder import Encoder

VECTOR_LENGTH = 3.0  # at which unit normal sense vectors give words a realistic spread
ENCODED_USES = 4096  # of one target; the words carry the rest
ENCODED_WORDS = 15  # a side
FEATURES = 16


def word_vectors(found: Mapping[str, np.ndarray], words: Sequence[str]) -> np.ndarray:
    """[words, dimensions], all of one length. A word without a vector gets a random one."""
    dimensions = len(next(iter(found.values())))

    def vector(word: str) -> np.ndarray:
        return (
            found[word]
            if word in found
            else np.random.default_rng(_hash(word)).normal(size=dimensions)
        )

    vectors = np.array([vector(word) for word in words], np.float32).reshape(-1, dimensions)
    return VECTOR_LENGTH * vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)


def passages(uses: pl.DataFrame) -> pl.Series:
    def words(side: str) -> pl.Expr:
        return pl.col(side).str.extract_all(r"\S+")

    parts = words("left").list.tail(ENCODED_WORDS), "word", words("right").list.head(ENCODED_WORDS)
    return uses.select(pl.concat_list(parts).list.join(" ")).to_series()


def encode_sample(
    encoder: Encoder, uses: pl.DataFrame, progress: Callable[[int], None] | None
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Encodings [uses, FEATURES], NaN outside the sample, and the projection that gave them."""
    texts = passages(uses)
    sample = np.argsort([_hash(text) for text in texts], kind="stable")[:ENCODED_USES]
    vectors = encoder.encode(texts.gather(sample).to_list(), progress)

    mean = vectors.mean(0)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(vectors.T, bias=True)))
    axes, variances = axes[:, ::-1][:, :FEATURES], variances[::-1][:FEATURES]
    projection = {"mean": mean, "axes": np.float32(axes / max(variances.mean(), 1e-12) ** 0.5)}
    encodings = np.full((len(uses), axes.shape[1]), np.nan, np.float32)
    encodings[sample] = project(vectors, projection)
    return encodings, projection


def project(vectors: np.ndarray, projection: Mapping[str, np.ndarray]) -> np.ndarray:
    return (vectors - projection["mean"]) @ projection["axes"]


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=7).digest())
