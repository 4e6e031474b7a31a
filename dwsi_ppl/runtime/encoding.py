"""What the pretrained models add to a target: views of a sample of its uses, or else its words."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.features import views
from dwsi_ppl.features.corpus_model import CorpusModel
from dwsi_ppl.features.encoder import Encoder
from dwsi_ppl.features.masked import MaskedModel
from dwsi_ppl.features.normal_form import legible
from dwsi_ppl.features.substitutes import Slots, forms_of
from dwsi_ppl.features.tokens import Tokeniser
from dwsi_ppl.features.vocabulary import Tokens
from dwsi_ppl.findings.target import Target

Progress = Callable[[int], None] | None

ENCODED_USES = 4096  # of one target; the words carry the rest
COMMON_SUBSTITUTES = 256
FAMILIAR = 0.3  # the part of its uses in which the model must guess a word in capitals


class View(NamedTuple):
    """A stretch of `Data.encodings`, and its weights."""

    features: int
    for_meanings: float  # where the language model can tell the word's senses apart
    for_subjects: float  # elsewhere


VIEWS = {
    "slot": View(32, 1.25, 0.65),
    "substitutes": View(8, 0.5, 0.3),
    "passage": View(16, 0.6, 1.0),
}


class Encoded(NamedTuple):
    encodings: np.ndarray | None = None  # [uses, features], NaN outside the sample
    projections: Mapping[str, Any] = {}  # by view
    by_meaning: bool = False

    def saved(self) -> dict[str, Any]:
        if self.encodings is None:
            return {}
        rows = np.flatnonzero(np.isfinite(self.encodings[:, 0]))
        return {"projections": self.projections, "encoded": rows, "encodings": self.encodings[rows]}

    @classmethod
    def of(cls, target: Target) -> "Encoded":
        """Those with which it was fitted."""
        if "projections" not in (saved := target.senses.predictor):
            return cls()
        features = sum(own["axes"].shape[1] for own in saved["projections"].values())
        encodings = np.full((len(target.uses), features), np.nan, "f4")
        if "encoded" in saved:  # format 1 kept none
            encodings[saved["encoded"]] = saved["encodings"]
        return cls(encodings, saved["projections"], target.senses.topics is not None)


class Pretrained(NamedTuple):
    encoder: Encoder | None = None
    lm: MaskedModel | CorpusModel | None = None
    as_words: bool = False  # the model has no views, and takes the substitutes as its words

    def work(self, uses: int) -> int:
        """How much progress a target of this size makes."""
        sampled = uses if self.as_words else min(uses, ENCODED_USES)
        return sampled * (bool(self.encoder) + bool(self.lm))

    def tokens(
        self, uses: pl.DataFrame, tokeniser: Tokeniser, window: int, progress: Progress = None
    ) -> Tokens:
        """The words that the model is given: those of the contexts, or every use's substitutes."""
        if not (self.as_words and len(uses)):
            return tokeniser.contexts(uses, window)
        forms, parts = forms_of(uses), []
        for first in range(0, len(uses), ENCODED_USES):
            slots = self._slots(uses.slice(first, ENCODED_USES), progress).without(forms)
            parts.append(slots.tokens(2 * window).with_columns(pl.col("use") + first))
        return Tokens.of(pl.concat(parts), len(uses), 2 * window)

    def encode(self, target: Target, progress: Progress) -> tuple[Target, Encoded]:
        """The target with its masked slots, and its encodings."""
        if not (self.encoder or self.lm):
            return target, Encoded()
        rows = views.sample(target.uses, target.times, ENCODED_USES)
        uses, slots, by_meaning = target.uses[rows], None, False
        if self.lm:
            slots = self._slots(uses, None if self.as_words else progress)
            by_meaning = _tells_meanings(slots, uses)
            slots = slots.without(forms_of(uses))
            target = replace(target, masked=rows, slots=slots.compact())
        if self.as_words:
            return target, Encoded()

        common = slots.commonest(COMMON_SUBSTITUTES) if slots else []
        found, projections = self._vectors(uses, slots, common, progress), {}
        for name, vectors in found.items():
            weight = VIEWS[name].for_meanings if by_meaning else VIEWS[name].for_subjects
            projections[name] = views.principal_axes(vectors, VIEWS[name].features, weight)
        if slots:
            projections["substitutes"]["words"] = common
        sampled = _projected(found, projections)
        encodings = np.full((len(target.uses), sampled.shape[1]), np.nan, np.float32)
        encodings[rows] = sampled
        return target, Encoded(encodings, projections, by_meaning)

    def encode_new(self, uses: pl.DataFrame, projections: Mapping[str, Any]) -> np.ndarray:
        """Encodings of all `uses`, like those of a fitted target."""
        common, parts = projections.get("substitutes", {}).get("words", []), []
        for stretch in uses.iter_slices(ENCODED_USES):
            slots = self._slots(stretch, None).without(forms_of(uses)) if self.lm else None
            parts.append(_projected(self._vectors(stretch, slots, common, None), projections))
        return np.vstack(parts)

    def _slots(self, uses: pl.DataFrame, progress: Progress) -> Slots:
        assert self.lm is not None
        left, right = uses.select(legible(pl.col("left")), legible(pl.col("right")))
        return self.lm.slots(left.to_list(), right.to_list(), progress)

    def _vectors(
        self, uses: pl.DataFrame, slots: Slots | None, common: list[str], progress: Progress
    ) -> dict[str, np.ndarray]:
        found = {"slot": slots.vectors, "substitutes": slots.profiles_over(common)} if slots else {}
        if self.encoder:
            found["passage"] = self.encoder.encode(views.passages(uses).to_list(), progress)
        return found


def _tells_meanings(slots: Slots, uses: pl.DataFrame) -> bool:
    """An abbreviation that the model doesn't know gets the same substitutes in every sense."""
    capitals = uses["word"].str.contains(r"\p{Lu}.*\p{Lu}").to_numpy().mean() > 0.5
    return not capitals or (slots.pretrained and slots.guessing(forms_of(uses)) >= FAMILIAR)


def _projected(found: Mapping[str, np.ndarray], projections: Mapping[str, Any]) -> np.ndarray:
    return np.hstack([views.project(found[name], projections[name]) for name in found], dtype="f4")
