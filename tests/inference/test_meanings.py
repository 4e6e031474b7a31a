from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from dwsi_ppl.arrays import likeness, unit
from dwsi_ppl.inference.init import meanings
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.settings import Settings


def problem(vectors, years, neighbours, wanted=None):
    words = np.column_stack([neighbours, np.arange(len(years))])
    size = int(words.max()) + 1
    return Problem("word", words, years, years, size, 1, wanted, meanings=csr_array(vectors))


@given(st.integers(0, 1000))
def test_likeness_is_that_of_all_pairs_of_different_uses(seed):
    rng = np.random.default_rng(seed)
    rows, group = rng.random((9, 5)), np.arange(9) % 2
    a, b = rows[group == 0], rows[group == 1]
    within = [np.mean([x @ y for x, y in permutations(side, 2)]) for side in (a, b)]
    expected = np.mean([x @ y for x, y in product(a, b)]) / np.sqrt(np.prod(within))
    assert likeness(csr_array(rows), np.eye(2)[group])[0, 1] == pytest.approx(min(expected, 1))
    leaves = meanings.Branches.of(problem(rows, group, group), np.eye(9))
    assert leaves.joined(np.eye(2)[group]).cosines()[0, 0, 1] == pytest.approx(min(expected, 1))


def senses_of(distance, sizes=(200, 100), starts=(0, 0), phrase=False, wanted=None, **settings):
    """The sense of each of some clouds, given the cosine distance of all pairs or of each."""
    rng, cloud = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    centres = np.linalg.cholesky(np.where(np.eye(len(sizes)), 1, 1 - np.array(distance)))
    vectors = unit(np.hstack([centres[cloud], rng.normal(0, 0.03, (len(cloud), 40))]))
    years = np.concatenate([*map(np.linspace, starts, [99] * len(sizes), sizes)]).astype(int)
    neighbours = np.arange(len(cloud)) * ~(phrase & (cloud == 1))
    uses = problem(vectors, years, neighbours, wanted)
    labels = meanings.partitions(uses, Settings(restarts=2, **settings)).labels[0]
    assert all(len(set(labels[cloud == n])) == 1 for n in range(len(sizes)))
    return labels[np.cumsum(sizes) - 1].tolist()


def test_branches_beyond_the_cut_are_senses_and_the_largest_is_first():
    assert senses_of(0.2) == [0, 0]
    assert senses_of(0.3) == [0, 1]
    assert senses_of(0.3, sizes=(100, 200)) == [1, 0]


def test_near_branches_that_are_far_apart_in_time_are_two_senses():
    assert senses_of(0.2, starts=(0, 70)) == [0, 1]
    assert senses_of(0.05, starts=(0, 70)) == [0, 0]


def test_a_late_branch_is_as_late_in_a_corpus_that_grows():
    def lateness(uses_a_year):
        years = np.repeat(np.arange(20), uses_a_year)
        is_late = (years >= 15) & (np.arange(len(years)) % 2 == 0)
        uses = problem(np.ones((len(years), 1)), years, years)
        return meanings.Branches.of(uses, np.eye(2)[1 * is_late]).lateness()[0][0, 1]

    growing = np.round(20 * 1.25 ** np.arange(20)).astype(int)
    assert 0.7 < lateness(growing) == pytest.approx(lateness(100), abs=0.05)


def test_late_twins_join_sooner():
    distances = [[0, 0.6, 0.6], [0.6, 0, 0.35], [0.6, 0.35, 0]]
    assert senses_of(distances, (400, 120, 100), (0, 0, 0)) == [0, 1, 2]
    assert senses_of(distances, (400, 120, 100), (0, 70, 70)) == [0, 1, 1]


def test_a_set_phrase_is_no_sense_unless_it_is_far_off():
    assert senses_of(0.3, phrase=True) == [0, 0]
    assert senses_of(0.6, phrase=True) == [0, 1]


def test_nor_is_a_sliver():
    assert senses_of(0.3, sizes=(400, 8)) == senses_of(0.9, sizes=(400, 2)) == [0, 0]
    assert senses_of(0.7, sizes=(400, 8)) == [0, 1]


def test_substitutes_part_senses_that_the_vectors_alone_would_join():
    rng, cloud, uses = np.random.default_rng(0), np.arange(200) % 2, np.arange(200)
    centres = np.linalg.cholesky([[1, 0.8], [0.8, 1]])
    vectors = unit(np.hstack([centres[cloud], rng.normal(0, 0.03, (200, 40))]))

    def senses(substitutes):
        both = replace(problem(vectors, uses // 2, uses), substitutes=substitutes)
        return meanings.cut(both, Settings(), restart=0)[0]

    assert not senses(None).any() and not senses(csr_array(np.ones((200, 1)))).any()
    parted = senses(csr_array(np.eye(2)[cloud]))
    assert np.array_equal(parted == parted[0], cloud == 0)


def test_the_user_can_ask_for_more_senses_or_fewer():
    assert senses_of(0.2, granularity=2) == senses_of(0.1, wanted=2) == [0, 1]
    assert senses_of(0.3, granularity=0.5) == senses_of(0.9, wanted=1) == [0, 0]
    assert max(senses_of(0.9, (50, 50, 50), (0, 0, 0), max_senses=2)) == 1


def test_a_tie_between_restarts_does_not_favour_one_sense(monkeypatch):
    cuts = np.array([[0, 0, 0, 0], [0, 0, 0, 1], [0, 0, 0, 0], [0, 0, 1, 1]])
    monkeypatch.setattr(meanings, "cut", lambda uses, settings, restart: (cuts[restart],) * 2)
    found = meanings.partitions(problem(np.eye(4), *[np.arange(4)] * 2), Settings())
    assert found.senses[0] == 2 and found.labels[0].max() == 1


def test_uses_that_are_all_alike_have_one_sense():
    uses = problem(np.ones((12, 3)) / 3**0.5, np.arange(12), np.arange(12))
    assert meanings.partitions(uses, Settings()).senses.tolist() == [1] * 4


def test_the_clearer_half_of_each_sense_is_anchored():
    angles = np.array([0.0, 0.1, 0.6, 0.7, 0.9, 1.0, 1.5, 1.6])
    uses = problem(np.column_stack([np.cos(angles), np.sin(angles)]), *[np.arange(8)] * 2)
    anchored = meanings.anchored(uses, np.repeat([0, 1], 4))
    assert anchored.labels.tolist() == [0, 0, -1, -1, -1, -1, 1, 1]
