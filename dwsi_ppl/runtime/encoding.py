"""What language models add to a target: views of a sample of its uses, or else its words."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.arrays import unit
from dwsi_ppl.features import meaning_map, views
from dwsi_ppl.features.corpus_model import CorpusModel
from dwsi_ppl.features.encoder import Encoder
from dwsi_ppl.features.masked import MaskedModel
from dwsi_ppl.features.normal_form import fold, legible
from dwsi_ppl.features.passages import passages
from dwsi_ppl.features.pretrained.language_model import LanguageModel
from dwsi_ppl.features.substitutes import Slots, forms_of, relatives
from dwsi_ppl.features.unmasked import Readings, UnmaskedModel
from dwsi_ppl.features.views import Encodings, Projection
from dwsi_ppl.features.vocabulary import Tokens
from dwsi_ppl.findings.target import Target
from dwsi_ppl.runtime import subjects
from dwsi_ppl.runtime.preparation import problem_of
from dwsi_ppl.settings import Settings

Progress = Callable[[int], None] | None

MASKED_USES = 200  # So many uses are also read with the word masked, for `shift` and for names.
COMMON_SUBSTITUTES = 256
_AT_ONCE = 4096  # uses, where all are encoded


class View(NamedTuple):
    """A stretch of `Data.encodings`, and its weights."""

    features: int
    for_meanings: float  # This holds where the target's senses are told by meaning,
    for_subjects: float  # and this elsewhere.


VIEWS = {
    "word": View(32, 1.25, 0.4),  # the word's own vector, after the map
    "context": View(16, 0.3, 0.65),  # the mean of its passage, from the same pass
    "slot": View(32, 1.25, 0.65),  # These two are the corpus model's.
    "substitutes": View(8, 0.5, 0.3),
    "passage": View(16, 0.6, 1.0),  # This is the encoder's.
}


@dataclass(frozen=True)
class LanguageModels:
    encoder: Encoder | None = None
    lm: MaskedModel | CorpusModel | None = None  # It sees a use without its word,
    reader: UnmaskedModel | None = None  # and this sees the word too.
    as_words: bool = False  # If so, the model takes no views, and the substitutes are its words.
    targets: Collection[str] = ()  # The forms of all targets, which share the reader's passes.

    def with_pretrained(self, model: LanguageModel, as_words: bool) -> "LanguageModels":
        if as_words:
            return replace(self, lm=MaskedModel(model), as_words=True)
        masked = MaskedModel(model) if MaskedModel.suits(model) else None
        return replace(self, lm=masked, reader=UnmaskedModel(model))

    @property
    def pretrained(self) -> LanguageModel | None:
        if isinstance(self.lm, MaskedModel):
            return self.lm.model
        return self.reader.model if self.reader else None

    def __bool__(self) -> bool:
        return bool(self.encoder or self.lm or self.reader)

    def texts_to_encode(self, uses: int, settings: Settings) -> int:
        sampled = uses if self.as_words else settings.uses_to_encode(uses)
        masked = min(sampled, MASKED_USES) if self.reader else sampled
        return sampled * (bool(self.encoder) + bool(self.reader)) + masked * bool(self.lm)

    def substitutes_as_words(self, uses: pl.DataFrame, window: int, progress: Progress) -> Tokens:
        forms, parts = forms_of(uses), []
        for first in range(0, len(uses), _AT_ONCE):
            slots = self._slots(uses.slice(first, _AT_ONCE), progress).without(forms)
            parts.append(slots.tokens(2 * window).with_columns(pl.col("use") + first))
        return Tokens.of(pl.concat(parts), len(uses), 2 * window)

    def encode(
        self, target: Target, settings: Settings, stop_words: Collection[str], progress: Progress
    ) -> Target:
        """The target with its encodings, and with the slots from which its senses are named."""
        if not self:
            return target
        rows = views.sample(target.uses, target.times, settings.uses_to_encode(len(target.uses)))
        uses, by_view, by_meaning = target.uses[rows], {}, False
        forms, common, learnt_map = forms_of(uses), [], None

        def stored(slots: Slots, rows: np.ndarray) -> Slots:
            slots = slots.stored(rows)
            unfit = [w for w in slots.words if w in stop_words or len(w.encode()) < 3]
            return replace(slots, unfit_names=sorted({*unfit, *relatives(slots.words, forms)}))

        if self.lm:
            masked = rows[:MASKED_USES] if self.reader else rows
            slots = self._slots(target.uses[masked], None if self.as_words else progress)
            target = replace(target, slots=stored(slots := slots.without(forms), masked))
        if self.as_words:
            return target
        if self.reader:
            read = self.reader.read(passages(uses), self.targets, progress)
            learnt_map = meaning_map.for_model(self.reader, read)
            by_view = _own_views(read, learnt_map)
            guessed = read.guesses, read.probabilities, self.reader.model.words
            readings = stored(Slots.of_tokens(by_view["word"], *guessed), rows)
            target, by_meaning = self._with_readings(target, readings, settings)
        elif self.lm:
            common = slots.commonest(COMMON_SUBSTITUTES)
            by_view = _slot_views(slots, common)
            # The corpus model gives an abbreviation the same substitutes in every sense.
            by_meaning = uses["word"].str.contains(r"\p{Lu}.*\p{Lu}").to_numpy().mean() <= 0.5
        by_view |= self._encoder_views(uses, progress)

        projections = {}
        for name, vectors in by_view.items():
            weight = VIEWS[name].for_meanings if by_meaning else VIEWS[name].for_subjects
            projections[name] = Projection.principal(vectors, VIEWS[name].features, weight)
        if common:
            projections["substitutes"] = replace(projections["substitutes"], words=common)
        values = _projected(by_view, projections)
        encodings = Encodings(projections, rows, values, bool(by_meaning), learnt_map)
        return with_a_word_in_each_use(replace(target, encodings=encodings))

    def encode_like(self, fitted: Encodings, uses: pl.DataFrame) -> Encodings:
        """Encode all these `uses`, by the projections of a fitted target."""
        parts = []
        for stretch in uses.iter_slices(_AT_ONCE):
            by_view = {}
            if self.reader and fitted.meaning_map:
                by_view = _own_views(self.reader.read(passages(stretch)), fitted.meaning_map)
            elif self.lm:
                slots = self._slots(stretch, None).without(forms_of(uses))
                by_view = _slot_views(slots, fitted.projections["substitutes"].words)
            parts.append(
                _projected(by_view | self._encoder_views(stretch, None), fitted.projections)
            )
        return replace(fitted, rows=np.arange(len(uses)), values=np.vstack(parts))

    def _with_readings(
        self, target: Target, readings: Slots, settings: Settings
    ) -> tuple[Target, bool]:
        """Also says whether the target's senses can be told by meaning."""
        assert self.reader is not None
        model, uses = self.reader.model, target.uses[readings.rows]
        words = uses.select(legible(pl.col("word"))).to_series().to_list()
        texts = [passage.text for passage in passages(uses.head(MASKED_USES))]
        # Where most words come in pieces, pieces are no sign of anything, and make no names.
        has_whole_words = model.has_whole_words(texts)
        times = target.times[readings.rows]
        familiar = subjects.familiarity(model, words, readings, times) if has_whole_words else 1.0
        has_names = has_whole_words and np.median(model.piece_counts(words)) == 1
        struck = relatives(readings.words, forms_of(uses)) if has_names else readings.words
        target = replace(target, readings=readings.without(struck))

        sample = problem_of(target, readings.rows[:_AT_ONCE], by_meaning=True)
        by_subject = not model.reads(texts) or subjects.goes_by_subject(sample, familiar, settings)
        return target, not by_subject

    def _slots(self, uses: pl.DataFrame, progress: Progress) -> Slots:
        assert self.lm is not None
        left, right = uses.select(legible(pl.col("left")), legible(pl.col("right")))
        return self.lm.slots(left.to_list(), right.to_list(), progress)

    def _encoder_views(self, uses: pl.DataFrame, progress: Progress) -> dict[str, np.ndarray]:
        if self.encoder is None:
            return {}
        return {"passage": self.encoder.encode(views.passages(uses).to_list(), progress)}


def with_a_word_in_each_use(target: Target) -> Target:
    """A fit leaves out a use that has no known word. If its own vector can place it, it stays.

    Such a use gets the target itself as its one word.
    """
    if not (target.encodings and target.encodings.meaning_map):
        return target
    itself, rows = fold(target.name)[0], target.encodings.rows
    vocabulary = [*dict.fromkeys([*target.vocabulary, itself])]
    words = target.words.copy()
    words[rows[~target.known[rows]], 0] = vocabulary.index(itself)
    return replace(target, vocabulary=vocabulary, words=words)


def _own_views(read: Readings, learnt_map: Projection) -> dict[str, np.ndarray]:
    return {"word": unit(learnt_map(read.word)), "context": unit(read.passage - learnt_map.mean)}


def _slot_views(slots: Slots, common: list[str]) -> dict[str, np.ndarray]:
    return {"slot": slots.vectors, "substitutes": slots.profiles_over(common)}


def _projected(
    by_view: Mapping[str, np.ndarray], projections: Mapping[str, Projection]
) -> np.ndarray:
    return np.hstack([projections[name](by_view[name]) for name in by_view], dtype=np.float32)
