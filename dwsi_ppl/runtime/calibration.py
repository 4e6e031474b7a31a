"""Calibrating the probability of an onset on the user's own documents, by fitting decoys."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from dwsi_ppl.corpus.gather import Corpus
from dwsi_ppl.errors import DwsiWarning
from dwsi_ppl.findings.cues import cues
from dwsi_ppl.findings.dating import late_starts
from dwsi_ppl.findings.losses import mirrored
from dwsi_ppl.findings.novelty import Calibration, log_odds, weights_for
from dwsi_ppl.findings.onsets import needs_decoys
from dwsi_ppl.findings.target import Target
from dwsi_ppl.runtime import decoys
from dwsi_ppl.runtime.encoding import LanguageModels
from dwsi_ppl.runtime.pipeline import Pipeline
from dwsi_ppl.runtime.progress import Reporter
from dwsi_ppl.runtime.workers import Placement
from dwsi_ppl.store.run import Run


def calibrate(
    run: Run,
    pipeline: Pipeline,
    find_uses: Callable[[list[str]], Corpus],
    placement: Placement,
    reporter: Reporter,
) -> Calibration:
    """`find_uses` reads the documents again for other words. It may not be needed."""
    words = decoys.choose(run.corpus["word_counts"]) if "word_counts" in run.corpus else []
    both_ways = (each for target in run.targets() for each in (target, mirrored(target)))
    if not (words and any(needs_decoys(target, run.rules.onset) for target in both_ways)):
        return Calibration()
    reporter.say(f"Calibrating onsets on senses planted in {', '.join(words)}.")
    with warnings.catch_warnings(action="ignore", category=DwsiWarning), find_uses(words) as found:
        planted = decoys.plant({word: found.uses(word) for word in words}, run.unit)
    # The offset belongs to the corpus. With the fit's seed, it would move every claim at once.
    fitter = pipeline.fitter.with_settings(seed=0, group=None)
    pipeline = replace(pipeline, fitter=fitter, expansions=None)
    if pipeline.language_models.reader:  # The targets that need judging went by their words.
        pipeline = replace(
            pipeline, fitter=fitter.with_settings(views=False), language_models=LanguageModels()
        )
    with placement.open(pipeline.fitter) as workers:
        fitted = pipeline.run(planted, workers, reporter)
        return Calibration.fitted(sorted(_late_clusters(fitted, run)))


def _late_clusters(fitted: Iterable[Target], run: Run) -> Iterator[tuple[float, bool]]:
    """The log odds that each is a new sense, and whether it was planted."""
    for target in fitted:
        for sense, start in enumerate(late_starts(target) if target.fitted else []):
            if start.time is None or start.probability < run.rules.onset.claim:
                continue
            if seen := cues(target, sense, start.time, run.language):
                weights = weights_for(seen, run.rules.novelty)
                yield log_odds(seen, weights), decoys.is_planted(target, sense)
