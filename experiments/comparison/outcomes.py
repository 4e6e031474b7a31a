"""Scoring models and baselines alike."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from dwsi_ppl.eval import matching
from dwsi_ppl.eval.scores import pooled, score_senses, sense_table
from dwsi_ppl.features.periods import Periods
from dwsi_ppl.findings import evaluation, words
from dwsi_ppl.findings.regrouping import with_reprints
from dwsi_ppl.findings.target import Target
from experiments.comparison import baselines
from experiments.comparison.systems import System
from experiments.comparison.training import Training
from experiments.labelled import Labelled

TOP_WORDS = 7


@dataclass(frozen=True)
class Outcome:
    name: str
    sense_count: str  # where the number of senses comes from
    scores: dict[str, Any]  # as `dwsi evaluate` gives them
    senses: pd.DataFrame  # a row per gold sense
    example: np.ndarray | None  # the example target's probabilities [labelled uses, senses]
    example_words: pd.DataFrame | None = None  # its P(W|S,Y), by the paired `gold_sense`
    seconds: float = math.nan


def of_model(
    system: System, training: Training, targets: Mapping[str, Labelled], example: str
) -> Outcome:
    run = training.run
    scores, senses = evaluation.evaluate(
        _dated(with_reprints(run.target(name)), None if system.sees_years else labelled.years)
        for name, labelled in targets.items()
    )
    count = system.options.get("senses", "auto")
    outcome = Outcome(system.name, count, scores, senses, None, seconds=training.seconds)
    if (shown := with_reprints(run.target(example))).fitted is None:
        return outcome
    paired = senses[senses["target"] == example].dropna(subset="paired")
    pairs = paired.set_index("paired")["sense"].to_dict()
    listed = words.by_period(shown, TOP_WORDS).to_pandas()
    return replace(
        outcome,
        example=shown.senses.probabilities[targets[example].mask],
        example_words=listed.assign(gold_sense=listed["sense"].map(pairs)),
    )


def _dated(target: Target, years: np.ndarray | None) -> Target:
    """Give a fitted target the years that were withheld, so that they are scored."""
    if years is None:
        return target
    uses = target.uses.with_columns(year=pl.Series(years))
    return replace(target, uses=uses, periods=Periods.covering(years, 1))


def of_baselines(targets: Mapping[str, Labelled], example: str) -> list[Outcome]:
    def one_sense(target: Labelled) -> np.ndarray:
        return baselines.one_sense(len(target.mask))

    def date_alone(target: Labelled) -> np.ndarray:
        if target.years is None:
            return one_sense(target)
        return baselines.date_alone(target.years, len(target.gold.names))

    def outcome(name: str, count: str, guess: Callable[[Labelled], np.ndarray]) -> Outcome:
        senses = sense_table([score_senses(t.gold, guess(t)[t.mask]) for t in targets.values()])
        scores = {**pooled(senses), "f1_by_rank": matching.f1_by_rank(senses)}
        shown = targets.get(example)
        return Outcome(name, count, scores, senses, shown and guess(shown)[shown.mask])

    return [outcome("one sense", "1", one_sense), outcome("date alone", "gold", date_alone)]
