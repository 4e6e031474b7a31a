from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dwsi_ppl
from dwsi_ppl.inference import engine
from dwsi_ppl.inference.init import moves, search
from dwsi_ppl.inference.init.alignment import align, first_alike
from dwsi_ppl.inference.init.initialisation import training_rows
from dwsi_ppl.inference.padding import BLOCK
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.inference.words import gradient
from dwsi_ppl.rules import SearchRules
from dwsi_ppl.settings import Settings
from tests.inference.arrays import one_sense, plan, problem
from tests.planted import planted, rising


@pytest.mark.parametrize("truncation", [10, 20, 40])
@pytest.mark.parametrize("shares", [[1.0], [0.5, 0.5], [0.95, 0.05]], ids=str)
def test_the_hdp_finds_the_planted_senses(shares, truncation):
    fit = dwsi_ppl.fit(planted(shares), model="hdp", max_senses=truncation)
    assert len(fit.senses) == len(shares)
    assert dwsi_ppl.evaluate(fit)["macro_f1"] > 0.95


@pytest.mark.parametrize("shares", [[1.0], [0.95, 0.05], [1 / 8] * 8], ids=str)
def test_the_onset_model_finds_the_planted_senses(shares):
    fit = dwsi_ppl.fit(planted(shares, 1000))
    assert len(fit.senses) == len(shares)
    assert fit.targets["senses_probability"].item() > 0.5
    assert dwsi_ppl.evaluate(fit)["macro_f1"] > 0.95


def test_it_warns_when_every_slot_is_in_use():
    with pytest.warns(dwsi_ppl.DwsiWarning, match="every one of the 3 sense slots"):
        dwsi_ppl.fit(planted([1 / 6] * 6), model="hdp", max_senses=3)


def test_it_says_when_fewer_senses_survive():
    with pytest.warns(dwsi_ppl.DwsiWarning, match=r"survived \(2\) than the 5"):
        fit = dwsi_ppl.fit(planted([0.5, 0.5]), model="hdp", senses=5)
    assert len(fit.senses) == 2


def test_a_large_target_counts_every_use_once_and_keeps_its_rare_sense():
    uses = planted([0.98, 0.02], 2 * BLOCK + 500)
    fit = dwsi_ppl.fit(uses, model="neo", senses=2)
    assert dwsi_ppl.evaluate(fit)["macro_f1"] > 0.98
    # The conjugate posterior, given the true senses.
    common = uses[uses["sense"] == "gold0"]
    counts = (common["left"] + " " + common["right"]).str.split().explode().value_counts()
    words = fit.words("word", top=1000).query("sense == 1").set_index("word")["probability"]
    expected = (counts + 1) / (counts.sum() + len(words))
    assert words[counts.index].tolist() == pytest.approx(expected.tolist(), rel=0.01)


@pytest.mark.parametrize("uses", [50, 1000])
def test_neos_share_of_an_absent_sense_is_the_conjugate_one(uses):
    table = planted(rising(share=0.6), 20 * uses, purity=0.9)
    early = dwsi_ppl.fit(table, model="neo", senses=2).prevalence.query("sense == 2 & year < 2010")
    truth = stats.beta(1, uses + 1)
    assert early["share"].to_numpy() == pytest.approx(truth.mean(), rel=0.25)
    assert early["high"].to_numpy() == pytest.approx(truth.ppf(0.95), rel=0.3)


def test_a_target_that_diverges_leaves_its_companions_unchanged():
    onset, rng = plan("onset", views=True), np.random.default_rng(0)
    sound = replace(problem(planted([0.5, 0.5], 200)), encodings=rng.normal(size=(200, 2)))
    broken = replace(sound, name="broken", encodings=np.full((200, 2), 1e30))
    (alone,) = engine.infer(onset, [sound], Settings())
    with np.errstate(all="ignore"):
        failed, beside = engine.infer(onset, [broken, sound], Settings())
    assert failed is None
    np.testing.assert_array_equal(beside.probabilities, alone.probabilities)


