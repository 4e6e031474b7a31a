"""`discover`: which words changed, before any is chosen."""

import tempfile
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import polars as pl

from dwsi_ppl.api.result import to_pandas, write_report
from dwsi_ppl.corpus.bad_rows import describe
from dwsi_ppl.corpus.documents import read_documents
from dwsi_ppl.corpus.gather import Inputs, gather
from dwsi_ppl.corpus.options import FilePath, ReadOptions
from dwsi_ppl.discovery import phrases, ranking, substitutes
from dwsi_ppl.discovery.spool import FEWEST_DOCUMENTS, PASSAGE, TokenSpool
from dwsi_ppl.discovery.survey import Survey
from dwsi_ppl.errors import DwsiWarning, InputError, printable
from dwsi_ppl.features import languages, stop_words
from dwsi_ppl.features.masked import MaskedModel
from dwsi_ppl.features.pretrained.language_model import LanguageModel
from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.findings import table_dates
from dwsi_ppl.runtime import model_choice
from dwsi_ppl.runtime.progress import Reporter
from dwsi_ppl.settings import checked_period, whole_number
from dwsi_ppl.store import folder, manifest, saving

_REPORTED = 100  # terms of each kind, beside those that are fitted
_SHOWN = 10  # old spellings


class _Ranked(NamedTuple):
    table: pl.DataFrame
    unit: Unit
    bad_rows: pl.DataFrame
    spellings: dict[str, str]

    def forms(self, rows: pl.DataFrame) -> dict[str, list[str]]:
        return {word: phrases.forms(word, self.spellings) for word in rows["word"]}


def discover(
    inputs: Inputs,
    *,
    out: FilePath | None = None,
    fit: int = 0,
    lm: FilePath | bool | None = None,
    language: str | None = None,
    period: int | str | None = None,
    group: str | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: bool = False,
    **reading: Any,
) -> pd.DataFrame:
    """Rank the words and fixed phrases of dated documents by how much their meaning changed.

    Args:
        inputs: A data frame, file, folder or list of them, with documents.
        out: A folder for `words.tsv`.
        fit: Go on to fit this many from the top. `out` is then a run folder, with its report.
        lm: As for `fit`. If you give it, it also ranks the best candidates again.
        language: As for `fit`. It decides the stop words and the lemmatiser.
        period: As for `fit`. By default time runs in years, or finer if there are one or two.
        group: For the fit.
        seed: With the input, this decides which uses are sampled.
        overwrite: Replace a run in `out` that has other settings or targets.
        progress: Show progress on standard error.
        **reading: Arguments of `read_uses`, and `stop_words`.

    Returns:
        Columns `word rank score q_value kind year uses before after`, and `date` for finer times.
        `attrs["spellings"]` gives the word with which each old spelling was counted.

    Raises:
        InputError: For bad input or settings, naming the cause.
    """
    fit, seed = whole_number("fit", fit, 0, 10**6), whole_number("seed", seed, 0, 2**63)
    period = checked_period(period)
    if fit and out is None:
        raise InputError("--fit needs a folder to write to: give --out")
    if group is not None and not fit:
        raise InputError("--group compares the senses of fitted words: add --fit N")
    if reading.get("targets") is not None:
        raise InputError("discover ranks every word. To study those that you name, use fit")
    if out is not None:
        folder.check_usable(Path(out))
    options = ReadOptions(unit=Unit.of_period(period), language=language, **reading)
    named = LanguageModel(str(lm)) if lm and lm is not True else None

    with Reporter(progress) as reporter:
        ranked = _ranked(
            inputs, options, "stop_words" not in reading, period is None, seed, reporter
        )
        if lm:
            ranked = _reranked(ranked, inputs, options, named, reporter)
    table, unit = table_dates.shown(ranked.table, ranked.unit), ranked.unit
    result = to_pandas(table)
    result.attrs["spellings"] = ranked.spellings
    if out is None:
        return result
    with saving.writing(Path(out)):
        if fit:  # It comes first, so that nothing has changed if it is refused.
            from dwsi_ppl.api import fitting

            fitting.fit(
                inputs,
                out=out,
                targets=ranked.forms(table.head(fit)),
                lm=lm,
                language=language,
                period=period if unit is Unit.YEAR else str(unit),
                group=group,
                seed=seed,
                overwrite=overwrite,
                progress=progress,
                **reading,
            )
        _save(Path(out), table, ranked.bad_rows, fit, overwrite)
    return result


