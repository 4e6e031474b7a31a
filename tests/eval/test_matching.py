import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn.metrics import adjusted_rand_score, homogeneity_completeness_v_measure

from dwsi_ppl.eval import matching
from dwsi_ppl.eval.clustering import clustering_scores
from dwsi_ppl.eval.scores import Gold, pooled, score_senses, sense_table, significance

FIRST = np.array([[5, 4], [3, 1]])
SECOND = np.array([[4, 1, 1], [0, 3, 1]])
tables = arrays(int, array_shapes(min_dims=2, max_dims=2), elements=st.integers(0, 9))


def labels(table):
    return np.unravel_index(np.repeat(np.arange(table.size), table.ravel()), table.shape)


def scored(*confusions):
    rows = []
    for number, table in enumerate(confusions):
        gold, induced = labels(table)
        truth = Gold(f"target{number}", np.arange(len(table)), gold, None)
        rows.append(score_senses(truth, np.eye(table.shape[1])[induced]))
    return sense_table(rows)


@pytest.mark.parametrize(
    ("confusions", "micro", "macro"),
    [
        ([FIRST], [0.461538] * 3, [0.4125, 0.402778, 0.407581]),
        ([SECOND], [0.875, 0.7, 0.777778], [0.875, 0.708333, 0.782895]),
        ([FIRST, SECOND], [0.619048, 0.565217, 0.590909], [0.64375, 0.555556, 0.596410]),
    ],
)
def test_worked_examples(confusions, micro, macro):
    senses = scored(*confusions)
    assert matching.micro(senses) == pytest.approx(micro, abs=1e-6)
    assert matching.macro(senses) == pytest.approx(macro, abs=1e-6)


def test_matching_is_greedy_and_breaks_ties_by_index():
    assert matching.global_matching(FIRST).tolist() == [0, 1]
    assert matching.global_matching(np.ones((2, 3))).tolist() == [0, 1]


def test_a_sense_never_predicted_scores_zero():
    assert matching.macro(scored(np.array([[6], [2]])))[:2] == (0.375, 0.5)


def test_mae_example():
    gold = Gold("word", np.array(["A", "B"]), np.array([0, 0, 1]), None)
    senses = sense_table([score_senses(gold, np.array([[0.9, 0.1], [0.4, 0.6], [0.2, 0.8]]))])
    assert pooled(senses)["mae"] == pytest.approx(0.30)
    assert (senses.absolute_error / senses.uses).tolist() == pytest.approx([0.35, 0.20])


def test_f1_by_rank_example():
    first, last = 0.486111, 0.694118
    expected = {"first": first, "last": last, "1 of 2": first, "2 of 2": last}
    assert matching.f1_by_rank(scored(FIRST, SECOND)) == pytest.approx(expected, abs=1e-6)


def test_v_measure_example():
    assert [*clustering_scores(SECOND).values()][:3] == pytest.approx(
        [0.358172, 0.459796, 0.293338], abs=1e-6
    )


@given(tables.filter(np.any))
def test_clustering_scores_agree_with_scikit_learn(table):
    scores = homogeneity_completeness_v_measure(*labels(table))
    expected = dict(zip(["homogeneity", "completeness", "v_measure"], scores, strict=True))
    expected["adjusted_rand"] = adjusted_rand_score(*labels(table))
    same_gold, same_induced = (np.equal.outer(side, side) for side in labels(table))
    both = (same_gold & same_induced).sum(1)
    precision, recall = (both / same_induced.sum(1)).mean(), (both / same_gold.sum(1)).mean()
    expected |= {"bcubed_precision": precision, "bcubed_recall": recall}
    expected["bcubed_f1"] = 2 / (1 / precision + 1 / recall)
    assert clustering_scores(table) == pytest.approx(expected, abs=1e-9)


@given(tables)
def test_matching_is_one_to_one_and_takes_the_largest_cell(table):
    pairs = matching.global_matching(table)
    used = pairs[pairs != matching.UNPAIRED]
    assert len(set(used)) == len(used) == min(table.shape)
    assert matching.sense_counts(table, pairs)["correct"].max() == table.max()


def test_significance_is_the_exact_signed_rank_probability():
    perfect = scored(*[np.diag([9, 9])] * 3)
    flawed = scored(*[np.array([[9 - n, n], [0, 9]]) for n in (1, 2, 3)])
    assert significance(perfect, flawed) == pytest.approx(2 / 2**6)
    assert significance(perfect, perfect) == 1
