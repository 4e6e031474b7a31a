"""What language models add to a target: views of a sample of its uses, or else its words."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.arrays import unit
from dwsi_ppl.features import meaning_map, names, views
from dwsi_ppl.features.corpus_model import CorpusModel
from dwsi_ppl.features.encoder import Encoder
from dwsi_ppl.features.languages import UNDETERMINED
from dwsi_ppl.features.masked import MaskedModel
from dwsi_ppl.features.normal_form import fold, legible
from dwsi_ppl.features.passages import Passage, passages
from dwsi_ppl.features.pretrained.language_model import LanguageModel
from dwsi_ppl.features.substitutes import Slots, forms_of
from dwsi_ppl.features.unmasked import Readings, UnmaskedModel
from dwsi_ppl.features.views import Encodings, MeaningMap, Projection
from dwsi_ppl.features.vocabulary import Tokens
from dwsi_ppl.findings.target import Target
from dwsi_ppl.runtime import inflection, subjects
from dwsi_ppl.runtime.preparation import problem_of
from dwsi_ppl.settings import Settings

Progress = Callable[[int], None] | None

COMMON_SUBSTITUTES = 256
MASKED_USES = 200  # Without probes, so many uses are read again with the word masked.
_SAMPLED_TEXTS = 200  # These show whether a model can read a target.
_AT_ONCE = 4096  # uses, where all are encoded


class View(NamedTuple):
    """A stretch of `Data.encodings`, and its weights."""

    features: int
    for_meanings: float  # This holds where the target's senses are told by meaning,
    for_subjects: float  # and this elsewhere.


VIEWS = {
    "word": View(32, 1.25, 0.4),  # the word's own vector and its slot's, after the map
    "context": View(16, 0.3, 0.65),  # the mean of its passage, from the same pass
    "slot": View(32, 1.25, 0.65),  # These two are the corpus model's.
    "substitutes": View(8, 0.5, 0.3),
    "passage": View(16, 0.6, 1.0),  # This is the encoder's.
}


class Grasp(NamedTuple):
    """How well a model's tokens fit a target's text."""

    is_readable: bool
    has_whole_words: bool  # Most words of the language are one token,
    is_one_token: bool  # and so is the target.

    @classmethod
    def of(cls, model: LanguageModel, found: Sequence[Passage]) -> "Grasp":
        texts = [passage.text for passage in found[:_SAMPLED_TEXTS]]
        pieces = np.median(model.piece_counts([passage.word for passage in found]))
        return cls(model.reads(texts), model.has_whole_words(texts), bool(pieces == 1))

    @property
    def suits_a_probe(self) -> bool:
        """One probe cannot stand for several pieces, nor guess words that come in pieces."""
        return self.has_whole_words and self.is_one_token


class _Seen(NamedTuple):
    """What a language model made of a target's sample."""

    by_view: dict[str, np.ndarray]
    by_meaning: bool = False
    meaning_map: MeaningMap | None = None
    substitutes: Sequence[str] = ()  # These are the dimensions of the view of that name.
    form: str | None = None  # See `Encodings`.


