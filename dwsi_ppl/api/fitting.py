"""`fit`: the library's main function."""

import os
import time
import warnings
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl

from dwsi_ppl.api.earlier_run import EarlierRun
from dwsi_ppl.api.result import Fit, write_report
from dwsi_ppl.api.seeds import is_record, with_seeds
from dwsi_ppl.corpus.gather import Corpus, Inputs, gather
from dwsi_ppl.corpus.options import FilePath, ReadOptions
from dwsi_ppl.corpus.targets import TargetList
from dwsi_ppl.corpus.text_sample import TextSample
from dwsi_ppl.corrections import glosses
from dwsi_ppl.corrections.seeds_file import SeedsFile
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.features.corpus_model import CorpusModel
from dwsi_ppl.features.encoder import DEFAULT_ENCODER, Encoder
from dwsi_ppl.features.masked import DEFAULT_LM, MaskedModel
from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.findings.rules import Rules
from dwsi_ppl.findings.target import Target
from dwsi_ppl.inference import devices, usage
from dwsi_ppl.runtime.calibration import calibrate
from dwsi_ppl.runtime.encoding import Pretrained
from dwsi_ppl.runtime.head_start import compile_ahead
from dwsi_ppl.runtime.jobs import Fitter
from dwsi_ppl.runtime.model_source import find_model
from dwsi_ppl.runtime.pipeline import Pipeline
from dwsi_ppl.runtime.preparation import reach
from dwsi_ppl.runtime.progress import Reporter
from dwsi_ppl.runtime.settings import Settings, whole_number
from dwsi_ppl.runtime.workers import open_workers
from dwsi_ppl.store import arviz_file, folder, record
from dwsi_ppl.store.extracts import extractor
from dwsi_ppl.store.input_order import spool
from dwsi_ppl.store.run import Extract, Run, posterior_file
from dwsi_ppl.store.targets import MemoryStore, Store
from dwsi_ppl.threads import overlapped

_PACKAGES = ("dwsi_ppl", "jax", "numpyro", "numpy", "polars")
_MOST_WARNINGS = 10


