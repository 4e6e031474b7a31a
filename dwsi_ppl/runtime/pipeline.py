"""`Pipeline`: takes each target of a corpus from its uses to its named senses."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import polars as pl

from dwsi_ppl.corpus import carried
from dwsi_ppl.corpus.gather import Corpus
from dwsi_ppl.errors import InputError
from dwsi_ppl.features import corpus_model, views
from dwsi_ppl.features.encoder import DEFAULT_ENCODER, Encoder
from dwsi_ppl.features.pretrained.language_model import LanguageModel
from dwsi_ppl.features.tokens import Tokeniser
from dwsi_ppl.features.vectors import read_vectors
from dwsi_ppl.features.vocabulary import Tokens
from dwsi_ppl.files import safe_name
from dwsi_ppl.findings.target import Target
from dwsi_ppl.inference import nuts
from dwsi_ppl.inference.problem import MOST_WORDS
from dwsi_ppl.inference.words import gradient
from dwsi_ppl.runtime import covariates, memory
from dwsi_ppl.runtime.decoys import Decoys
from dwsi_ppl.runtime.encoding import LanguageModels, Progress
from dwsi_ppl.runtime.fitter import Fitter
from dwsi_ppl.runtime.preparation import prepare, problem_of
from dwsi_ppl.runtime.progress import Reporter
from dwsi_ppl.runtime.workers import Workers
from dwsi_ppl.settings import Settings
from dwsi_ppl.threads import overlapped


@dataclass(frozen=True)
class Pipeline:
    fitter: Fitter
    tokeniser: Tokeniser
    language_models: LanguageModels
    vectors: Path | None = None
    expansions: dict[str, list[str]] | None = None  # Of acronyms, to name their senses.

    @classmethod
    def checked(
        cls,
        fitter: Fitter,
        tokeniser: Tokeniser,
        encoder: object,
        vectors: Path | None,
        dictionary: Path | None,
    ) -> "Pipeline":
        """Open the models and files that the user named, and add their digests to the settings.

        Raises for one that is bad, or that the model would ignore.
        """
        offered = {"views": bool(encoder), "vectors": vectors and _file_digest(vectors)}
        plan, name = fitter.with_settings(**offered).plan, fitter.source.name
        if encoder and not plan.reads_encodings:
            raise InputError(f"{name} makes no use of --encoder. The model onset does")
        if vectors and not plan.reads_vectors:
            raise InputError(f"{name} makes no use of --vectors. The model detm does")
        if fitter.settings.granularity != 1 and plan.count_strategy != "gain":
            raise InputError(f"{name} makes no use of --granularity. The model onset does")

        opened = Encoder(DEFAULT_ENCODER if encoder is True else str(encoder)) if encoder else None
        fitter = fitter.with_settings(
            views=plan.reads_encodings,
            groups_fingerprint=fitter.settings.group and fitter.source.groups_fingerprint(),
            vectors=offered["vectors"],
            encoder=opened and opened.fingerprint[:12],
            dictionary=dictionary and _file_digest(dictionary),
        )
        expansions = _read_expansions(dictionary)
        pipeline = cls(fitter, tokeniser, LanguageModels(opened), vectors, expansions)
        return pipeline.with_tokeniser(tokeniser)

    @property
    def settings(self) -> Settings:
        return self.fitter.settings

    @property
    def takes_views(self) -> bool:
        """Whether the model would read `Data.encodings`, if it were given any."""
        return self.fitter.with_settings(views=True).plan.reads_encodings

    def with_tokeniser(self, tokeniser: Tokeniser) -> "Pipeline":
        reading = {"stop_words": sorted(tokeniser.stop_words), "tokenised": tokeniser.tokenised}
        fitter = self.fitter.with_settings(stop_words=_digest(json.dumps(reading).encode()))
        return replace(self, fitter=fitter, tokeniser=tokeniser)

    def with_pretrained(self, model: LanguageModel) -> "Pipeline":
        """A model that takes no views gets the substitutes as its words."""
        models = self.language_models.with_pretrained(model, as_words=not self.takes_views)
        fitter = self.fitter.with_settings(views=self.takes_views, lm=model.fingerprint[:12])
        return replace(self, fitter=fitter, language_models=models)

    def with_corpus_model(self, texts: pl.Series) -> "Pipeline":
        """Learn a language model from `texts`, if they are enough and the model takes its views."""
        if not (corpus_model.may_suffice(texts) and self.takes_views):
            return self
        if (lm := corpus_model.learn(texts, self.tokeniser)) is None:
            return self
        fitter = self.fitter.with_settings(views=True, corpus_model=lm.fingerprint[:12])
        return replace(self, fitter=fitter, language_models=LanguageModels(lm=lm))

    def with_covariates(self, corpus: Corpus) -> "Pipeline":
        """Check that the input has what the model reads. Text is numbered over all targets."""
        plan = self.fitter.plan
        if "document" in plan.extras and not any(u["document"].count() for u in corpus.batches()):
            raise InputError(
                "the model reads data.document, but the input has no column 'document'"
            )
        levels = {name: covariates.levels(corpus.batches(), name) for name in plan.sizes.covariates}
        return replace(self, fitter=self.fitter.with_settings(covariates=levels))

    def stem(self, name: str, uses: pl.DataFrame) -> str:
        """The name under which a target is stored. Where its uses come from plays no part."""
        fitted = uses.drop("source", "start", "end", *carried.names(uses))
        fitted = fitted.hstack(covariates.columns(uses, self.settings.covariates))
        lm = self.language_models.pretrained  # A run must not mix the fits of two precisions.
        recipe = (
            self.settings.digest + f"{version('dwsi_ppl')}{lm.precision if lm else ''}".encode()
        )
        return f"{safe_name(name)}-{_digest(fitted.hash_rows().to_numpy().tobytes() + recipe)}"

    def run(
        self,
        corpus: Corpus | Decoys,
        workers: Workers,
        reporter: Reporter,
        reuse: Callable[[str, pl.DataFrame], bool] = lambda name, uses: False,
    ) -> Iterator[Target]:
        """Each target as it is finished, the largest first, but for those that `reuse` takes on."""
        names = sorted(corpus.sizes, key=lambda name: -corpus.sizes[name])
        memory.check(names[0], corpus.sizes[names[0]], self.settings)
        models, vectors = self.language_models, self._read_vectors(corpus)
        done = reporter.counter("Targets", len(names))
        texts = {name: models.texts_to_encode(corpus.sizes[name], self.settings) for name in names}
        to_encode = sum(texts.values())
        encoded = reporter.counter("Encoding", to_encode) if to_encode else None

        def prepared(name: str) -> Target | None:
            uses = corpus.uses(name).drop("row")
            return None if reuse(name, uses) else self._prepared(name, uses, encoded)

        def ready(targets: Iterable[Target | None]) -> Iterator[Target]:
            for name, target in zip(names, targets, strict=True):
                if target is not None:
                    yield self._with_features(target, vectors, encoded)
                    continue
                done(1)
                if encoded:
                    encoded(texts[name])

        # A transformer stays on this thread, where the user can interrupt it.
        size = corpus.sizes.__getitem__
        targets = map(prepared, names) if models.as_words else overlapped(prepared, names, size)
        for target in workers.fit(ready(targets), len(names)):
            yield self._named(target)
            done(1)

    def _prepared(self, name: str, uses: pl.DataFrame, progress: Progress) -> Target:
        def substitutes(uses: pl.DataFrame) -> Tokens:
            return self.language_models.substitutes_as_words(uses, self.settings.window, progress)

        most_periods = self.fitter.source.model.options.most_periods
        words = substitutes if self.language_models.as_words else None
        needs_words = self.language_models.reader is None
        return prepare(name, uses, self.tokeniser, self.settings, most_periods, words, needs_words)

    def _with_features(
        self, target: Target, vectors: dict[str, np.ndarray], progress: Progress
    ) -> Target:
        if target.status == "skipped":
            return target
        self._check_size(target)
        if vectors:
            target = replace(target, vectors=views.word_vectors(vectors, target.vocabulary))
        target = self.language_models.encode(
            target, self.settings, self.tokeniser.stop_words, progress
        )
        if not self.fitter.plan.is_built_in:
            self.fitter.source.check(self.fitter.plan, problem_of(target))
        return target

    def _check_size(self, target: Target) -> None:
        plan = self.fitter.plan
        if not plan.collapsed:
            _, words, periods = gradient.shape_of(problem_of(target), plan.model.options)
            senses = target.senses_wanted or self.settings.max_senses // 2  # This is a guess.
            parameters = (periods if plan.words_drift else 1) * senses * words
            memory.check(target.name, target.known.sum(), self.settings, parameters)
        if plan.inference == "nuts":
            nuts.check_size(plan, problem_of(target))

    def _read_vectors(self, corpus: Corpus | Decoys) -> dict[str, np.ndarray]:
        """One pass over the file serves all targets."""
        if self.vectors is None:
            return {}
        if self.language_models.lm and self.language_models.as_words:
            return read_vectors(self.vectors, set(self.language_models.lm.words))
        words: set[str] = set()
        for name in corpus.sizes:
            tokens = self.tokeniser.contexts(corpus.uses(name), self.settings.window)
            words.update(tokens.vocabulary(MOST_WORDS))
        vectors = read_vectors(self.vectors, words)
        if words and not vectors:
            raise InputError(
                f"{self.vectors} has a vector for none of the {len(words):,} context words"
            )
        return vectors

    def _named(self, target: Target) -> Target:
        if self.expansions is None or target.fitted is None:
            return target
        from dwsi_ppl.runtime.expansions import with_expansions  # It imports scikit-learn.

        return with_expansions(target, self.expansions, self.language_models.encoder)


def _read_expansions(dictionary: Path | None) -> dict[str, list[str]] | None:
    if dictionary is None:
        return None
    from dwsi_ppl.acronyms.dictionary import read_dictionary

    return read_dictionary(dictionary)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:12]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
