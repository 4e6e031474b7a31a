"""What language models add to a target: views of a sample of its uses, or else its words."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.features import views
from dwsi_ppl.features.corpus_model import CorpusModel
from dwsi_ppl.features.encoder import DEFAULT_ENCODER, Encoder
from dwsi_ppl.features.masked import DEFAULT_LM, MaskedModel
from dwsi_ppl.features.normal_form import legible
from dwsi_ppl.features.substitutes import Slots, forms_of
from dwsi_ppl.features.views import Encodings, Projection
from dwsi_ppl.features.vocabulary import Tokens
from dwsi_ppl.findings.target import Target

Progress = Callable[[int], None] | None

ENCODED_USES = 4096  # So many of a target's uses are encoded. The words carry the rest.
COMMON_SUBSTITUTES = 256
FAMILIAR = 0.3  # A model knows a word in capitals if it guesses it in this part of its uses.


class View(NamedTuple):
    """A stretch of `Data.encodings`, and its weights."""

    features: int
    for_meanings: float  # This holds where the language model can tell the word's senses apart,
    for_subjects: float  # and this elsewhere.


VIEWS = {
    "slot": View(32, 1.25, 0.65),
    "substitutes": View(8, 0.5, 0.3),
    "passage": View(16, 0.6, 1.0),
}


class LanguageModels(NamedTuple):
    encoder: Encoder | None = None
    lm: MaskedModel | CorpusModel | None = None
    as_words: bool = False  # If so, the model takes no views, and the substitutes are its words.

    @classmethod
    def named(cls, encoder: object, lm: object, as_words: bool) -> "LanguageModels":
        """Each is a hub name or a folder, True for the default, or None."""
        return cls(
            Encoder(DEFAULT_ENCODER if encoder is True else str(encoder)) if encoder else None,
            MaskedModel(DEFAULT_LM if lm is True else str(lm)) if lm else None,
            as_words,
        )

    def texts_to_encode(self, uses: int) -> int:
        sampled = uses if self.as_words else min(uses, ENCODED_USES)
        return sampled * (bool(self.encoder) + bool(self.lm))

    def substitutes_as_words(self, uses: pl.DataFrame, window: int, progress: Progress) -> Tokens:
        forms, parts = forms_of(uses), []
        for first in range(0, len(uses), ENCODED_USES):
            slots = self._slots(uses.slice(first, ENCODED_USES), progress).without(forms)
            parts.append(slots.tokens(2 * window).with_columns(pl.col("use") + first))
        return Tokens.of(pl.concat(parts), len(uses), 2 * window)

    def encode(self, target: Target, progress: Progress) -> Target:
        """The target with its masked slots and its encodings."""
        if not (self.encoder or self.lm):
            return target
        rows = views.sample(target.uses, target.times, ENCODED_USES)
        uses, slots, by_meaning = target.uses[rows], None, False
        if self.lm:
            slots = self._slots(uses, None if self.as_words else progress)
            by_meaning = _tells_meanings(slots, uses)
            slots = slots.without(forms_of(uses))
            target = replace(target, masked=rows, slots=slots.compact())
        if self.as_words:
            return target

        common = slots.commonest(COMMON_SUBSTITUTES) if slots else []
        by_view, projections = self._vectors(uses, slots, common, progress), {}
        for name, vectors in by_view.items():
            weight = VIEWS[name].for_meanings if by_meaning else VIEWS[name].for_subjects
            projections[name] = Projection.principal(vectors, VIEWS[name].features, weight)
        if slots:
            projections["substitutes"] = replace(projections["substitutes"], words=common)
        values = _projected(by_view, projections)
        return replace(target, encodings=Encodings(projections, rows, values, by_meaning))

    def encode_like(self, fitted: Encodings, uses: pl.DataFrame) -> Encodings:
        """Encode all these `uses`, by the projections of a fitted target."""
        projections, parts = fitted.projections, []
        common = projections["substitutes"].words if self.lm else []
        for stretch in uses.iter_slices(ENCODED_USES):
            slots = self._slots(stretch, None).without(forms_of(uses)) if self.lm else None
            parts.append(_projected(self._vectors(stretch, slots, common, None), projections))
        return Encodings(projections, np.arange(len(uses)), np.vstack(parts))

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


def _projected(
    by_view: Mapping[str, np.ndarray], projections: Mapping[str, Projection]
) -> np.ndarray:
    return np.hstack([projections[name](by_view[name]) for name in by_view], dtype=np.float32)
