"""`LanguageChoice`: the language of a fit's text, and the stop words and model that follow."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl

from dwsi_ppl.corpus.gather import Corpus
from dwsi_ppl.corpus.options import FilePath
from dwsi_ppl.features import languages, stop_words
from dwsi_ppl.features.normal_form import legible
from dwsi_ppl.features.pretrained.language_model import LanguageModel
from dwsi_ppl.runtime import model_choice
from dwsi_ppl.runtime.pipeline import Pipeline
from dwsi_ppl.store.about import About


@dataclass(frozen=True)
class LanguageChoice:
    """What the user asked for. The rest waits until the text is read."""

    language: str | None
    lm: FilePath | bool | None  # None leaves it to us, and True leaves us only which model.
    chooses_stop_words: bool

    def before_reading(
        self, pipeline: Pipeline, extended: About | None
    ) -> tuple["LanguageChoice", Pipeline]:
        """Open a named model. A run that is `extended` keeps its own, and its stop words."""
        choice = self
        if extended and self.language in (None, extended.language):
            lm = extended.lm or bool(self.lm) if self.lm in (None, True) else self.lm
            choice = LanguageChoice(extended.language, lm, chooses_stop_words=False)
            if self.chooses_stop_words:
                pipeline = _with_stop_words(pipeline, extended.tokeniser.stop_words)
        if choice.lm is None and (pipeline.settings.encoder or not pipeline.takes_views):
            choice = replace(choice, lm=False)
        if choice.lm not in (None, True, False):
            pipeline = pipeline.with_pretrained(LanguageModel(str(choice.lm)))
        return choice, pipeline

    @property
    def is_open(self) -> bool:
        """Whether the settings still depend on the text."""
        return self.chooses_stop_words or self.lm in (None, True)

    def after_reading(
        self, pipeline: Pipeline, corpus: Corpus, say: Callable[[str], None]
    ) -> tuple[str, Pipeline]:
        """The language's code, and the pipeline that reads it."""
        texts = model_choice.sample_texts(corpus)
        language = self.language or languages.detect(texts)
        if self.chooses_stop_words:
            pipeline = _with_stop_words(pipeline, stop_words.or_english(language))
        if named := pipeline.language_models.pretrained:
            model_choice.check_reads(named, language, texts)
        elif self.lm is not False and (
            model := model_choice.for_language(language, texts, bool(self.lm))
        ):
            pipeline = pipeline.with_pretrained(model)

        models = pipeline.language_models
        shown = "none that is known" if language == languages.UNDETERMINED else language
        read_by = f" Language model: {models.pretrained.name}." if models.pretrained else ""
        say(f"Language: {shown}.{read_by}")
        if models.reader:
            words = pl.concat(uses["word"].unique() for uses in corpus.batches("word"))
            forms = frozenset(pl.select(legible(pl.lit(words))).to_series())
            models = replace(models, targets=forms, language=language)
            pipeline = replace(pipeline, language_models=models)
        return language, pipeline


def _with_stop_words(pipeline: Pipeline, words: frozenset[str]) -> Pipeline:
    return pipeline.with_tokeniser(replace(pipeline.tokeniser, stop_words=words))
