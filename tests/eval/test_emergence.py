import numpy as np
import pandas as pd
import pytest
from numpy import nan

from dwsi_ppl.eval.emergence import emerge_time, emergence_accuracy, judge, lr_emerge_time
from dwsi_ppl.eval.scores import Gold, pooled, score_senses, sense_table


@pytest.mark.parametrize(
    ("curve", "expected"),
    [
        ([0] * 6 + [0.1, 0.2, 0.3, 0.4, 0.5, 0.6], [2004, 2003]),
        ([0] * 6 + [0.5] * 6, [nan, 2002]),
        ([0.1, 0.2, 0.3, 0.4] + [0.5] * 8, [2000, 2000]),
        ([0] * 9 + [0.1, 0.2, 0.3], [nan, 2005]),
        ([0] * 12, [nan, nan]),
        ([0, 0.5, 1], [nan, nan]),
    ],
)
def test_worked_curves(curve, expected):
    years = [2000 + rule(np.array(curve)) for rule in (emerge_time, lr_emerge_time)]
    np.testing.assert_array_equal(years, expected)


def test_worked_scores():
    verdict = judge(
        np.array([1990, 1990, 1990, nan, nan]), np.array([1995, 2000, nan, 1985, nan]), 40
    )
    assert emergence_accuracy(verdict["outcome"]) == pytest.approx([1 / 3, 0.5, 0.4])
    assert verdict["year_error"].mean() == 19
    assert verdict["normalised_year_error"].mean() == pytest.approx(0.475)


def test_undated_targets_stay_out_of_the_emergence_scores():
    senses, names = np.repeat([0, 1], 6), np.array(["old", "new"])
    dated = score_senses(Gold("a", names, senses, np.arange(2000, 2012)), np.eye(2)[senses])
    undated = score_senses(Gold("b", names, senses, None), np.ones((12, 1)))
    table = sense_table([undated, dated])
    assert table.gold_emergence.dropna().tolist() == [2002]
    assert (pooled(table)["emergence_f1"], pooled(table)["dtw"]) == (1, 0)


def test_the_papers_gold_years(shared_data):
    counts = pd.read_csv(shared_data / "paper_gold/counts.tsv", sep="\t", keep_default_na=False)
    found, emerging = {}, []
    for target, rows in counts.groupby("target"):
        table = rows.pivot(index="sense", columns="year", values="count").fillna(0)
        curves = (table / table.sum()).fillna(0).to_numpy()
        years = table.columns[0] + emerge_time(curves)
        found |= {(target, s): y for s, y in zip(table.index, years, strict=True) if y > 0}
        emerging.append(np.isfinite(lr_emerge_time(curves)).sum())
    theirs = pd.read_csv(shared_data / "paper_gold/emergetime.tsv", sep="\t", index_col=[0, 1])
    assert found == theirs.emergence_year.dropna().to_dict()
    assert (len(found), np.count_nonzero(emerging), sum(emerging)) == (102, 146, 158)


def test_the_authors_scoring_of_neo(shared_data):
    theirs = pd.read_csv(shared_data / "paper_gold/neo_2020_emergence.tsv", sep="\t")
    years = theirs[["GOLD_EMERGENCE_YEAR", "PREDICTED_EMERGENCE_YEAR"]].replace(0, nan)
    verdict = judge(*years.to_numpy().T, theirs.GoldYearRange.to_numpy())
    assert verdict["outcome"].tolist() == theirs.EvalStatus.tolist()
    assert emergence_accuracy(verdict["outcome"]).f1 == pytest.approx(0.275, abs=5e-4)
    assert verdict["year_error"].mean() == pytest.approx(17.08, abs=5e-3)
