"""What a model is given."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int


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

    @property
    def allowed(self) -> Bool[Array, "#uses senses"]:
        """The senses that each use may have: its label, or else any."""
        if self.labels is None:
            return self.senses[None]
        labels = self.labels[:, None]
        return self.senses & ((labels < 0) | (labels == jnp.arange(len(self.senses))))


class Sketch(NamedTuple):
    """A quick fit with one sense per use, from which gradient steps can start."""

    word_probs: Float[Array, "senses vocabulary"]
    shares: Float[Array, "senses"]
    period_shares: Float[Array, "periods senses"]
