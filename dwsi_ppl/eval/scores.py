"""All measures at once: per gold sense, per target, and pooled over targets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from dwsi_ppl.eval import clustering, curves, emergence, matching

Columns = dict[str, np.ndarray]


class Gold(NamedTuple):
    """A target's labelled uses."""

    target: str
    names: np.ndarray  # [senses]
    senses: np.ndarray  # [uses], indices into `names`
    years: np.ndarray | None  # [uses]


def score_senses(gold: Gold, probabilities: np.ndarray) -> Columns:
    """A row per gold sense, for induced `probabilities` [uses, senses]."""
    size = len(gold.names)
    shape = size, probabilities.shape[1]
    table = matching.confusion(gold.senses, probabilities.argmax(1), shape)
    pairs = matching.global_matching(table)
    errors = matching.absolute_errors(gold.senses, probabilities, pairs)
    columns = {
        "target": np.full(size, gold.target),
        "sense": gold.names,
        "paired": pairs,
        **matching.sense_counts(table, pairs),
        "absolute_error": np.bincount(gold.senses, errors, size),
        "predicted_senses": np.full(size, table.any(0).sum()),
        **{name: np.full(size, x) for name, x in clustering.clustering_scores(table).items()},
    }
    if gold.years is None or not np.ptp(gold.years):
        return columns
    true = curves.yearly_shares(gold.years, np.eye(size)[gold.senses])
    induced = curves.yearly_shares(gold.years, matching.paired_columns(probabilities, pairs))
    true_year, year = (gold.years.min() + emergence.lr_emerge_time(c) for c in (true, induced))
    return columns | {
        "gold_emergence": true_year,
        "emergence": year,
        **emergence.judge(true_year, year, np.ptp(gold.years)),
        "dtw": curves.dtw(true, induced),
        "euclidean": curves.euclidean(true, induced),
    }


def sense_table(targets: Sequence[Columns]) -> pd.DataFrame:
    """Targets' rows as one frame. A target with one year, or none, has no emergence or curve."""
    columns = {}
    for name, example in max(targets, key=len).items():
        blank = "" if example.dtype.kind == "U" else np.nan
        parts = [rows.get(name, np.full(len(rows["sense"]), blank)) for rows in targets]
        columns[name] = np.concatenate(parts)
    return pd.DataFrame(columns)


def pooled(senses: pd.DataFrame) -> dict[str, float]:
    """The paper's summary figures, over all rows of a sense table."""
    targets = senses.drop_duplicates("target")
    scores = {
        **_prefixed("macro", matching.macro(senses)),
        **_prefixed("micro", matching.micro(senses)),
        "mae": senses.absolute_error.sum() / senses.uses.sum(),
    }
    for name in clustering.SCORES:
        scores |= {f"{name}_mean": targets[name].mean(), f"{name}_median": targets[name].median()}
    scores |= {name: targets[name].mean() for name in clustering.BCUBED}
    if "outcome" in senses:
        scores |= {
            **_prefixed("emergence", emergence.emergence_accuracy(senses.outcome)),
            "emergence_mae": senses.year_error.mean(),
            "emergence_normalised_mae": senses.normalised_year_error.mean(),
            "dtw": senses.dtw.mean(),
            "euclidean": senses.euclidean.mean(),
        }
    return {name: float(value) for name, value in scores.items()}


def _prefixed(prefix: str, scores: matching.Accuracy) -> dict[str, float]:
    return {f"{prefix}_{name}": value for name, value in scores._asdict().items()}


def significance(first: pd.DataFrame, second: pd.DataFrame) -> float:
    """P-value of a paired, two-sided Wilcoxon test on the F1 of the senses in both tables."""
    from scipy.stats import wilcoxon  # slow to import

    ours, theirs = (
        pd.Series(matching.sense_f1(senses), [senses.target, senses.sense])
        for senses in (first, second)
    )
    differences = (ours - theirs).dropna()
    return float(wilcoxon(differences).pvalue) if differences.any() else 1.0
