"""Calibrating the probability of an onset on the user's own documents."""

import warnings
from collections.abc import Callable, Iterable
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
from dwsi_ppl.runtime.pipeline import Pipeline
from dwsi_ppl.runtime.progress import Reporter
from dwsi_ppl.runtime.workers import Workers


def calibrate(
    pipeline: Pipeline,
    targets: Iterable[Target],
    corpus: Corpus,
    find: Callable[[list[str]], Corpus],
    workers: Workers,
    reporter: Reporter,
) -> Calibration:
    """`find` reads the documents again, for other words. That is spared if no target needs it."""
    if (word_counts := corpus.word_counts) is None or not (words := decoys.choose(word_counts)):
        return Calibration()
    if not any(map(may_have_onset, targets)):
        return Calibration()
    reporter.say(f"Calibrating onsets on senses planted in {', '.join(words)}.")
    with warnings.catch_warnings(action="ignore", category=DwsiWarning), find(words) as found:
        planted = decoys.plant({word: found.uses(word) for word in words})
    pipeline, rules = replace(pipeline, dictionary=None, stems={}), Rules()
    language, clusters = Language.of(word_counts), []
    for target in pipeline.run(planted, workers, lambda _: False, reporter):
        starts = late_starts(target) if target.posterior else []
        for sense, start in enumerate(starts):
            if start.year is None or start.probability < rules.onset.claim:
                continue
            if seen := cues(target, sense, start.year, language):
                clusters.append((rules.novelty.log_odds(seen), decoys.is_planted(target, sense)))
    return Calibration.fitted(sorted(clusters))
