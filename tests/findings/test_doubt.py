"""Doubt about the number of senses, on simulated uses."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import logit

import dwsi_ppl
from dwsi_ppl.findings import doubt, regrouping, tables
from dwsi_ppl.rules import Rules
from experiments import simulated_counts
from tests.planted import planted, rising


@pytest.fixture(scope="module")
def word():
    return dwsi_ppl.fit(planted(rising()), lm=False)._run.target("word")


def doubted(word, probability):
    part_of = np.array([[0, 0], [probability, 0]], np.float32)
    return replace(word, fitted=replace(word.senses, part_of=part_of))


def test_the_probabilities_of_each_number_are_those_of_an_enumeration():
    spurious, missed = [0.2, 0.7], [0.5, 0.1]
    cues = ([{"x": logit(p)} for p in some] for some in (spurious, missed))
    _, counts = doubt.FitCues("", [0, 0], *cues).probabilities(
        {"spurious": {"x": 1}, "missed": {"x": 1}}
    )
    expected = np.zeros(5)
    for first, second, more in product((0, 1), (0, 1), range(3)):
        expected[2 - first - second + more] += (
            [0.8, 0.2][first] * [0.3, 0.7][second] * [0.5, 0.45, 0.05][more]
        )
    assert counts == pytest.approx(expected)


def test_clear_senses_are_not_doubted(word):
    assert word.senses.distinct.min() > 0.99 and word.senses.count_probabilities[1] > 0.8


@pytest.mark.slow
def test_the_number_is_right_about_as_often_as_it_says():
    uses = simulated_counts.of_words(60, seed=1)
    targets = dwsi_ppl.fit(uses, model="neo").targets.set_index("target")
    is_right = targets["senses"] == uses.groupby("target")["sense"].nunique()[targets.index]
    given = targets["senses_probability"]
    assert given.mean() == pytest.approx(is_right.mean(), abs=0.12)
    assert is_right[given > 0.6].mean() > is_right[given < 0.4].mean() + 0.4


def test_a_doubted_senses_band_reaches_zero_and_its_neighbours_one(word):
    sure, slight, grave = (tables.prevalence(doubted(word, p))[[19, 39]] for p in (0, 0.2, 0.99))
    assert sure["low"][1] > 0.2 and sure["high"][0] < 0.8
    for rows in slight, grave:
        assert rows["low"][1] == 0 and rows["high"][0] == pytest.approx(1)
        assert rows["share"].equals(sure["share"])
    draws = doubt.share_draws(doubted(word, 0.25))
    assert (draws[..., -1, 1] == 0).mean() == 0.25 and draws.sum(-1) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(("probability", "kind"), [(0.25, "new sense"), (0.75, "doubtful")])
def test_an_onset_is_no_likelier_than_its_sense(word, probability, kind):
    late = tables.senses(doubted(word, probability), Rules(), None).row(1, named=True)
    assert late["late_probability"] == 1 and late["onset_kind"] == kind
    assert late["onset_probability"] == late["distinct_probability"] == 1 - probability


def test_doubt_follows_its_sense_and_ends_with_a_merge_or_a_given_number(word):
    senses = doubted(word, 0.25).senses
    assert regrouping.merged(senses, [[1], [0]]).distinct.tolist() == [0.75, 1]
    assert regrouping.merged(senses, [[0, 1]]).distinct.tolist() == [1]
    assert doubt.with_doubt(replace(word, senses_wanted=2)).part_of is None
