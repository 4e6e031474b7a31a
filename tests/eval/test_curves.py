from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dwsi_ppl.eval.curves import dtw, euclidean, yearly_shares


def test_worked_distances():
    gold, predicted = np.array([0, 0.2, 0.6, 1]), np.array([0.1, 0.1, 0.2, 0.6])
    assert euclidean(gold, predicted) == pytest.approx(0.045)
    assert dtw(gold, predicted) == pytest.approx(0.075)


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=1, max_size=8))
def test_dtw_follows_its_recurrence(points):
    gold, predicted = np.array(points).T

    @cache
    def best(i, j):
        if min(i, j) < 0:
            return np.inf
        cost = abs(predicted[i] - gold[j])
        if i == j == 0:
            return cost
        return cost + min(best(i - 1, j), best(i, j - 1), best(i - 1, j - 1) + cost)

    last = len(points) - 1
    assert dtw(gold, predicted) == pytest.approx(best(last, last) / (2 * len(points)), abs=1e-12)


def test_a_year_without_data_has_zero_shares():
    shares = yearly_shares(np.array([-1, -1, 1]), np.array([[1, 0], [0.5, 0.5], [0, 1]]))
    assert shares.tolist() == [[0.75, 0, 0], [0.25, 0, 1]]