def _ranked(
    inputs: Inputs,
    options: ReadOptions,
    any_stop_words: bool,
    any_unit: bool,
    seed: int,
    reporter: Reporter,
) -> _Ranked:
    """The text decides the stop words and the unit of time, where `any` will do."""
    reporter.say("Reading the documents.")
    with tempfile.TemporaryDirectory(prefix="dwsi-") as scratch:
        spool = TokenSpool(Path(scratch), options)
        read = read_documents(inputs, options, spool.add)
        reporter.say("\n".join(read.account))
        unit = read.span.fitting_unit if any_unit else options.unit
        reporter.say(
            f"Comparing {spool.tokens:,} tokens of {spool.documents:,} documents by {unit}."
        )
        if any_stop_words:
            options = replace(options, stop_words=stop_words.or_english(spool.language or "en"))
        survey = Survey.of(spool, options.tokeniser, unit, read.stray_years, seed)
    if survey.repeated:
        reporter.say(f"Left out {survey.repeated:,} tokens that repeat another passage.")
    if spellings := [f"{old} as {new}" for old, new in survey.spellings.items()]:
        more = f" and {len(spellings) - _SHOWN} more" if spellings[_SHOWN:] else ""
        reporter.say(printable(f"Old spellings count: {', '.join(spellings[:_SHOWN])}{more}."))
    table = ranking.rank(survey)
    if table.is_empty():
        raise InputError("too little text: no word is in enough documents of two times")
    if spool.documents < FEWEST_DOCUMENTS:
        message = (
            f"with only {spool.documents} documents, each passage of {PASSAGE:,} tokens counts as "
            "one. The q-values then mistake an author's habits for change"
        )
        warnings.warn(message, DwsiWarning, stacklevel=3)
    if len(read.bad_rows):
        warnings.warn(
            f"bad rows were left out:{describe(read.bad_rows)}", DwsiWarning, stacklevel=3
        )
    return _Ranked(table, unit, read.bad_rows, survey.spellings)


def _reranked(
    ranked: _Ranked,
    inputs: Inputs,
    options: ReadOptions,
    named: LanguageModel | None,
    reporter: Reporter,
) -> _Ranked:
    if (best := substitutes.candidates(ranked.table)).is_empty():
        return ranked
    with gather(inputs, replace(options, targets=ranked.forms(best), unit=ranked.unit)) as corpus:
        texts = model_choice.sample_texts(corpus)
        language = options.language or languages.detect(texts)
        if named:
            model_choice.check_reads(named, language, texts)
        if (model := named or model_choice.for_language(language, texts, True)) is None:
            return ranked
        lm, done, unlike = MaskedModel(model), reporter.counter("Candidates", len(best)), {}
        for word, time in best.select("word", "year").rows():
            uses = corpus.uses(word)
            is_late = ranked.unit.of(uses) >= time
            if is_late.any() and not is_late.all():
                unlike[word] = substitutes.unlikeness(uses, is_late, lm)
            done(1)
    return ranked._replace(table=substitutes.reranked(ranked.table, unlike))


def _save(
    place: Path, table: pl.DataFrame, bad_rows: pl.DataFrame, fitted: int, overwrite: bool
) -> None:
    """A run keeps the top of the ranking, so that any later report has it too."""
    if not (place / manifest.FILE).exists():
        beside = {"bad_rows.tsv": bad_rows} if len(bad_rows) else {}
        saving.commit_tables(place, {folder.WORDS: table} | beside)
        return
    run = folder.open_run(place)
    old, best = run.corpus.get("ranking"), table.filter(pl.col("rank") <= max(fitted, _REPORTED))
    is_other = old is not None and len(best.join(old, ["word", "rank", "uses"], "anti")) > 0
    if is_other and not (fitted or overwrite):
        raise InputError(
            f"{place} holds a run that goes with another ranking. Add --overwrite to replace that "
            "ranking, or choose another folder"
        )
    saving.commit(place, run.changed(corpus=run.corpus | {"ranking": best}), write_report, table)