@pytest.mark.parametrize("name", ["neo", "detm"])
@pytest.mark.slow
def test_extra_padding_of_the_words_changes_nothing(name, monkeypatch):
    def fitted():
        uses = problem(planted([0.6, 0.4], 300, purity=0.5), 2)
        return engine.infer(plan(name), [uses], Settings(max_steps=25))[0]

    def wider(shape_of):
        return lambda *arguments: shape_of(*arguments)._replace(vocabulary=16_384)

    tight = fitted()
    monkeypatch.setattr(Problem, "shape", property(wider(Problem.shape.func)))
    monkeypatch.setattr(gradient, "shape_of", wider(gradient.shape_of))
    loose = fitted()
    assert tight.model.shape != loose.model.shape
    np.testing.assert_allclose(tight.probabilities, loose.probabilities, atol=0.02)


def test_the_hdp_adds_the_senses_that_its_start_lacks(monkeypatch):
    monkeypatch.setattr(moves, "by_evidence", one_sense)
    fit = dwsi_ppl.fit(planted([0.25] * 4), model="hdp")
    assert len(fit.senses) == 4 and dwsi_ppl.evaluate(fit)["macro_f1"] > 0.95


def test_an_hdp_with_fewer_senses_is_a_merge_of_the_same_fit():
    uses = planted([0.4, 0.3, 0.2, 0.1], purity=0.5)
    free, merged = (
        dwsi_ppl.fit(uses, model="hdp", senses=n).probabilities("word") for n in ("auto", 2)
    )
    member = np.linalg.lstsq(free, merged)[0]
    assert member.shape == (4, 2) and member == pytest.approx(member.round(), abs=1e-4)


@pytest.mark.parametrize(
    ("certainty", "left"), [(0.3, [True, True, False]), (1.0, [True, False, True])]
)
def test_the_search_drops_an_unsure_sliver_before_it_merges_real_senses(certainty, left):
    rows = [[0.97, 0.03, 0]] * 1000 + [[0.03, 0.97, 0]] * 1000 + [[0.2, 0.2, 0.6]] * 2
    uses = np.array(rows + [[1 - certainty, 0, certainty]] * 6, np.float32)
    assert search.next_move(SearchRules(), uses, np.ones(3, bool))[0].tolist() == left


def test_alignment_undoes_relabelling_and_splitting():
    reference = np.eye(3, dtype=np.float32)[[0, 0, 1, 1, 2]]
    other = np.eye(4, dtype=np.float32)[[3, 1, 0, 0, 2]]
    np.testing.assert_allclose(align(other, reference), reference, atol=1e-6)


def test_restarts_agree_only_if_they_do_on_a_rare_sense_too():
    labels = np.tile(np.repeat([0, 1, 2], [500, 490, 10]), (4, 1))
    labels[1, :10], labels[2:, -3:] = 1, 0
    assert first_alike(np.eye(3)[labels]) == [0, 0, 2, 2]


def test_restarts_that_agree_share_their_gradient_steps_but_not_their_draws():
    fit = dwsi_ppl.fit(planted([0.5, 0.5], purity=0.9), model="scan", senses=2)
    senses = fit._run.target("word").senses
    assert len({chain.objective for chain in senses.convergence}) == 1
    assert len(np.unique(senses.share_draws[..., 0, 0], axis=0)) == 4


def test_a_restart_that_lumps_senses_takes_the_reference_boundary():
    reference = np.eye(3, dtype=np.float32)[[0, 0, 1, 1, 2]]
    lumped = np.eye(2, dtype=np.float32)[[0, 0, 1, 1, 1]]
    np.testing.assert_allclose(align(lumped, reference), reference, atol=1e-6)


def test_a_stray_sliver_does_not_stand_for_a_sense_that_the_restart_lumped():
    reference = np.eye(2, dtype=np.float32)[[0] * 6 + [1] * 4]
    lumped = np.eye(2, dtype=np.float32)[[0] * 9 + [1]]
    np.testing.assert_allclose(align(lumped, reference), reference, atol=1e-6)


def test_onset_learns_from_few_of_one_long_documents_uses():
    usual = planted([1.0], 200).assign(document=lambda uses: uses.index // 2)
    speech = planted([1.0], 32, target="other", purity=1.0).assign(document=1000, year=2005)
    uses = pd.concat([usual, speech.assign(target="word", word="word")])
    rows = training_rows(plan("onset"), problem(uses), Settings())
    assert sorted(rows[rows < 200]) == list(range(200)) and (rows >= 200).sum() == 5
    assert len(training_rows(plan("hdp"), problem(uses), Settings())) == 232