def fit(
    inputs: Inputs,
    *,
    out: FilePath | None = None,
    model: Any = "onset",
    targets: TargetList | None = None,
    senses: int | str = "auto",
    window: int | None = None,
    period: int | str | None = None,
    group: str | None = None,
    seed: int = 0,
    restarts: int = 4,
    max_senses: int = 16,
    max_steps: int = 5000,
    granularity: float = 1.0,
    keep_reprints: bool = False,
    inference: str = "auto",
    vectors: FilePath | None = None,
    encoder: FilePath | bool | None = None,
    lm: FilePath | bool | None = None,
    dictionary: FilePath | None = None,
    seeds: FilePath | pd.DataFrame | None = None,
    stop_words: FilePath | Iterable[str] | None = "en",
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: bool = False,
    **reading: Any,
) -> Fit:
    """Induce the senses of each target, and their shares over time.

    Args:
        inputs: A data frame, file, folder or list of them: uses, or documents with `targets`.
        out: A run folder. Targets are saved as they finish, and those already there are reused.
        model: `onset`, `hdp`, `neo`, `scan`, `detm` or `detm-paper`; or your own model, as a
            `.py` file, a module or a function.
        targets: The words to study, as for `read_uses`.
        senses: `auto`, a number, or `gold` for the number of each target's gold senses.
        window: Context words a side. By default 15 for `onset`, and 5 for the others.
        period: Years per period, or `quarter`, `month` or `week`. By default, the fewest years
            that each target's uses can fill.
        group: A column of yours, or of `metadata`. Its values are compared: see `Fit.groups`.
        seed: With a target's uses and the settings, this decides its result.
        restarts: Independent fits of each target. The best is reported, and all give intervals.
        max_senses: Where the number of senses is truncated.
        max_steps: Minibatch steps after which a fit stops, converged or not.
        granularity: For `onset`: above 1 gives finer senses, and below 1 coarser ones.
        keep_reprints: Count every copy of a repeated text, and not only its first.
        inference: How the word sites are fitted: `auto`, `collapsed` or `gradient`. With `nuts`,
            a small target's fit is followed by NUTS on all sites.
        vectors: A file of word vectors, for `detm`.
        encoder: For `onset`: True for the default text encoder, or a hub name or a folder.
        lm: True for the default masked language model, or a hub name or a folder. With it `onset`
            tells senses apart by meaning, and the other models take substitutes as their words.
        dictionary: A file of acronyms' expansions, with which to name the senses.
        seeds: A table of `target id sense`: uses that you have labelled, with your names for the
            senses. Or the `judgements.json` of a run, to take over all its judgements.
        stop_words: A language code, a file, a list of words, or None.
        workers: Processes to fit in. By default, one process uses all cores.
        scheduler: The address of a dask.distributed scheduler to fit on.
        overwrite: Replace a run in `out` that has other settings, or input that this one lacks.
        progress: Show progress on standard error.
        **reading: Further arguments of `read_uses`.

    Raises:
        InputError: For bad input or settings, naming the cause.
    """
    began, used_before = time.perf_counter(), usage.totals()
    source = find_model(model)
    window = source.model.options.window if window is None else window
    steps = restarts, max_senses, max_steps, granularity, inference
    settings = Settings(senses, window, period, seed, *steps, group, bool(keep_reprints) or None)
    if workers is not None:
        whole_number("workers", workers, 1, 1000)
        if scheduler is not None:
            raise InputError("give --workers or --scheduler, not both")
    reading.setdefault("reach", reach(settings.window))
    options = ReadOptions(
        targets=targets, stop_words=stop_words, unit=settings.unit, group=group, **reading
    )
    fitter = Fitter(source, settings, bool(encoder or lm), vectors is not None)
    pipeline = _pipeline(fitter, options, vectors, encoder, lm, dictionary)
    restored = record.read(Path(str(seeds))) if is_record(seeds) else {}
    file = None if seeds is None or is_record(seeds) else SeedsFile.read(seeds)
    if file and file.has_texts:
        glosses.check_usable(pipeline.pretrained)

    with ExitStack() as stack:
        place = None if out is None else Path(out)
        EarlierRun.checked(place, pipeline, options, overwrite)
        reporter = stack.enter_context(Reporter(progress))
        ready, sample = time.perf_counter(), None if encoder or lm else TextSample()
        fits_here = scheduler is None and workers in (None, 1)
        midway = partial(compile_ahead, pipeline) if fits_here else None
        corpus = stack.enter_context(gather(inputs, options, sample, midway))
        reporter.say("\n".join(corpus.account))
        if senses == "gold" and not any(uses["sense"].count() for uses in corpus.batches("sense")):
            raise InputError("--senses gold needs gold labels, in a column 'sense'")
        _hint_at_finer_periods(corpus, settings)
        file = file and _checked_seeds(file, corpus, options)
        open_pool = partial(open_workers, workers=workers, scheduler=scheduler)
        if place is not None:
            stack.enter_context(folder.writing(place))
        earlier = EarlierRun.checked(place, pipeline, options, overwrite)  # no one else writes now
        earlier.check_input(corpus)
        if sample:
            pipeline = pipeline.taught(sample.take())
        pool, plan = stack.enter_context(open_pool(pipeline.fitter)), pipeline.fitter.plan
        reporter.say(f"Fitting {source.name} by {plan.method}. Device: {pool.description}.")
        if pipeline.company:
            reporter.say("Substitutes are learnt from your documents. Add --lm for better ones.")
        elif not lm:
            reporter.say("Context words tend to find topics. Add --lm to find senses by meaning.")

        read = time.perf_counter()
        store = MemoryStore() if place is None else Store(place)
        tables = _corpus_tables(corpus, pipeline.company) | earlier.ranking(corpus)
        run = Run(_about(pipeline, options), dict.fromkeys(corpus.sizes, ""), store.read, tables)
        extract = extractor(run, stack.enter_context(spool(tables["order"])))

        def write(target: Target) -> tuple[str, Extract]:
            store.write(stem := pipeline.stems[target.name], target)
            if place is not None and target.posterior:  # now, while the workers are busy
                arviz_file.write(place / posterior_file(stem), target, pipeline.settings)
            return stem, extract(stem, target)

        fitted = pipeline.run(corpus, pool, partial(earlier.reused, store), reporter)
        extracts = dict(overlapped(write, fitted, lambda target: len(target.uses)))
        stems = {name: pipeline.stems[name] for name in corpus.sizes}
        seeded = file.targets if file else []
        stems, judgements = earlier.carried(pipeline.fitter, stems, store, restored, seeded)
        run = replace(run, stems=stems, judgements=judgements, extracts=extracts)
        if file:
            run = with_seeds(run, pipeline.fitter, file, earlier.seen | judgements.keys())

        calibration = earlier.calibration(stems, corpus)
        if plan.dates_senses and not calibration.late_clusters:
            find = partial(_find, inputs, options)
            unsettled = run.unsettled_targets()
            calibration = calibrate(pipeline, unsettled, corpus, find, open_pool, reporter)
        about = run.about | {
            "rules": Rules(calibration=calibration).to_json(),
            "device": pool.description,
            "inputs": corpus.digests,
            "read": corpus.account,
            "texts": _names(inputs),
            **_costs(began, ready, read, used_before, pool.capacity),
        }
        run = replace(run, about=about).entitled(earlier.title)
        if place is not None:
            folder.commit(place, run, write_report)
        store.hold(run.needed)
        run = replace(run, found=run.findings, extracts={})
        if copies := run.tables["targets"]["reprints"].sum():
            reporter.say(
                f"Reprints: {copies:,} uses are copies of an earlier one, and are counted once "
                "with it. --keep-reprints counts them all."
            )
    _warn(run)
    return Fit(run, source)


