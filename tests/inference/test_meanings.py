from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from dwsi_ppl.arrays import likeness
from dwsi_ppl.inference.init import meanings
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.rules import MeaningRules


@given(st.integers(0, 1000))
def test_likeness_is_that_of_all_pairs_of_different_uses(seed):
    rng = np.random.default_rng(seed)
    rows, group = rng.random((9, 5)), np.arange(9) % 2
    a, b = rows[group == 0], rows[group == 1]
    within = [np.mean([x @ y for x, y in permutations(side, 2)]) for side in (a, b)]
    expected = np.mean([x @ y for x, y in product(a, b)]) / np.sqrt(np.prod(within))
    assert likeness(csr_array(rows), np.eye(2)[group])[0, 1] == pytest.approx(min(expected, 1))


def senses_of(
    alike, sizes=(200, 100), starts=(0, 0), granularity=1.0, wanted=None, broad=False, early=0.6
):
    """The sense of each of some topics, given the likeness of all pairs or of each.

    A topic that was there from the first has the part `early` of its uses before the year 60.
    """
    topics = np.repeat(np.arange(len(sizes)), sizes)
    profiles = np.linalg.cholesky(np.where(np.eye(len(sizes)), 1, alike))[topics]
    text = [0, early, 1], [0, 60, 99]
    firsts = np.interp(starts, *text[::-1])
    years = np.interp(np.concatenate([*map(np.linspace, firsts, [1] * len(sizes), sizes)]), *text)
    uses = Problem(
        "word", profiles, years, years.astype(int), 1, 1, wanted, substitutes=csr_array(profiles)
    )
    return meanings.senses(
        topics, replace(uses, broad_substitutes=broad), granularity, MeaningRules()
    )[np.cumsum(sizes) - 1].tolist()


def test_topics_with_like_substitutes_are_one_sense():
    assert senses_of(0.3) == [0, 0]
    assert senses_of(0.15) == [0, 1]
    assert senses_of(0.15, sizes=(100, 200)) == [1, 0]


def test_a_late_topic_stands_apart_sooner_and_late_twins_join_sooner():
    assert senses_of(0.3, starts=(0, 60)) == [0, 1]
    assert senses_of(0.6, starts=(0, 60)) == [0, 0]
    assert senses_of(0.15, (400, 100, 100), (0, 60, 60)) == [0, 1, 1]


@pytest.mark.parametrize("early", [0.03, 0.1, 0.3])
def test_a_late_topic_stands_apart_however_little_of_the_text_is_early(early):
    assert senses_of(0.3, (2000, 1000), (0, 60), early=early) == [0, 1]
    assert senses_of(0.3, (2000, 1000), (0, 0), early=early) == [0, 0]


def test_like_topics_pool_their_evidence_for_a_start():
    def senses(among_themselves, starts=(0, 60, 60, 60, 60)):
        alike = np.full((5, 5), among_themselves)
        alike[0] = alike[:, 0] = 0.36
        return senses_of(alike, (600, 100, 100, 100, 100), starts, early=0.05)

    assert senses_of(0.36, (900, 100), (0, 60), early=0.05) == [0, 0]  # one alone has too little
    assert senses(0.45) == [0, 1, 1, 1, 1]
    assert senses(0.45, starts=[0] * 5) == [0] * 5


def test_late_twins_need_more_likeness_of_broad_substitutes():
    assert senses_of(0.25, (400, 120, 100), (0, 60, 60), broad=True) == [0, 1, 2]
    assert senses_of(0.38, (400, 120, 100), (0, 60, 60), broad=True)[1:] in ([0, 0], [1, 1])


def test_a_sliver_is_no_sense():
    assert senses_of(0.15, sizes=(400, 8)) == [0, 0]


def test_the_user_can_ask_for_more_senses_or_fewer():
    assert senses_of(0.3, granularity=2) == senses_of(0.9, wanted=2) == [0, 1]
    assert senses_of(0.15, granularity=0.5) == senses_of(0.0, wanted=1) == [0, 0]
