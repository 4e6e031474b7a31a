from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import dwsi_ppl
from dwsi_ppl.report import gold, quotes
from dwsi_ppl.report.period_words import period_words
from dwsi_ppl.report.rates import rates
from dwsi_ppl.report.timeline import Timeline
from tests.report.planted import WORDS


def with_probabilities(target, changed):
    probabilities = target.senses.probabilities.copy()
    probabilities[[*changed]] = [*changed.values()]
    return replace(target, fitted=replace(target.senses, probabilities=probabilities))


def test_curves_break_at_empty_periods_and_a_lone_period_has_width():
    timeline = Timeline(np.array([0, 10, 20, 30]), 10, np.array([9, 0, 4, 5]))
    assert timeline.strokes(~timeline.empty) == [
        ([-0.5, 4.5, 9.5], [0, 0, 0]),
        ([19.5, 24.5, 34.5, 39.5], [2, 2, 3, 3]),
    ]
    assert timeline.spans(timeline.thin) == [(19.5, 29.5)]


def test_typical_uses_are_of_their_sense(run):
    for found, sense in zip(
        [quotes.typical(run.target("cell"), sense) for sense in (0, 1)],
        ("prison", "phone"),
        strict=True,
    ):
        assert len(found) == 3
        assert {word for use in found for word in (use.left + use.right).split()} <= {*WORDS[sense]}


def test_an_unsure_use_is_doubtful_and_not_the_earliest(run):
    cell = with_probabilities(run.target("cell"), {0: [0.2, 0.8], 1: [0.55, 0.45]})
    assert [[int(use.date) for use in quotes.earliest(cell, sense)] for sense in (0, 1)] == [
        [1900, 1901, 1902],
        [1960, 1960, 1960],
    ]
    first, second = quotes.doubtful(cell)
    assert (first.date, first.source) == ("1901", f"letter 101 · use {cell.uses['id'][1]}")
    assert second.probabilities == [(2, pytest.approx(0.8)), (1, pytest.approx(0.2))]


def test_a_stray_use_before_the_onset_is_shown_apart(run):
    cell = with_probabilities(run.target("cell"), {0: [0.0, 1.0]})
    assert [int(use.date) for use in quotes.earliest(cell, 1, onset=1960)] == [1960] * 3


def test_quotes_come_from_different_documents(run):
    cell = run.target("cell")
    by_decade = cell.uses.with_columns(document=(pl.col("year") // 10).cast(pl.String))
    phone = quotes.earliest(replace(cell, uses=by_decade), 1)
    assert [int(use.date) for use in phone] == [1960, 1970, 1980]


def test_long_contexts_are_cut_between_words(run):
    cell = run.target("cell")
    uses = cell.uses.with_columns(left=pl.lit("before " * 40 + "("), right=pl.lit(") after" * 40))
    use = quotes.earliest(replace(cell, uses=uses), 0)[0]
    assert use.left == "… " + "before " * 18 + "("
    assert use.right == ") after" * 18 + ") …"


def test_words_are_listed_for_the_periods_that_have_the_sense(run, awkward_run):
    prison, phone = period_words(run.target("cell"))
    assert ([*prison], [*phone]) == ([0, 1, 2, 4, 5, 6, 7, 8, 9], [6, 7, 8, 9])
    assert len(phone[6]) == 6
    assert {*phone[6]} <= {*WORDS["phone"]}
    assert max(map(len, period_words(awkward_run.target("crowd")))) == 12


def test_rates_count_only_the_words_of_their_own_period(run):
    size = run.corpus["corpus_size"].remove(pl.col("time").is_between(1910, 1919))
    expected = [[20, np.nan, 20, 0, 3, 20, 20, 20, 20, 20], [0, np.nan, 0, 0, 0, 0, 30, 30, 30, 30]]
    np.testing.assert_allclose(rates(run.target("cell"), size), 100 * np.array(expected), atol=5)


def test_labels_are_paired_and_scored(run):
    phone, prison = gold.compare(with_probabilities(run.target("cell"), {0: [0, 1]})).labels
    assert phone[:5] == ("phone", 120, 2, 120 / 121, 1)
    assert prison[:5] == ("prison", 163, 1, 1, 162 / 163)
    np.testing.assert_allclose(phone.shares, [0, 0, 0, np.nan, 0, 0, 0.6, 0.6, 0.6, 0.6])


def test_scores_are_those_of_evaluate(awkward_run):
    ours = gold.scores([gold.compare(target) for target in awkward_run.fitted_targets()])
    theirs = dwsi_ppl.evaluate(dwsi_ppl.Fit(awkward_run))
    assert ours["macro_f1"] < 0.9
    assert ours == pytest.approx({name: theirs[name] for name in ours})
