"""Fits with a pretrained language model, on simulated uses."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import dwsi_ppl
from dwsi_ppl.arrays import unit
from dwsi_ppl.features.passages import passages
from dwsi_ppl.features.pretrained import language_model
from dwsi_ppl.features.pretrained.language_model import LanguageModel
from dwsi_ppl.features.unmasked import UnmaskedModel
from dwsi_ppl.findings.dating import late_starts
from dwsi_ppl.findings.subsenses import subsenses
from dwsi_ppl.report import quotes
from dwsi_ppl.runtime.as_fitted import language_models_of
from tests.features.checkpoints import write_transformer
from tests.guesser import SUBSTITUTES, with_topics
from tests.planted import planted, rising

STEADY = with_topics([1.0], 200, years=range(2000, 2020)).assign(target="steady")
USES = pd.concat([with_topics(rising(share=0.4)), STEADY.assign(id="steady-" + STEADY["id"])])


@pytest.fixture(scope="module")
def fit(guesser, tmp_path_factory):
    dwsi_ppl.fit(USES, lm=guesser, out=(run := tmp_path_factory.mktemp("run")))
    return dwsi_ppl.load(run)


def test_senses_follow_meaning_and_topics_are_subsenses(fit):
    targets = fit.targets.set_index("target")
    assert targets["senses"].to_dict() == {"word": 2, "steady": 1}
    assert set(targets["told_by"]) == {"meaning"}
    assert dwsi_ppl.evaluate(fit)["macro_f1"] > 0.99
    within = subsenses(fit._run.target("steady"), 0)
    assert {subsense.words[0][:6] for subsense in within} == {"topic0", "topic1", "topic2"}
    assert sum(subsense.share for subsense in within) > 0.9


def test_names_are_a_senses_own_substitutes_and_no_form_of_the_word(fit):
    names = [set(text.split()) for text in fit.senses["substitutes"]]
    for name, sense in zip(names, [0, 1, 0], strict=True):
        assert len(name) == 10 and name <= set(SUBSTITUTES[sense])


def test_a_new_sense_of_three_topics_gets_one_onset(fit):
    claims = fit.senses.dropna(subset="onset_year")
    assert claims[["target", "onset_year", "onset_kind"]].to_numpy().tolist() == [
        ["word", 2010, "new sense"]
    ]


def test_the_report_and_the_figure_name_senses_by_their_substitutes(fit, tmp_path):
    label = ", ".join(fit.senses["substitutes"][1].split()[:3])
    fit.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert label in page and "Its subsenses" in page
    assert label in fit.plot("word").axes[0].get_legend().get_texts()[1].get_text()


def test_a_confident_use_with_the_old_meaning_is_no_attestation_of_the_new_sense(fit):
    word = fit._run.target("word")
    probabilities = word.senses.probabilities.copy()
    probabilities[word.times.argmin()] = [0, 1]
    misled = replace(word, fitted=replace(word.senses, probabilities=probabilities))
    assert [int(use.date) for use in quotes.earliest(misled, 1)] == [2010] * 3


def test_nor_does_such_a_use_date_the_new_sense(fit):
    word = fit._run.target("word")
    probabilities = word.senses.probabilities.copy()
    probabilities[np.flatnonzero(word.times == 2008)[0]] = [0, 1]
    starts = np.resize([2008.0, 2008, 2010], word.senses.start_draws.shape)
    senses = replace(word.senses, probabilities=probabilities, start_draws=starts)
    assert late_starts(replace(word, fitted=senses))[1] == (1, 2010, 2008, 2010)


def test_shift_is_the_distance_between_all_pairs_of_uses(fit, guesser):
    changes = fit.changes((2000, 2009), (2010, 2019))
    assert changes["target"].tolist() == ["word", "steady"]
    assert changes["shift_low"][0] > changes["shift_high"][1]
    is_late = (STEADY["year"] >= 2010).to_numpy()
    slots = unit(UnmaskedModel(LanguageModel(guesser)).read(passages(pl.from_pandas(STEADY))).slot)
    own = fit._run.target("steady").meanings.toarray()
    distances = [(1 - view[~is_late] @ view[is_late].T).mean() for view in (slots, own)]
    assert changes["shift"][1] == pytest.approx(np.dot([0.9, 0.1], distances), abs=0.004)


def test_a_saved_run_predicts_and_gives_its_data(fit):
    pd.testing.assert_frame_equal(fit.predict(USES), fit.assignments, atol=1e-3)
    data, labels = fit.data("word"), fit._run.target("word").assigned
    centres = fit.to_arviz("word").posterior["centres"].mean(["chain", "draw"])
    late = np.asarray(data.encodings)[labels == 1]  # The prior counts as 1.25**2 uses at zero.
    assert late.sum(0) / (len(late) + 1.25**2) == pytest.approx(centres[1], abs=0.2)


def test_a_run_predicts_in_the_precision_of_its_fit(fit, guesser, monkeypatch):
    encodings, predicted = fit.data("word").encodings, fit.predict(USES)
    monkeypatch.setattr(language_model, "fastest_precision", lambda weights: "float32")
    pd.testing.assert_frame_equal(fit.predict(USES), predicted, check_exact=True)
    exact = dwsi_ppl.fit(USES, lm=guesser)
    assert not np.array_equal(exact.data("word").encodings, encodings)
    assert (exact.assignments["sense"] == fit.assignments["sense"]).mean() > 0.99
    assert language_models_of(exact._run).pretrained.precision == "float32"
    assert language_models_of(fit._run).pretrained.precision in ("int8", "bfloat16")


def test_a_run_refuses_a_model_that_has_changed(guesser, tmp_path):
    fit = dwsi_ppl.fit(STEADY, lm=(copy := shutil.copytree(guesser, tmp_path / "lm")))
    write_transformer(copy, "bert")
    with pytest.raises(dwsi_ppl.InputError, match="has changed"):
        fit.predict(STEADY)


def test_a_split_follows_the_subsenses_and_a_drop_keeps_the_names(fit):
    topic = STEADY["right"].str[:6].to_numpy()
    halves = fit.split("steady", 1).assignments.query("target == 'steady'")["sense"].to_numpy()
    table = pd.crosstab(topic, halves)
    assert table.shape[1] == 2 and table.max(axis=1).sum() > 0.8 * len(STEADY)
    left = fit.drop("word", 1).senses.query("target == 'word'")["substitutes"].item()
    assert set(left.split()) <= set(SUBSTITUTES[1])


@pytest.mark.parametrize(("options", "senses"), [({"granularity": 2.5}, 3), ({"senses": 2}, 2)])
def test_the_user_moves_the_cut(guesser, options, senses):
    assert len(dwsi_ppl.fit(STEADY, lm=guesser, **options).senses) == senses


def test_words_carry_the_uses_that_are_not_encoded(guesser):
    uses = with_topics([0.5, 0.5])
    telling = uses["sense"].map({"gold0": "anyw38 anyw37 ", "gold1": "anyw39 anyw36 "})
    first, _, rest = uses["right"].str.partition().T.to_numpy()
    uses["right"] = first + " " + telling + rest  # Next to the target they would be a set phrase.
    fit = dwsi_ppl.fit(uses, lm=guesser, encode=300)
    assert fit.data("word").encoded.sum() == 300 and dwsi_ppl.evaluate(fit)["macro_f1"] > 0.97


def test_a_use_without_context_words_is_placed_by_its_vector(guesser):
    uses = with_topics([0.5, 0.5], 200)
    uses.loc[:19, "left"], uses.loc[:19, "right"] = uses["left"].str[-1], ""
    fit = dwsi_ppl.fit(uses, lm=guesser, keep_reprints=True)
    assert set(fit.assignments["status"]) == {"ok"} and dwsi_ppl.evaluate(fit)["macro_f1"] == 1
    assert fit.predict(uses[:20])["sense"].equals(fit.assignments["sense"][:20])


def test_a_word_that_the_model_does_not_know_is_told_by_its_subjects(guesser):
    fit = dwsi_ppl.fit(with_topics([1.0], target="CNN"), lm=guesser)
    assert fit.targets[["senses", "told_by"]].to_numpy().tolist() == [[3, "subject"]]


def test_so_is_a_known_word_whose_uses_share_no_subject(guesser):
    uses = planted([0.5, 0.5], purity=1.0)
    for side in "left", "right":
        uses[side] = uses[side].str.replace("words", "topic").str.rsplit(n=2).str[0]
    uses["left"] += " ; ; ;"
    fit = dwsi_ppl.fit(uses, lm=guesser)
    assert fit.targets["told_by"].item() == "subject" and dwsi_ppl.evaluate(fit)["macro_f1"] > 0.99


@pytest.mark.parametrize("model", ["hdp", "neo"])
def test_the_papers_models_take_substitutes_as_their_words(guesser, model):
    uses = with_topics([0.6, 0.4])
    fit = dwsi_ppl.fit(uses, lm=guesser, model=model, senses=2)
    assert dwsi_ppl.evaluate(fit)["macro_f1"] > 0.99
    assert set(fit.words("word")["word"]) <= {"words", *SUBSTITUTES[0], *SUBSTITUTES[1]}
    pd.testing.assert_frame_equal(fit.predict(uses), fit.assignments, atol=0.02)


def test_the_command_takes_a_folder_of_a_model_without_a_map(dwsi, tmp_path):
    rng, table = np.random.default_rng(0), tmp_path / "uses.csv"
    sides = {
        side: [" ".join(rng.choice(list("bcdefgh"), 6)) for _ in range(60)]
        for side in ("left", "right")
    }
    pd.DataFrame({"target": "a", "year": np.arange(60) % 5 + 2000, **sides}).to_csv(table)
    lm = write_transformer(tmp_path / "lm", "distilbert")
    done = dwsi("fit", table, "--lm", lm, "--encode", "40", "--out", tmp_path / "run")
    assert done.status == 0 and "Encoding: 40/40" in done.err
    assert dwsi("predict", tmp_path / "run", table, "--out", tmp_path / "new.tsv").status == 0
    assert "not both" in dwsi("fit", table, "--lm", lm, "--no-lm", "--out", tmp_path / "no").err
