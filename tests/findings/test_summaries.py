"""Merging, bands, change, periods and diagnostics, against values worked out by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import jensenshannon
from sklearn.metrics import f1_score

import dwsi_ppl
from dwsi_ppl.features.periods import choose_periods
from dwsi_ppl.findings import diagnostics
from dwsi_ppl.inference.membership import ppmi_groups
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.inference.shares import bootstrap
from tests.planted import planted, rising


def test_ppmi_joins_the_senses_that_share_uses():
    rows = [[5, 0, 5, 0]] * 6 + [[0, 5, 0, 5]] * 6 + [[5, 5, 0, 0]] * 2 + [[9, 0, 0, 0.9]] * 20
    assert sorted(ppmi_groups(np.array(rows), 2)) == [[0, 2], [1, 3]]


def test_without_a_positive_pmi_the_least_negative_decides():
    rows = [[9, 0, 0]] * 10 + [[0, 9, 0]] * 10 + [[0, 0, 9]] * 10 + [[0, 5, 5]]
    assert ppmi_groups(np.array(rows), 2) == [[0], [1, 2]]


def test_gold_merges_the_hdps_senses_without_seeing_the_labels():
    uses = planted([0.3, 0.3, 0.4], purity=1.0)
    bridge = uses.query("sense == 'gold0'").head(60)
    bridge = bridge.assign(
        id="bridge" + bridge["id"], right=uses.query("sense == 'gold1'")["right"][:60].to_numpy()
    )
    uses = pd.concat([uses, bridge]).replace({"sense": {"gold1": "gold0"}})
    fit = dwsi_ppl.fit(uses, model="hdp", senses="gold")
    assert dwsi_ppl.evaluate(fit)["macro_f1"] == 1
    scrambled = uses.assign(sense=np.random.default_rng(0).permutation(uses["sense"].to_numpy()))
    assert dwsi_ppl.fit(scrambled, model="hdp", senses="gold").assignments.equals(fit.assignments)


def test_a_lone_sense_has_every_draw_and_is_described_by_neither_numbers_nor_its_target():
    uses = planted([1.0]).assign(target="Bank", left="1984 bank river")
    fit = dwsi_ppl.fit(uses, model="hdp", senses=1)
    assert (fit.prevalence[["share", "low", "high"]] == 1).all(axis=None)
    assert {"1984", "bank", "river"} & {*fit.senses["top_words"][0].split()} == {"river"}


def of_one_period(words, documents=None):
    period = np.zeros(len(words), int)
    return Problem("", words, period, period, words.max() + 1, 1, document=documents)


def band(documents):
    labels = np.eye(2)[np.repeat([0, 1], [60, 40])]
    shares = bootstrap.share_draws(
        labels, of_one_period(np.zeros((100, 2), int), documents), 4000, np.random.default_rng(0)
    )
    return np.quantile(shares[:, 0, 0], [0.05, 0.95])


def test_certain_labels_give_the_conjugate_band():
    assert band(np.arange(100)) == pytest.approx(stats.beta(60.5, 40.5).interval(0.9), abs=0.01)


def test_a_document_that_keeps_to_one_sense_counts_once():
    assert band(np.arange(100) // 10) == pytest.approx(stats.beta(6.5, 4.5).interval(0.9), abs=0.02)


def test_recounting_finds_the_share_of_a_rare_sense_whose_uses_were_scored_too_surely():
    rng, rare = np.random.default_rng(0), np.arange(8000) < 800
    typical = rng.random((8000, 10)) < 0.8
    words = 20 * (typical == rare[:, None]) + rng.integers(20, size=typical.shape)
    claimed = np.where(
        typical[:, :3].sum(1) > 1, rare, ~rare
    )  # by three words, a tenth of it wrong
    uses = of_one_period(words)
    (likelihoods,) = bootstrap.main_sense_likelihoods([np.eye(2)[claimed * 1]], uses)
    shares = bootstrap.share_draws(likelihoods, uses, 400, rng)
    assert claimed.mean() > 0.17 and shares[:, 0, 1].mean() == pytest.approx(0.1, abs=0.006)


@pytest.mark.parametrize(
    ("years", "width"),
    [
        (np.repeat(np.arange(2000, 2020), 30), 1),
        (np.repeat(np.arange(1790, 2027), 30), 5),
        (np.arange(1900, 2000), 10),
        (np.repeat([2000, 2001], 5), 1),
        (np.repeat(np.arange(-800, 401, 25), 30), 20),
    ],
)
def test_the_default_period_suits_the_data(years, width):
    assert choose_periods(years, None, 80).width == width


@given(st.lists(st.integers(-3000, 3000), min_size=1), st.none() | st.integers(5, 500))
def test_every_year_lies_in_its_period(years, width):
    years = np.array(years)
    periods = choose_periods(years, width, 80)
    first = periods.starts[periods.of(years)]
    assert ((first <= years) & (years < first + periods.width)).all()


def test_too_many_periods_are_refused():
    with pytest.raises(dwsi_ppl.InputError, match="2,801 periods"):
        choose_periods(np.array([-800, 2000]), 1, 80)


@pytest.fixture(scope="module")
def fit():
    moved = planted(rising(share=0.6), 1000, target="moved")
    return dwsi_ppl.fit(pd.concat([planted([0.5, 0.5], 1000, target="steady"), moved]), model="neo")


def test_targets_are_ranked_by_jensen_shannon_distance(fit):
    ranking = fit.changes()
    assert ranking["target"].tolist() == ["moved", "steady"]
    assert (
        ranking["low"][0] - 0.03 < jensenshannon([1, 0], [0.4, 0.6], 2) < ranking["high"][0] + 0.03
    )
    assert fit.changes((2000, 2003), (2004, 2008)).set_index("target")["change"]["moved"] < 0.1
    assert fit.changes(1900, 2005)["change"].isna().all()


def test_words_by_period_are_the_periods_frequencies(fit):
    uses = planted(rising(share=0.6), 1000, target="moved").query("year == 2000")
    frequency = (
        (uses["left"] + " " + uses["right"]).str.split().explode().value_counts(normalize=True)
    )
    top = fit.words("moved", top=1, by_period=True).query("sense == 1 and year == 2000").iloc[0]
    assert (top["word"], top["probability"]) == (
        frequency.index[0],
        pytest.approx(frequency.iloc[0], 0.02),
    )


def with_restarts(fit, relabel):
    target = fit._run.target("steady")
    labels = target.senses.restart_labels
    changed = np.stack([labels[0], relabel(labels[0])])
    return replace(target, fitted=replace(target.senses, restart_labels=changed))


def test_restarts_that_differ_only_by_label_order_are_healthy(fit):
    verdict = diagnostics.diagnose(
        with_restarts(fit, lambda labels: 1 - labels), fit._run.rules.verdict
    )
    assert (verdict["verdict"], verdict["agreement"]) == ("healthy", 1)


def test_restarts_that_find_other_senses_are_not(fit):
    other = with_restarts(fit, np.random.default_rng(0).permutation)
    assert diagnostics.verdict(other, fit._run.rules.verdict).verdict == "unstable"


def test_the_predictive_check_sees_missing_senses():
    uses = planted([0.25] * 4)
    right, too_few = (dwsi_ppl.fit(uses, model="neo", senses=n).diagnose().iloc[0] for n in (4, 1))
    assert right["check_p"] > 0.05 and right["check_ratio"] < 1.3
    assert too_few["check_p"] < 0.05 and too_few["check_ratio"] > 3


def test_scores_have_intervals_and_take_other_labels():
    fit = dwsi_ppl.fit(planted([0.5, 0.5], purity=0.2), model="neo", senses=2)
    gold = fit.assignments[["id", "target", "sense"]]
    scores = dwsi_ppl.evaluate(fit, gold=gold.head(400))
    assert (scores["macro_f1"], scores["uses"]) == (1, 400)
    assert scores["intervals"]["macro_f1"] == [1, 1]
    own = dwsi_ppl.evaluate(fit)
    assert all(low <= own[name] <= high for name, (low, high) in own["intervals"].items())
    draws = fit.probability_draws("word")
    scored = [f1_score(gold["sense"] - 1, draw.argmax(1), average="macro") for draw in draws]
    assert dwsi_ppl.eval.macro_f1(gold["sense"], draws) == pytest.approx(scored, abs=1e-3)
    assert 0.9 < min(scored) < max(scored) < 1
