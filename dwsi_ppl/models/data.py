"""What a model is given."""

import unicodedata
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, UInt32

_UNREAD: Any = None  # A model that reads such a field is always given it.


class Data(NamedTuple):
    """A minibatch of one target's uses. Axes are padded, and the masks mark what is real.

    Read fields by name: later releases may add more.
    """

    words: Int[Array, "uses slots"]
    present: Bool[Array, "uses slots"]
    period: Int[Array, "uses"]
    distance: Int[Array, "slots"]  # from the target word, starting at 1
    senses: Bool[Array, "senses"]
    vocabulary: Bool[Array, "vocabulary"]
    periods: Bool[Array, "periods"]
    frequency: Float[Array, "vocabulary"]  # among the target's context words; sums to 1
    period_frequency: Float[Array, "periods vocabulary"] | None = None  # for a model's own guide
    vectors: Float[Array, "vocabulary dimensions"] | None = None  # with --vectors
    encodings: Float[Array, "uses features"] | None = None  # a language model's views
    encoded: Bool[Array, "uses"] | None = None
    labels: Int[Array, "uses"] | None = None  # the sense that the user gave, or -1
    years: Float[Array, "periods"] = _UNREAD  # when each period starts
    period_length: Float[Array, ""] = _UNREAD  # in years
    # A model gets the following only if it reads them.
    covariates: Mapping[str, Array] = _UNREAD  # [uses] for each column of the input
    document: Int[Array, "uses"] = _UNREAD
    documents: Bool[Array, "documents"] = _UNREAD
    word_codes: UInt32[Array, "vocabulary"] = _UNREAD  # for `word_id`

    def word_id(self, word: str) -> Int[Array, ""]:
        """A context word's place in the vocabulary. One that it lacks gets a place past the end."""
        is_it = self.word_codes == jnp.uint32(word_code(word))
        return jnp.where(is_it.any(), is_it.argmax(), len(is_it))

    @property
    def allowed(self) -> Bool[Array, "#uses senses"]:
        """The senses that each use may have: its label, or else any."""
        if self.labels is None:
            return self.senses[None]
        labels = self.labels[:, None]
        return self.senses & ((labels < 0) | (labels == jnp.arange(len(self.senses))))


def word_code(word: str) -> int:
    """A checksum, since a compiled model can be given numbers but no text."""
    return zlib.crc32(unicodedata.normalize("NFKC", word).casefold().encode())


class Sketch(NamedTuple):
    """A quick fit with one sense per use, from which gradient steps can start."""

    word_probs: Float[Array, "senses vocabulary"]
    shares: Float[Array, "senses"]
    period_shares: Float[Array, "periods senses"]
