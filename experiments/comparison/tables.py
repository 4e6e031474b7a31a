"""The counterparts of the paper's tables."""

from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import pearsonr

from dwsi_ppl.eval import curves, emergence, matching
from dwsi_ppl.eval.scores import Gold, significance
from experiments.comparison.outcomes import Outcome
from experiments.labelled import certain, spans_years

ACCURACY = matching.Accuracy._fields
MATCHING = [*(f"{mean}_{name}" for mean in ("macro", "micro") for name in ACCURACY), "mae"]
ENTROPY = [
    f"{name}_{middle}"
    for name in ("v_measure", "homogeneity", "completeness")
    for middle in ("mean", "median")
]
EMERGENCE = [f"emergence_{name}" for name in (*ACCURACY, "mae", "normalised_mae")]
DISTANCES = ["dtw", "euclidean"]
CORRELATED = [
    ("macro_f1", "v_measure"),
    ("micro_f1", "v_measure"),
    ("homogeneity", "completeness"),
    ("predicted_senses", "uses"),
    ("predicted_senses", "v_measure"),
]
END_PERIODS = 3  # shown at each end of a sense's history


def scores(outcomes: Sequence[Outcome], names: Sequence[str]) -> pd.DataFrame:
    """Tables 2, 4, 6 and 7: a row per system."""
    rows = [{"system": outcome.name, **outcome.scores} for outcome in outcomes]
    return pd.DataFrame(rows).reindex(columns=["system", *names])


def words_over_time(outcomes: Sequence[Outcome], target: str) -> pd.DataFrame:
    """Table 1: the likeliest words of each paired sense, in its first and last periods."""
    rows = []
    for outcome in outcomes:
        if outcome.example_words is None:
            continue
        for sense, listed in outcome.example_words.groupby("gold_sense"):
            periods = list(listed.groupby("year", dropna=False)["word"].agg(" ".join).items())
            del periods[END_PERIODS:-END_PERIODS]
            rows += [(outcome.name, target, sense, *period) for period in periods]
    table = pd.DataFrame(rows, columns=["system", "target", "sense", "year", "words"])
    return table.astype({"year": "Int64"})


def f1_by_rank(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """Table 3. Ranks run from a target's smallest sense to its largest."""
    table = pd.DataFrame({outcome.name: outcome.scores["f1_by_rank"] for outcome in outcomes})
    return table.reset_index(names="rank")


def correlations(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """Table 5 and the rest of section 5.4: how two measures go together across targets."""
    rows = []
    for outcome in outcomes:
        targets = [_measures(senses) for _, senses in outcome.senses.groupby("target")]
        for pair in CORRELATED:
            series = ([target[name] for target in targets] for name in pair)
            rows.append((outcome.name, *pair, *_pearson(*series)))
    return pd.DataFrame(rows, columns=["system", "measure", "against", "pearson_r", "p_value"])


def _measures(senses: pd.DataFrame) -> dict[str, float]:
    """Of one target."""
    return {
        **senses.iloc[0][["v_measure", "homogeneity", "completeness", "predicted_senses"]],
        "macro_f1": matching.macro(senses).f1,
        "micro_f1": matching.micro(senses).f1,
        "uses": senses["uses"].sum(),
    }


def sense_counts(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """Section 5.4: the number of senses that each system gives a target."""
    counts = {o.name: o.senses.groupby("target")["predicted_senses"].first() for o in outcomes}
    return pd.DataFrame(counts).agg(["mean", "min", "max"]).T.reset_index(names="system")


def _pearson(first: Sequence[float], second: Sequence[float]) -> tuple[float, float]:
    """Undefined for fewer than three targets, or for a score that never varies."""
    if len(first) < 3 or np.ptp([first, second], axis=1).min() < 1e-9:
        return np.nan, np.nan
    return tuple(pearsonr(first, second))


def emergence_years(outcomes: Sequence[Outcome], golds: Iterable[Gold]) -> pd.DataFrame:
    """Appendix C: each gold sense's years, then each system's LREmergeTime for it."""
    table = pd.concat(_gold_years(gold) for gold in golds if spans_years(gold))
    keys = ["target", "sense"]
    for outcome in outcomes:
        found = outcome.senses.set_index(keys).reindex(columns=["emergence"])
        table = table.join(found["emergence"].rename(outcome.name), on=keys)
    return table.astype(dict.fromkeys(table.columns.drop(keys), "Int64"))


def _gold_years(gold: Gold) -> pd.DataFrame:
    assert gold.years is not None
    shares, first = curves.yearly_shares(gold.years, certain(gold.senses)), gold.years.min()
    return pd.DataFrame(
        {
            "target": gold.target,
            "senses": len(gold.names),
            "sense": gold.names,
            "emerge_time": first + emergence.emerge_time(shares),
            "lr_emerge_time": first + emergence.lr_emerge_time(shares),
            "first_year": first + (shares > 0).argmax(1),
        }
    )


def wilcoxon_tests(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """For each pair of systems, a paired two-sided test on the senses' F1."""
    rows = [
        (first.name, second.name, significance(first.senses, second.senses))
        for first, second in combinations(outcomes, 2)
    ]
    return pd.DataFrame(rows, columns=["first", "second", "p_value"])


def training_times(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    rows = [(o.name, o.senses["target"].nunique(), o.seconds) for o in outcomes]
    return pd.DataFrame(rows, columns=["system", "targets", "seconds"])
