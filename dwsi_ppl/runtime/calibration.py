"""Calibrating the probability of an onset on the user's own documents."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace

from dwsi_ppl.corpus.gather import Corpus
from dwsi_ppl.errors import DwsiWarning
from dwsi_ppl.findings.cues import cues
from dwsi_ppl.findings.dating import late_starts
from dwsi_ppl.findings.language import Language
from dwsi_ppl.findings.novelty import Calibration
from dwsi_ppl.findings.onsets import may_have_onset
from dwsi_ppl.findings.rules import Rules
from dwsi_ppl.findings.target import Target
from dwsi_ppl.runtime import decoys
from dwsi_ppl.runtime.jobs import Fitter
from dwsi_ppl.runtime.pipeline import Pipeline
from dwsi_ppl.runtime.progress import Reporter
from dwsi_ppl.runtime.workers import Workers


def calibrate(
    pipeline: Pipeline,
    targets: Iterable[Target],
    corpus: Corpus,
    find: Callable[[list[str]], Corpus],
    open_workers: Callable[[Fitter], AbstractContextManager[Workers]],
    reporter: Reporter,
) -> Calibration:
    """`find` reads the documents again, for other words. That is spared if no target needs it."""
    if (word_counts := corpus.word_counts) is None or not (words := decoys.choose(word_counts)):
        return Calibration()
    if not any(map(may_have_onset, targets)):
        return Calibration()
    reporter.say(f"Calibrating onsets on senses planted in {', '.join(words)}.")
    with warnings.catch_warnings(action="ignore", category=DwsiWarning), find(words) as found:
        uses = {word: found.uses(word) for word in words}
    planted = decoys.plant(uses, pipeline.fitter.settings.unit)
    # The offset is the corpus's. With the fit's seed it would move every claim at once.
    fitter = pipeline.fitter._replace(
        settings=replace(pipeline.fitter.settings, seed=0, group=None)
    )
    pipeline = replace(pipeline, fitter=fitter, dictionary=None, stems={})
    with open_workers(fitter) as workers:
        fitted = pipeline.run(planted, workers, lambda *_: None, reporter)
        return Calibration.fitted(sorted(_late_clusters(fitted, Language.of(word_counts))))


def _late_clusters(fitted: Iterable[Target], language: Language) -> Iterator[tuple[float, bool]]:
    """The log odds of each, and whether it was planted."""
    rules = Rules()
    for target in fitted:
        for sense, start in enumerate(late_starts(target) if target.posterior else []):
            if start.time is None or start.probability < rules.onset.claim:
                continue
            if seen := cues(target, sense, start.time, language):
                yield rules.novelty.log_odds(seen), decoys.is_planted(target, sense)
