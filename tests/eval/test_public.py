"""`dwsi_ppl.eval`, and the intervals of scores."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score, v_measure_score

import dwsi_ppl
from dwsi_ppl.eval import bootstrap
from dwsi_ppl.eval.scores import Gold, pooled, score_senses, sense_table


@given(st.integers(0, 1000))
def test_draws_of_labels_or_probabilities_are_scored_one_by_one(seed):
    rng = np.random.default_rng(seed)
    gold, draws = rng.choice(["river", "money"], 12), rng.dirichlet(np.ones(3), (2, 12))
    for ours, theirs in ("v_measure", v_measure_score), ("adjusted_rand", adjusted_rand_score):
        score, expected = getattr(dwsi_ppl.eval, ours), [theirs(gold, d.argmax(1)) for d in draws]
        assert score(gold, draws) == pytest.approx(expected) == score(gold, draws.argmax(2) + 7)
        assert score(gold, draws[0]) == pytest.approx(expected[0])


def test_unlabelled_uses_are_left_out_and_a_wrong_shape_is_named():
    assert dwsi_ppl.eval.macro_f1(["a", None, "b"], [1, 1, 2]) == 1
    with pytest.raises(dwsi_ppl.InputError, match="3 gold labels"):
        dwsi_ppl.eval.macro_f1(["a", "a", "b"], [1, 2])


def test_a_scores_interval_holds_the_score_and_covers_that_of_all_uses():
    def scored(uses, rng):
        senses = np.arange(uses) % 2
        induced = np.eye(2)[senses ^ (rng.random(uses) < 0.2)]
        gold = Gold("word", np.array(["a", "b"]), senses, None)
        return gold, induced, pooled(sense_table([score_senses(gold, induced)]))

    rng, covered = np.random.default_rng(0), []
    true = scored(100_000, rng)[2]["v_measure_mean"]
    for _ in range(30):
        gold, induced, scores = scored(200, rng)
        intervals = bootstrap.intervals(scores, [bootstrap.scores(gold, induced)])
        assert all(low <= scores[name] <= high for name, (low, high) in intervals.items())
        low, high = intervals["v_measure_mean"]
        covered.append(low <= true <= high and high - low < 0.3)
    assert np.mean(covered) >= 0.8