@dataclass(frozen=True)
class LanguageModels:
    encoder: Encoder | None = None
    lm: MaskedModel | CorpusModel | None = None  # It sees a use without its word,
    reader: UnmaskedModel | None = None  # and this sees the word too.
    as_words: bool = False  # If so, the model takes no views, and the substitutes are its words.
    targets: Collection[str] = ()  # The forms of all targets, which share the reader's passes.
    language: str = UNDETERMINED

    def with_pretrained(self, model: LanguageModel, as_words: bool) -> "LanguageModels":
        if as_words:
            return replace(self, lm=MaskedModel(model), as_words=True)
        masked = MaskedModel(model) if model.can_guess else None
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
        return sampled * (bool(self.encoder) + bool(self.reader or self.lm))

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
        if self.as_words:
            return _without_unfit_names(self._with_slots(target, rows, None)[0], stop_words)
        if self.reader:
            target, seen = self._read(target, rows, settings, progress)
        elif self.lm:
            target, seen = self._by_corpus_model(target, rows, progress)
        else:
            seen = _Seen({})

        by_view, projections = seen.by_view | self._encoder_views(target.uses[rows], progress), {}
        for name, vectors in by_view.items():
            weight = VIEWS[name].for_meanings if seen.by_meaning else VIEWS[name].for_subjects
            projections[name] = Projection.principal(vectors, VIEWS[name].features, weight)
        if seen.substitutes:
            projections["substitutes"] = replace(
                projections["substitutes"], words=[*seen.substitutes]
            )
        values = _projected(by_view, projections)
        encodings = Encodings(
            projections, rows, values, seen.by_meaning, seen.meaning_map, seen.form
        )
        target = _without_unfit_names(replace(target, encodings=encodings), stop_words)
        return with_a_word_in_each_use(target)

    def encode_like(self, fitted: Encodings, uses: pl.DataFrame) -> Encodings:
        """Encode all these `uses`, by the projections of a fitted target."""
        forms, stretches = forms_of(uses), uses.iter_slices(_AT_ONCE)
        parts = [
            _projected(self.views_like(fitted, s, forms), fitted.projections) for s in stretches
        ]
        return replace(fitted, rows=np.arange(len(uses)), values=np.vstack(parts))

    def views_like(
        self, fitted: Encodings, uses: pl.DataFrame, forms: Collection[str] = ()
    ) -> dict[str, np.ndarray]:
        """The vectors of these `uses` before projection, for the views of a fitted target."""
        by_view = {}
        if self.reader and fitted.meaning_map:
            read = self.reader.read(passages(_in_form(uses, fitted.form)))
            by_view = _own_views(read, fitted.meaning_map)
        elif self.lm:
            slots = self._slots(uses, None).without(forms)
            by_view = _slot_views(slots, fitted.projections["substitutes"].words)
        return by_view | self._encoder_views(uses, None)

    def _read(
        self,
        target: Target,
        rows: np.ndarray,
        settings: Settings,
        progress: Progress,
        form: str | None = None,
    ) -> tuple[Target, _Seen]:
        assert self.reader is not None
        model, found = self.reader.model, passages(_in_form(target.uses[rows], form))
        read = self.reader.read(found, self.targets, progress)
        grasp = Grasp.of(model, found)
        learnt_map = meaning_map.for_model(self.reader, read, settings.rules.meaning.slot_weight)
        if not grasp.suits_a_probe:
            learnt_map = replace(learnt_map, slot=None)
        by_view = _own_views(read, learnt_map)

        readings = Slots.of_tokens(by_view["word"], *read.for_word, model.words)
        if not grasp.is_one_token:  # The guesses for a word in pieces are only other pieces.
            readings = readings.without(readings.words)
        target = replace(target, readings=_kept(readings, target, rows))
        if learnt_map.slot:
            slots = Slots.of_tokens(unit(read.slot), *read.for_slot, model.words)
            target = replace(target, slots=_kept(replace(slots, probed=True), target, rows))
        elif self.lm:
            target, _ = self._with_slots(target, rows[:MASKED_USES], None)

        if grasp.has_whole_words:
            familiar = subjects.familiarity(model, found, read, target.times[rows])
        else:  # Where most words come in pieces, that says nothing of this one.
            familiar, texts = subjects.Familiarity(), [passage.text for passage in found]
            unfit = partial(names.pieces_or_foreign, texts=texts, language=self.language)
            target = _never_named(target, unfit)
        sample = problem_of(target, rows[:_AT_ONCE], by_meaning=True)
        written = target.uses["word"].gather(rows[:_AT_ONCE])
        if form is None and (commonest := inflection.form_to_read(sample, written, settings)):
            return self._read(target, rows, settings, None, commonest)
        by_meaning = grasp.is_readable and not subjects.goes_by_subject(sample, familiar, settings)
        return target, _Seen(by_view, by_meaning, learnt_map, form=form)

    def _by_corpus_model(
        self, target: Target, rows: np.ndarray, progress: Progress
    ) -> tuple[Target, _Seen]:
        target, slots = self._with_slots(target, rows, progress)
        common = slots.commonest(COMMON_SUBSTITUTES)
        # This model gives an abbreviation the same substitutes in every sense.
        capitals = target.uses["word"].gather(rows).str.contains(r"\p{Lu}.*\p{Lu}").to_numpy()
        return target, _Seen(_slot_views(slots, common), bool(capitals.mean() <= 0.5), None, common)

    def _with_slots(
        self, target: Target, rows: np.ndarray, progress: Progress
    ) -> tuple[Target, Slots]:
        """Also returns the slots in full, of which the target keeps less."""
        slots = self._slots(uses := target.uses[rows], progress).without(forms_of(uses))
        return replace(target, slots=slots.stored(rows)), slots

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


def _in_form(uses: pl.DataFrame, form: str | None) -> pl.DataFrame:
    return uses if form is None else uses.with_columns(word=pl.lit(form))


def _kept(slots: Slots, target: Target, rows: np.ndarray) -> Slots:
    """What a run keeps of the slots of these `rows`. No form of the word is its substitute."""
    return slots.without(names.relatives(slots.words, forms_of(target.uses[rows]))).stored(rows)


def _without_unfit_names(target: Target, stop_words: Collection[str]) -> Target:
    return _never_named(target, lambda words: names.unfit(words, forms_of(target.uses), stop_words))


def _never_named(target: Target, unfit: Callable[[list[str]], set[str]]) -> Target:
    slots, readings = (s and s.never_named(unfit(s.words)) for s in (target.slots, target.readings))
    return replace(target, slots=slots, readings=readings)


def _own_views(read: Readings, learnt_map: MeaningMap) -> dict[str, np.ndarray]:
    context = unit(read.passage - learnt_map.word.mean)
    return {"word": learnt_map(read.word, read.slot), "context": context}


def _slot_views(slots: Slots, common: list[str]) -> dict[str, np.ndarray]:
    return {"slot": slots.vectors, "substitutes": slots.profiles_over(common)}


def _projected(
    by_view: Mapping[str, np.ndarray], projections: Mapping[str, Projection]
) -> np.ndarray:
    return np.hstack([projections[name](by_view[name]) for name in by_view], dtype=np.float32)
