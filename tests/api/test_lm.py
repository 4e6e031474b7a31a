from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dwsi_ppl
from dwsi_ppl.findings.dating import late_starts
from dwsi_ppl.findings.topics import topics
from dwsi_ppl.report import quotes
from dwsi_ppl.runtime import as_fitted, encoding
from tests.features.checkpoints import write_transformer
from tests.guesser import Guesser, with_topics
from tests.planted import rising

USES = pd.concat(
    [with_topics(rising(share=0.4)), with_topics([1.0], target="steady", years=range(2000, 2020))]
)


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoding, "MaskedModel", Guesser)
        dwsi_ppl.fit(USES, lm=True, out=(run := tmp_path_factory.mktemp("run")))
    return dwsi_ppl.load(run)


@pytest.fixture
def guesser(monkeypatch):
    for module in (encoding, as_fitted):
        monkeypatch.setattr(module, "MaskedModel", Guesser)


def test_senses_follow_meaning_and_keep_their_topics(fit):
    assert fit.targets.set_index("target")["senses"].to_dict() == {"word": 2, "steady": 1}
    assert dwsi_ppl.evaluate(fit)["macro_f1"] > 0.99
    stems = [{word[:3] for word in text.split()} for text in fit.senses["substitutes"]]
    assert stems == [{"old"}, {"new"}, {"old"}]
    within = topics(fit._run.target("steady"), 0)
    assert {topic.words[0][:6] for topic in within} == {"topic0", "topic1", "topic2"}
    assert sum(topic.share for topic in within) > 0.9


def test_a_new_sense_of_three_topics_gets_one_onset(fit):
    claims = fit.senses.dropna(subset="onset_year")
    assert claims[["target", "onset_year", "onset_kind"]].to_numpy().tolist() == [
        ["word", 2010, "new sense"]
    ]


def test_the_report_and_the_figure_name_senses_by_their_substitutes(fit, tmp_path):
    label = ", ".join(fit.senses["substitutes"][1].split()[:3])
    fit.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert label in page and "Its topics" in page
    assert label in fit.plot("word").axes[0].get_legend().get_texts()[1].get_text()


def test_a_confident_use_with_the_old_substitutes_is_no_attestation_of_the_new_sense(fit):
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


def test_shift_is_the_distance_between_all_pairs_of_slots_and_substitutes(fit):
    changes = fit.changes((2000, 2009), (2010, 2019))
    assert changes["target"].tolist() == ["word", "steady"]
    assert changes["shift_low"][0] > changes["shift_high"][1]
    steady = USES.query("target == 'steady'")
    first, second = (
        Guesser().slots(half["left"], half["right"]).vectors
        for _, half in steady.groupby(steady["year"] >= 2010)
    )
    assert changes["shift"][1] == pytest.approx(0.9 * (1 - first @ second.T).mean(), abs=0.003)
    # The two senses share no substitute, which gives the likeness of `word`'s halves exactly.
    word = USES.query("target == 'word'")
    early, late = (half for _, half in word.groupby(word["year"] >= 2010))
    first, second = (Guesser().slots(half["left"], half["right"]).vectors for half in (early, late))
    new = (late["sense"] == "gold1").mean()
    expected = 0.9 * (1 - first @ second.T).mean() + 0.1 * (1 - (1 - new) / np.hypot(new, 1 - new))
    assert changes["shift"][0] == pytest.approx(expected, abs=0.005)


def test_a_saved_run_predicts_and_gives_its_data(fit, guesser, monkeypatch):
    pd.testing.assert_frame_equal(fit.predict(USES), fit.assignments, atol=1e-4)
    data, labels = fit.data("word"), fit._run.target("word").assigned
    centres = fit.to_arviz("word").posterior["centres"].mean(["chain", "draw"])
    assert np.asarray(data.encodings)[labels == 1].mean(0) == pytest.approx(centres[1], abs=0.2)
    monkeypatch.setattr(Guesser, "fingerprint", "another")
    with pytest.raises(dwsi_ppl.InputError, match="has changed"):
        fit.predict(USES)


def test_words_carry_the_uses_outside_the_sample(guesser, monkeypatch):
    monkeypatch.setattr(encoding, "ENCODED_USES", 300)
    uses = with_topics([0.5, 0.5])
    uses["left"] = (
        uses["sense"] + "a " + uses["left"].str[:-1] + uses["sense"] + uses["left"].str[-2:]
    )
    fit = dwsi_ppl.fit(uses, lm=True)
    assert fit.data("word").encoded.sum() == 300 and dwsi_ppl.evaluate(fit)["macro_f1"] > 0.97


def test_an_abbreviation_that_the_model_does_not_know_is_told_by_its_subjects(guesser):
    uses = with_topics([1.0], target="CNN")
    assert len(dwsi_ppl.fit(uses, lm=True).senses) == 3


@pytest.mark.parametrize("model", ["hdp", "neo"])
def test_the_papers_models_take_substitutes_as_their_words(guesser, model):
    uses = with_topics([0.6, 0.4])
    fit = dwsi_ppl.fit(uses, lm=True, model=model, senses=2)
    assert dwsi_ppl.evaluate(fit)["macro_f1"] > 0.99
    assert set(fit.words("word")["word"]) <= set(Guesser.words)
    pd.testing.assert_frame_equal(fit.predict(uses), fit.assignments, atol=0.02)


def test_the_command_takes_a_folder_and_mentions_the_option_once_without(dwsi, tmp_path):
    rng, table = np.random.default_rng(0), tmp_path / "uses.csv"
    sides = {
        side: [" ".join(rng.choice(list("bcdefgh"), 6)) for _ in range(60)]
        for side in ("left", "right")
    }
    pd.DataFrame({"target": "word", "year": np.arange(60) % 5 + 2000, **sides}).to_csv(table)
    plain = dwsi("fit", table, "--out", tmp_path / "plain")
    assert (plain.out + plain.err).count("--lm") == 1
    lm = write_transformer(tmp_path / "lm", "distilbert")
    done = dwsi("fit", table, "--lm", lm, "--out", tmp_path / "run")
    assert done.status == 0 and "--lm" not in done.err and "Encoding: 60/60" in done.err
    assert "substitutes" in done.out
    assert dwsi("predict", tmp_path / "run", table, "--out", tmp_path / "new.tsv").status == 0
