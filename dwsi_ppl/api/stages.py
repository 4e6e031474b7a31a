"""The stages of `fit`, in their order, and what they hand on to each other."""

import os
import time
import warnings
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import pandas as pd
import polars as pl

from dwsi_ppl.api.earlier_run import EarlierRun
from dwsi_ppl.api.language_choice import LanguageChoice
from dwsi_ppl.api.result import write_report
from dwsi_ppl.corpus.gather import Corpus, Inputs, gather
from dwsi_ppl.corpus.options import FilePath, ReadOptions
from dwsi_ppl.corpus.text_sample import TextSample
from dwsi_ppl.corrections import likeness
from dwsi_ppl.corrections.entries import with_entries_checked
from dwsi_ppl.corrections.seeding import with_seeds
from dwsi_ppl.corrections.seeds_file import SeedsFile
from dwsi_ppl.corrections.succession import warn_of_losses
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.features.corpus_model import CorpusModel
from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.findings.target import Target
from dwsi_ppl.inference.device import hardware, usage
from dwsi_ppl.runtime.calibration import calibrate
from dwsi_ppl.runtime.near_words import with_near_words
from dwsi_ppl.runtime.pipeline import Pipeline
from dwsi_ppl.runtime.progress import Reporter
from dwsi_ppl.runtime.workers import Placement
from dwsi_ppl.store import arviz_file, record, saving
from dwsi_ppl.store.about import About, first_identity
from dwsi_ppl.store.judgement import Judgement
from dwsi_ppl.store.run import Run, Tables, posterior_file
from dwsi_ppl.store.targets import FolderStore, MemoryStore
from dwsi_ppl.threads import overlapped

_PACKAGES = ("dwsi_ppl", "jax", "numpyro", "numpy", "polars")
_MOST_WARNINGS = 10


class Stopwatch:
    """What run.json says of time and work. Programs in other processes are not counted."""

    def __init__(self) -> None:
        self._seconds: dict[str, float] = {}
        self._last, self._usage = time.perf_counter(), usage.totals()

    def lap(self, phase: str) -> None:
        now = time.perf_counter()
        self._seconds[phase], self._last = now - self._last, now

    def recorded_in(self, about: About) -> About:
        work = usage.totals(since=self._usage)
        seconds = self._seconds | {name: work.pop(name) for name in ("compiling", "running")}
        return replace(
            about,
            seconds={name: round(value, 2) for name, value in seconds.items()},
            device_work={name: int(value) for name, value in work.items()} | about.device_work,
        )


