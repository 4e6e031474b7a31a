"""What a run's tables need of a target, taken while it is in memory so that it is not read back."""

from collections.abc import Callable
from dataclasses import replace

from dwsi_ppl.findings import tables
from dwsi_ppl.findings.language import Language, context_counts
from dwsi_ppl.findings.onsets import may_have_onset
from dwsi_ppl.findings.target import Target
from dwsi_ppl.store.input_order import Spool
from dwsi_ppl.store.run import Extract, Run


def extractor(run: Run, spool: Spool) -> Callable[[str, Target], Extract]:
    """Given a stem and its target. `run` has all the targets' names, and need have no fit yet."""
    numbers = {name: number for number, name in enumerate(run.stems)}
    judged, counts = run.about["checks_drift"], run.corpus.get("word_counts")
    judge = run.judge(Language.none() if counts is None else Language.of(counts))

    def extract(stem: str, target: Target) -> Extract:
        alone = replace(run, stems={target.name: stem})
        waits = judged and may_have_onset(target)  # for the other targets, or the calibration
        return Extract(
            None if waits else alone.rows(target, judge),
            context_counts(target) if judged and counts is None else None,
            spool.pieces(numbers[target.name], tables.target_assignments(target)),
        )

    return extract
