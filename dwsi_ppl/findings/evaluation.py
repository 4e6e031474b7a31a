"""Scoring a run against gold senses."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from dwsi_ppl.errors import InputError
from dwsi_ppl.eval import bootstrap, sampled
from dwsi_ppl.eval.matching import UNPAIRED, confusion, f1_by_rank
from dwsi_ppl.eval.scores import Columns, Gold, pooled, score_senses, sense_table
from dwsi_ppl.findings.target import INTERVAL, Target


class Evaluation(NamedTuple):
    scores: dict[str, Any]
    senses: pd.DataFrame  # a row per gold sense, with the id of the sense `paired` with it


def evaluate(targets: Iterable[Target], gold: pl.DataFrame | None = None) -> Evaluation:
    """Score the uses that have a label: in `gold`, or else their own."""
    points: list[Columns] = []
    resampled: list[list[Columns]] = []
    unfitted, confusions, unlabelled = [], [], []
    for target in targets:
        labelled, truth = gold_of(target, gold)
        if not labelled.any():
            continue
        if (senses := target.fitted) is None:
            unfitted.append(target.name)
            continue
        rows = score_senses(truth, senses.probabilities[labelled])
        ids = np.where(rows["paired"] == UNPAIRED, np.nan, np.array(senses.ids)[rows["paired"]])
        points.append(rows | {"paired": ids})
        resampled.append(bootstrap.scores(truth, senses.probabilities[labelled]))
        shape, rest = (len(truth.names), len(senses.ids)), ~labelled & ~target.is_labelled
        confusions.append(confusion(truth.senses, target.assigned[labelled], shape))
        unlabelled.append(np.bincount(target.assigned[rest], minlength=len(senses.ids)))
    if not points and unfitted:
        raise InputError(f"no target with gold senses was fitted: {', '.join(unfitted[:10])}")
    if not points:
        raise InputError(
            "no fitted use has a gold sense. "
            + (
                "The input needs a column 'sense', or give --gold"
                if gold is None
                else "Check the ids. Uses that you gave as seeds are not scored"
            )
        )

    table = sense_table(points)
    reported = pooled(table)
    accuracy = sampled.accuracy_draws(confusions, unlabelled)
    intervals = {"accuracy": np.quantile(accuracy, INTERVAL).tolist()}
    scores = {
        "accuracy": float(accuracy.mean()),
        **reported,
        "f1_by_rank": f1_by_rank(table),
        "intervals": intervals | bootstrap.intervals(reported, resampled),
        "targets": len(points),
        "uses": int(table.uses.sum()),
        "unlabelled_uses": int(sum(map(sum, unlabelled))),
        "unfitted_targets": unfitted,
    }
    return Evaluation(scores, table)


def ranking(changes: pd.DataFrame, graded: dict[str, float]) -> dict[str, Any]:
    """Spearman's rho between the targets' `shift` and their graded change."""
    pairs = changes.assign(graded=changes["target"].map(graded))[["shift", "graded"]].dropna()
    if len(pairs) < 3:
        raise InputError(
            f"Spearman's rho needs 3 targets with a shift and a graded change, and {len(pairs)} "
            "have both. Check the targets' names"
        )
    rho = pairs.corr("spearman")["shift"]["graded"]
    return {"spearman": None if np.isnan(rho) else float(rho), "ranked_targets": len(pairs)}


def gold_of(target: Target, gold: pl.DataFrame | None = None) -> tuple[np.ndarray, Gold]:
    """Which uses have a gold label, and those labels. A use that seeded the fit is no test."""
    uses = target.uses
    if gold is not None:
        keys = [key for key in ("id", "target") if key in gold.columns]
        uses = uses.select(keys).join(gold, on=keys, how="left", maintain_order="left")
    labelled = uses["sense"].is_not_null().to_numpy() & ~target.is_labelled
    names = uses["sense"].filter(labelled)
    distinct = names.unique().sort().to_list()
    senses = names.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int64)
    years = target.uses["year"].to_numpy().astype(np.int64)[labelled] if target.dated else None
    return labelled, Gold(target.name, np.array(distinct), senses, years)
