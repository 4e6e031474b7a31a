"""Taking each target of a corpus through preparation, fitting and naming."""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from dwsi_ppl.corpus import carried
from dwsi_ppl.corpus.gather import Corpus
from dwsi_ppl.errors import InputError
from dwsi_ppl.features import reprints, views
from dwsi_ppl.features.corpus_model import CorpusModel, learn, may_suffice
from dwsi_ppl.features.tokens import Tokeniser
from dwsi_ppl.features.vectors import read_vectors
from dwsi_ppl.files import safe_name
from dwsi_ppl.findings.target import Reprints, Target
from dwsi_ppl.inference import gradient, nuts
from dwsi_ppl.inference.problem import MOST_WORDS
from dwsi_ppl.runtime import memory
from dwsi_ppl.runtime.decoys import Decoys
from dwsi_ppl.runtime.encoding import Pretrained, Progress
from dwsi_ppl.runtime.jobs import Fitter, Job
from dwsi_ppl.runtime.preparation import prepare, wanted_senses
from dwsi_ppl.runtime.progress import Reporter
from dwsi_ppl.runtime.workers import Workers
from dwsi_ppl.threads import overlapped


@dataclass
class Pipeline:
    fitter: Fitter
    tokeniser: Tokeniser
    vectors: Path | None
    pretrained: Pretrained
    dictionary: Path | None
    stems: dict[str, str] = field(default_factory=dict)  # of the targets seen so far

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All that a target's result depends on, beside its uses."""
        (encoder, lm, _), group = self.pretrained, self.fitter.settings.group
        return {
            "model": self.fitter.source.name,
            "model_fingerprint": self.fitter.plan.fingerprint,
            **asdict(self.fitter.settings),
            "groups_fingerprint": group and self.fitter.source.groups_fingerprint(),
            "stop_words": _digest(json.dumps(self.tokeniser.choices()).encode()),
            "vectors": self.vectors and _file_digest(self.vectors),
            "encoder": encoder and encoder.fingerprint[:12],
            "lm": None if self.company else lm and lm.fingerprint[:12],
            "dictionary": self.dictionary and _file_digest(self.dictionary),
        }

    @cached_property
    def _recipe(self) -> bytes:
        lm = self.pretrained.lm
        return json.dumps([self.settings, lm and lm.fingerprint, version("dwsi_ppl")]).encode()

    @property
    def company(self) -> CorpusModel | None:
        return self.pretrained.lm if isinstance(self.pretrained.lm, CorpusModel) else None

    def with_views(self, company: CorpusModel | None = None) -> "Pipeline":
        pretrained = Pretrained(lm=company) if company else self.pretrained
        return replace(self, fitter=self.fitter._replace(encoded=True), pretrained=pretrained)

    @property
    def takes_views(self) -> bool:
        return self.with_views().fitter.plan.reads_encodings

    def taught(self, texts: pl.Series) -> "Pipeline":
        """With a language model of `texts`, if they are enough and the model takes its views."""
        if may_suffice(texts) and self.takes_views:
            company = learn(texts, self.tokeniser)
            return self.with_views(company) if company else self
        return self

    @cached_property
    def expansions(self) -> dict[str, list[str]]:
        from dwsi_ppl.acronyms.dictionary import read_dictionary

        return read_dictionary(self.dictionary) if self.dictionary else {}

    def run(
        self,
        corpus: Corpus | Decoys,
        workers: Workers,
        reused: Callable[[str, pl.DataFrame], str | None],
        reporter: Reporter,
    ) -> Iterator[Target]:
        """Each target that is not stored already, as it finishes. The largest start first.

        Given a stem and its uses, `reused` says under which stem they are stored, if any.
        """
        names = sorted(corpus.sizes, key=lambda name: -corpus.sizes[name])
        memory.check(names[0], corpus.sizes[names[0]], self.fitter.settings)
        vectors = self._read_vectors(corpus)
        done = reporter.counter("Targets", len(names))
        work = {name: self.pretrained.work(size) for name, size in corpus.sizes.items()}
        encoded = reporter.counter("Encoding", sum(work.values())) if any(work.values()) else None
        skipped: list[Target] = []

        def prepared(name: str) -> Target | None:
            uses = corpus.uses(name).drop("row")
            stored = reused(fresh := self._stem(name, uses), uses)
            self.stems[name] = stored or fresh
            return None if stored else self._prepared(name, uses, encoded)

        def groups() -> Iterator[list[Job]]:
            waiting: list[Job] = []
            ahead = partial(overlapped, uses=corpus.sizes.__getitem__)
            # A transformer stays on this thread, where the user can interrupt it.
            targets = map(prepared, names) if self.pretrained.as_words else ahead(prepared, names)
            for name, target in zip(names, targets, strict=True):
                if target is None:
                    done(1)
                    if encoded:
                        encoded(work[name])
                    continue
                if target.status == "skipped":
                    skipped.append(target)
                    continue
                waiting.append(self._checked(self._job(target, vectors, encoded)))
                if workers.is_group(waiting, len(names)):
                    yield waiting
                    waiting = []
            if waiting:
                yield waiting

        for job, outcome in workers.fit(groups()):
            yield self._named(replace(job.target, **outcome._asdict()))
            done(1)
        for target in skipped:
            yield target
            done(1)

    def _prepared(self, name: str, uses: pl.DataFrame, encoded: Progress) -> Target:
        settings, periods = self.fitter.settings, self.fitter.source.model.options.most_periods
        found, copies = self.tokeniser.contexts(uses, max(settings.window, reprints.NEAR)), None
        if not settings.keep_reprints:
            times = settings.unit.of(uses).fill_null(0).to_numpy()
            copies = Reprints(uses, reprints.originals(found, times))
            copies = copies if copies.is_copy.any() else None
        if copies:
            uses = uses.remove(copies.is_copy)
            found = found._replace(codes=found.codes[~copies.is_copy])
        if self.pretrained.as_words:
            found = self.pretrained.tokens(uses, self.tokeniser, settings.window, encoded)
        found = found.within(settings.window)
        target = replace(prepare(name, uses, found, settings, periods), reprints=copies)
        if copies and target.status == "skipped":
            return replace(target, message=f"{target.message}. --keep-reprints counts the copies")
        return target

    def _stem(self, name: str, uses: pl.DataFrame) -> str:
        """The name under which a target is stored. Where its uses come from plays no part."""
        fitted = uses.drop("source", "start", "end", *carried.names(uses))
        content = fitted.hash_rows().to_numpy().tobytes() + self._recipe
        return f"{safe_name(name)}-{_digest(content)}"

    def _read_vectors(self, corpus: Corpus | Decoys) -> dict[str, np.ndarray]:
        """One pass over the file serves all targets."""
        if self.vectors is None:
            return {}
        if self.pretrained.lm and self.pretrained.as_words:
            return read_vectors(self.vectors, set(self.pretrained.lm.words))
        words: set[str] = set()
        for name in corpus.sizes:
            found = self.tokeniser.contexts(corpus.uses(name), self.fitter.settings.window)
            words.update(found.vocabulary(MOST_WORDS))
        vectors = read_vectors(self.vectors, words)
        if words and not vectors:
            raise InputError(
                f"{self.vectors} has a vector for none of the {len(words):,} context words"
            )
        return vectors

    def _job(self, target: Target, vectors: dict[str, np.ndarray], progress: Progress) -> Job:
        target, encoded = self.pretrained.encode(target, progress)
        own = views.word_vectors(vectors, target.vocabulary) if vectors else None
        return Job(target, wanted_senses(target.uses, self.fitter.settings), own, encoded)

    def _checked(self, job: Job) -> Job:
        problem, plan, settings = job.problem(), self.fitter.plan, self.fitter.settings
        _, words, periods = gradient.shape_of(problem, plan.model.options)
        if not plan.collapsed:
            parameters = (periods if plan.words_drift else 1) * (job.wanted or 8) * words
            memory.check(problem.name, len(problem), settings, parameters)
        if plan.path == "nuts":
            nuts.check_size(plan, problem)
        return job

    def _named(self, target: Target) -> Target:
        if self.dictionary is None or target.posterior is None:
            return target
        from dwsi_ppl.runtime.expansions import with_expansions

        return with_expansions(target, self.expansions, self.pretrained.encoder)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:12]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