def _checked_seeds(file: SeedsFile, corpus: Corpus, options: ReadOptions) -> SeedsFile:
    """A wrong id fails before any work."""
    file = file.among(corpus.sizes, selected=bool(options.forms))
    for name in file.targets:
        file.of(name, corpus.uses(name))
    return file


def _hint_at_finer_periods(corpus: Corpus, settings: Settings) -> None:
    if settings.period is None and (unit := corpus.span.fitting_unit) is not Unit.YEAR:
        message = (
            f"the dates fall into one or two years. To see change within them, add --period {unit}"
        )
        warnings.warn(message, DwsiWarning, stacklevel=3)


def _pipeline(
    fitter: Fitter,
    options: ReadOptions,
    vectors: FilePath | None,
    encoder: FilePath | bool | None,
    lm: FilePath | bool | None,
    dictionary: FilePath | None,
) -> Pipeline:
    """Refuses an option that the model would ignore."""
    name, plan = fitter.source.name, fitter.plan
    if encoder and not plan.reads_encodings:
        raise InputError(f"{name} makes no use of --encoder. The model onset does")
    if vectors is not None and not plan.reads_vectors:
        raise InputError(f"{name} makes no use of --vectors. The model detm does")
    if fitter.settings.granularity != 1 and not plan.model.options.whole_senses:
        raise InputError(f"{name} makes no use of --granularity. The model onset does")
    pretrained = Pretrained(
        Encoder(DEFAULT_ENCODER if encoder is True else str(encoder)) if encoder else None,
        MaskedModel(DEFAULT_LM if lm is True else str(lm)) if lm else None,
        as_words=bool(lm) and not plan.reads_encodings,
    )
    pipeline = Pipeline(
        fitter._replace(encoded=plan.reads_encodings),
        options.tokeniser,
        None if vectors is None else Path(vectors),
        pretrained,
        None if dictionary is None else Path(dictionary),
    )
    _ = pipeline.settings, dictionary and pipeline.expansions  # a bad file fails before any work
    return pipeline


def _about(pipeline: Pipeline, options: ReadOptions) -> dict[str, Any]:
    """What run.json says of how the run was made."""
    plan, (encoder, lm, as_words) = pipeline.fitter.plan, pipeline.pretrained
    return {
        "settings": pipeline.settings,
        "inference": plan.path,
        "inference_reason": plan.reason,
        "checks_drift": plan.dates_senses,
        "tokeniser": options.tokeniser.to_json(),
        "forms": options.forms,
        "case_sensitive": options.case_sensitive,
        "vectors": pipeline.vectors and str(pipeline.vectors.resolve()),
        "encoder": encoder and encoder.name,
        "lm": None if lm is None or isinstance(lm, CorpusModel) else lm.name,
        "substitutes_as_words": as_words,
        "versions": {package: version(package) for package in _PACKAGES},
        "rules": Rules().to_json(),
    }


def _costs(
    began: float, ready: float, read: float, before: dict[str, float], workers: int
) -> dict[str, Any]:
    """What run.json says of time and work. Programs in other processes are not counted."""
    work, now = usage.totals(before), time.perf_counter()
    seconds = {"checking": ready - began, "reading": read - ready, "fitting": now - read}
    seconds |= {name: work.pop(name) for name in ("compiling", "running")}
    return {
        "seconds": {name: round(own, 2) for name, own in seconds.items()},
        "device_work": work | {"at_once": workers if devices.one_cpu() else 1},
    }


def _names(inputs: Inputs) -> list[str]:
    if isinstance(inputs, pd.DataFrame):
        return []
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    return [Path(path).resolve().name.encode(errors="replace").decode() for path in paths]


def _find(inputs: Inputs, options: ReadOptions, words: list[str]) -> Corpus:
    return gather(inputs, replace(options, targets=words, mesh=None))


def _corpus_tables(corpus: Corpus, company: CorpusModel | None) -> dict[str, pl.DataFrame]:
    number = pl.col("target").cast(pl.Enum(list(corpus.sizes))).to_physical().cast(pl.UInt32)
    tables = {
        "order": pl.concat(uses.select(number) for uses in corpus.batches("target")).rechunk(),
        "bad_rows": corpus.bad_rows,
        "word_counts": corpus.word_counts,
        "corpus_size": corpus.corpus_size,
        "company": company.table if company else None,
    }
    return {name: table for name, table in tables.items() if table is not None}


def _warn(run: Run) -> None:
    noted = (
        run.tables["targets"].filter(pl.col("message") != "").select("target", "status", "message")
    )
    notes = [
        f"{name}{'' if status == 'ok' else f' {status}'}: {note}"
        for name, status, note in noted.rows()
    ]
    if notes[_MOST_WARNINGS:]:
        notes[_MOST_WARNINGS:] = [
            f"{len(notes) - _MOST_WARNINGS} more targets have a message in the targets table"
        ]
    if bad := len(run.corpus["bad_rows"]):
        notes.append(f"bad rows left out: {bad:,}. A saved run lists them in bad_rows.tsv")
    for note in notes:
        warnings.warn(note, DwsiWarning, stacklevel=3)
