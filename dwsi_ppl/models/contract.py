"""What a model file may hold. docs/reference/model-files.md states the contract."""

from collections.abc import Callable
from typing import Any, NamedTuple

from jaxtyping import Array

from dwsi_ppl.models.constants import Constants
from dwsi_ppl.models.data import Data, Sketch
from dwsi_ppl.models.groups import Grouped, pooled_groups


class Options(NamedTuple):
    """A model's own defaults, set by `OPTIONS` in its file. Most tune gradient steps."""

    window: int = 5
    most_periods: int = 80  # The default --period gives no more than this many.
    # Seek meanings and not topics: choose senses by their gain, and thin out long passages.
    whole_senses: bool = False
    learning_rate: float = 0.1
    weight_decay: float = 0.0
    tolerance: float = 5e-3  # Steps stop when the fit changes by fewer nats a word.
    batch_size: int = 512
    validation: float = 0.1  # This part of each period's uses is held out.
    keep_best: bool = False  # Keep the best step on the held-out uses, and stop soon after it.
    uses_per_year: int | None = None  # Train on no more than this many.
    temperature: float = 1.0  # A use's reported evidence is divided by up to this much.


def start_from_sketch(data: Data, sketch: Sketch) -> dict[str, Array]:
    """The default `start`: first values for the sites that have these names."""
    left = sketch.shares[::-1].cumsum()[::-1]
    return {
        "word_probs": sketch.word_probs,
        "shares": sketch.period_shares,
        "sticks": (sketch.shares / (left + 1e-6)).clip(1e-3, 1 - 1e-3),
    }


class ModelFile(NamedTuple):
    """The contents of a model file, with defaults for what it leaves out."""

    model: Callable[[Data], Any]
    guide: Callable[[Data], Any] | None = None
    start: Callable[[Data, Sketch], dict[str, Array]] = start_from_sketch
    options: Options = Options()
    groups: Callable[[Grouped], Array] = pooled_groups
    constants: Constants | None = None  # A model that was given in memory has None.
    is_built_in: bool = False  # Such a model needs no inspection, as the tests make it.

    @classmethod
    def of(cls, source: Any) -> "ModelFile":
        """From a module, or from a bare model function."""
        return cls(
            getattr(source, "model", source),
            getattr(source, "guide", None),
            getattr(source, "start", start_from_sketch),
            getattr(source, "OPTIONS", Options()),
            getattr(source, "groups", pooled_groups),
            getattr(source, "__constants__", None),
        )