class Stages:
    """Making it checks all that can be checked before any work. Leaving it frees the folder."""

    corpus: Corpus  # `read_input` sets it.
    language: str  # `choose_language` sets it.

    def __init__(
        self,
        inputs: Inputs,
        options: ReadOptions,
        pipeline: Pipeline,
        choice: LanguageChoice,
        seeds: FilePath | pd.DataFrame | None,
        out: Path | None,
        overwrite: bool,
        progress: bool,
        stopwatch: Stopwatch,
    ) -> None:
        self.inputs, self.options, self.out = inputs, options, out
        self.earlier = EarlierRun.at(out, overwrite)
        extended = self.earlier.extended.about if self.earlier.extended else None
        self.choice, self.pipeline = choice.before_reading(pipeline, extended)
        if not self.choice.is_open:
            self.earlier.check_settings(self.pipeline.fitter, options)
        self.record = Path(str(seeds)) if record.is_record(seeds) else None
        self.restored = record.read(self.record) if self.record else {}
        self.seeds = None if seeds is None or self.record else SeedsFile.read(seeds)
        self.losses: dict[str, list[str]] = {}  # By target, the judgements that did not go on.
        self.store = MemoryStore() if out is None else FolderStore(out)
        self.sample = None if self.pipeline.language_models else TextSample()
        self.reporter, self.stopwatch, self._open = Reporter(progress), stopwatch, ExitStack()

    def __enter__(self) -> Self:
        self._open.enter_context(self.reporter)
        self.stopwatch.lap("checking")
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def read_input(self) -> None:
        corpus = self._open.enter_context(gather(self.inputs, self.options, self.sample))
        self.corpus, settings = corpus, self.pipeline.settings
        self.reporter.say("\n".join(corpus.account))
        if settings.senses == "gold" and not any(
            u["sense"].count() for u in corpus.batches("sense")
        ):
            raise InputError("--senses gold needs gold labels, in a column 'sense'")
        self.pipeline = self.pipeline.with_covariates(corpus)
        if settings.period is None and (unit := corpus.span.fitting_unit) is not Unit.YEAR:
            advice = f"To see change within them, add --period {unit}"
            warnings.warn(
                f"the dates fall into one or two years. {advice}", DwsiWarning, stacklevel=3
            )
        if self.seeds:
            self.seeds = self.seeds.among(corpus.sizes, selected=bool(self.options.target_forms))
            for name in self.seeds.targets:
                uses = corpus.uses(name)  # A wrong id fails here, before any fit.
                self.seeds.located(name, uses, self.earlier.reused_ids(name, uses))

    def choose_language(self) -> None:
        say = self.reporter.say
        self.language, self.pipeline = self.choice.after_reading(self.pipeline, self.corpus, say)
        if self.seeds and len(self.seeds.texts):
            likeness.check_usable(self.pipeline.language_models)

    def claim_folder(self) -> None:
        """The folder's run is read again, since another process may have changed it meanwhile."""
        if self.out is not None:
            self._open.enter_context(saving.writing(self.out))
        self.earlier = EarlierRun.at(self.out, self.earlier.overwrite)
        self.earlier.check_settings(self.pipeline.fitter, self.options)
        self.earlier.check_input(self.corpus)
        self.earlier.check_record(self.record)

    def learn_corpus_model(self) -> None:
        """Without a pretrained model, substitutes are learnt from the documents if they suffice."""
        if self.sample and not self.pipeline.language_models:
            self.pipeline = self.pipeline.with_corpus_model(self.sample.take())
        self.sample = None
        self.stopwatch.lap("reading")

    def fit_targets(self, placement: Placement) -> Run:
        """Each target is stored as it is finished. One that is stored already is not fitted."""
        pipeline, stems = self.pipeline, dict.fromkeys(self.corpus.sizes, "")

        def reuse(name: str, uses: pl.DataFrame) -> bool:
            """Note the target's stem, and say whether a stored fit serves for it."""
            stem = pipeline.stem(name, uses)
            stored = self.earlier.reused_stem(self.store, stem, uses)
            stems[name] = stored or stem
            return stored is not None

        def store(target: Target) -> None:
            self.store.write(stems[target.name], target)
            if self.out is not None and target.fitted:  # This is best done while workers are busy.
                file = self.out / posterior_file(stems[target.name], Judgement())
                arviz_file.write(file, target, pipeline.settings)

        with placement.open(pipeline.fitter) as workers:
            self._announce(workers.description)
            fitted = pipeline.run(self.corpus, workers, self.reporter, reuse)
            list(overlapped(store, fitted, lambda target: len(target.uses)))
        about = self._about(workers.description, workers.capacity if hardware.is_cpu() else 1)
        about = replace(about, identity=first_identity(stems.values()))
        return Run(about, stems, self.store.read, self._corpus_tables())

    def apply_judgements(self, run: Run) -> Run:
        """First come the ids and judgements of the folder's earlier run, and then any seeds."""
        fitter, seeded = self.pipeline.fitter, self.seeds.targets if self.seeds else []
        run, self.losses = self.earlier.carried_into(run, fitter, self.store, self.restored, seeded)
        if self.record:
            run = run.with_record_applied(self.record)
        if self.seeds:
            run = with_seeds(run, fitter, self.seeds, self.earlier.seen | run.judgements.keys())
        return with_entries_checked(run, fitter)

    def calibrate_onsets(self, run: Run, placement: Placement) -> Run:
        """Read the input again, for the words against which late starts are judged."""

        def find_uses(words: list[str], **changes: Any) -> Corpus:
            options = replace(self.options, mesh=None, language=self.corpus.language, **changes)
            return gather(self.inputs, replace(options, targets=words))

        if run.about.judges_late_starts:
            run = with_near_words(run, partial(find_uses, forms="exact", case_sensitive=False))
        calibration = self.earlier.calibration(run.stems, self.corpus)
        if run.about.judges_late_starts and not calibration.late_clusters:
            calibration = calibrate(run, self.pipeline, find_uses, placement, self.reporter)
        return replace(run, about=replace(run.about, calibration=calibration))

    def save(self, run: Run) -> Run:
        """The findings and tables are worked out here, as they are first needed."""
        self.stopwatch.lap("fitting")
        run = replace(run, about=self.stopwatch.recorded_in(run.about))
        backup = saving.commit(self.out, run, write_report) if self.out else None
        self.store.hold(run.stems_in_use)
        for name, lost in self.losses.items():
            warn_of_losses(name, lost, backup)
        if copies := run.tables["targets"]["reprints"].sum():
            self.reporter.say(
                f"Reprints: {copies:,} uses are copies of an earlier one, and are counted once "
                "with it. --keep-reprints counts them all."
            )
        for message in _warnings(run):
            warnings.warn(message, DwsiWarning, stacklevel=3)
        return replace(run, known_findings=run.findings, ancestors=frozenset())

    def _announce(self, device: str) -> None:
        settings, say = self.pipeline.settings, self.reporter.say
        method = self.pipeline.fitter.plan.description
        say(f"Fitting {settings.model} by {method}. Device: {device}.")
        if settings.corpus_model:
            say("With no pretrained model, substitutes are learnt from your documents.")
        elif not settings.lm:
            say("Senses go by context words, which tend to find topics and eras.")
        if self.earlier.extended and not settings.lm and self.pipeline.takes_views:
            say("The run is extended as it was fitted. --overwrite chooses a model afresh.")

    def _about(self, device: str, programs_at_once: int) -> About:
        pipeline, plan = self.pipeline, self.pipeline.fitter.plan
        encoder, lm = pipeline.language_models.encoder, pipeline.language_models.pretrained
        return About(
            settings=pipeline.settings,
            inference=plan.inference,
            inference_reason=plan.why_not_collapsed,
            judges_late_starts=plan.judges_late_starts,
            tokeniser=pipeline.tokeniser,
            forms=self.options.target_forms,
            all_forms=self.options.forms == "all",
            case_sensitive=self.options.case_sensitive,
            vectors=str(pipeline.vectors.resolve()) if pipeline.vectors else None,
            encoder=encoder.name if encoder else None,
            lm=lm.name if lm else None,
            precision=lm.precision if lm else "float32",
            language=self.language,
            title=self.earlier.title,
            texts=_names_of(self.inputs),
            inputs=self.corpus.digests,
            read=self.corpus.account,
            versions={package: version(package) for package in _PACKAGES},
            device=device,
            device_work={"at_once": programs_at_once},
        )

    def _corpus_tables(self) -> Tables:
        corpus, lm = self.corpus, self.pipeline.language_models.lm
        number = pl.col("target").cast(pl.Enum(list(corpus.sizes))).to_physical().cast(pl.UInt32)
        tables = {
            "order": pl.concat(uses.select(number) for uses in corpus.batches("target")).rechunk(),
            "bad_rows": corpus.bad_rows,
            "word_counts": corpus.word_counts,
            "corpus_size": corpus.corpus_size,
            "genre_sizes": corpus.genre_sizes,
            "corpus_model": lm.table if isinstance(lm, CorpusModel) else None,
            "ranking": self.earlier.ranking(corpus),
        }
        return {name: table for name, table in tables.items() if table is not None}


def _names_of(inputs: Inputs) -> list[str]:
    if isinstance(inputs, pd.DataFrame):
        return []
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    return [Path(path).resolve().name.encode(errors="replace").decode() for path in paths]


def _warnings(run: Run) -> list[str]:
    noted = run.tables["targets"].filter(pl.col("message") != "")["target", "status", "message"]
    messages = [
        f"{name}: {message}" if status == "ok" else f"{name} {status}: {message}"
        for name, status, message in noted.head(_MOST_WARNINGS).rows()
    ]
    if (more := len(noted) - _MOST_WARNINGS) > 0:
        messages.append(f"{more} more targets have a message in the targets table")
    if bad := len(run.corpus["bad_rows"]):
        messages.append(f"bad rows left out: {bad:,}. A saved run lists them in bad_rows.tsv")
    return messages
