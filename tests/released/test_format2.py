"""The runs that release 0.2.0 stored give what they gave then. write_fixtures.py describes each.

These tests use only the public API and the command line, so that they outlive any private name.
"""

from html import escape
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import dwsi_ppl
from tests.released import results
from tests.released.stored import ARCHIVES, assert_holds, unpack

RUNS = sorted({path.name.partition(".")[0] for path in ARCHIVES.iterdir()} - {"acronym_models"})
HERE = Path()
PROBABILITY_ERROR = 2e-3
SCORE_ERROR = 0.01  # relative; a score is a mean over random draws
HDP_GAIN = 0.05  # The release's soft counts understated this model's likelihood by up to so much.

every_run = pytest.mark.parametrize("name", RUNS)


@pytest.fixture
def expected(name, tmp_path, monkeypatch):
    """Unpacks the archive into the working folder, since a run names its models from there."""
    monkeypatch.chdir(tmp_path)
    return unpack(name, tmp_path)


def assert_predicts_and_scores(fit, expected):
    assert_holds(results.on_new_uses(fit.predict, HERE), expected["predict"], PROBABILITY_ERROR)
    scores, is_hdp = results.on_new_uses(fit.score, HERE), fit.settings["model"] == "hdp"
    assert_holds(scores, expected["score"], relative=HDP_GAIN if is_hdp else SCORE_ERROR)
    if is_hdp:
        assert scores["new"]["log_likelihood"][0] > expected["score"]["new"]["log_likelihood"][0]


def assert_diagnoses(fit, expected):
    """R-hat now covers every site, and the advice and notes follow it."""
    kept = expected["diagnostics"].keys() - {"r_hat", "advice", "note"}
    assert_holds(
        results.diagnostics(fit), {n: expected["diagnostics"][n] for n in kept}, 1e-4, 1e-4
    )


def shown_tables(run):
    return {
        path.name: results.columns(pd.read_csv(path, sep="\t"))
        for path in Path(run).glob("*.tsv")
        if path.name != "words.tsv"  # `discover` writes it, and a copy of the run has none
    }


def files(run):
    return {path: path.read_bytes() for path in Path(run).rglob("*") if path.is_file()}


@every_run
def test_it_opens_whole_predicts_and_scores_and_is_left_as_it_was(expected):
    before = files("run")
    fit = dwsi_ppl.load("run")
    assert_holds(results.contents(fit), expected["contents"])
    assert_diagnoses(fit, expected)
    assert_predicts_and_scores(fit, expected)
    assert files("run") == before


@every_run
def test_a_copy_in_todays_format_gives_the_same(expected):
    dwsi_ppl.load("run").save("copy")
    assert_holds(shown_tables("copy"), shown_tables("run"))
    Path("run").rename("elsewhere")
    copy = dwsi_ppl.load("copy")
    assert_holds(results.contents(copy), expected["contents"])
    assert_diagnoses(copy, expected)
    assert_predicts_and_scores(copy, expected)
    assert_holds(results.corrections(copy), expected["corrections"], 1e-4)
    for target, file in copy.targets.query("status == 'ok'")[["target", "posterior"]].to_numpy():
        with xr.open_datatree(Path("copy", file)) as tree:
            draws = expected["contents"]["by_target"][target]["draws"]
            assert draws.keys() <= set(tree["posterior"].data_vars)


@every_run
def test_it_takes_corrections_in_its_own_folder_and_they_can_be_undone(expected, dwsi):
    fit = dwsi_ppl.load("run")
    assert_holds(results.corrections(fit), expected["corrections"], 1e-4)
    target = results.fitted_targets(fit)[0]
    assert dwsi("drop", "run", target, fit.senses["sense"][0]).status == 0
    assert_holds(results.tables(dwsi_ppl.load("run")), expected["corrections"]["drop"], 1e-4)
    assert dwsi("undo", "run").status == 0
    assert_holds(results.tables(dwsi_ppl.load("run")), expected["contents"]["original"], 1e-4)


@every_run
def test_its_report_names_its_senses(name, expected):
    dwsi_ppl.load("run").save("copy")
    dwsi_ppl.load("copy").report("report.html")
    page, senses = Path("report.html").read_text("utf-8"), expected["contents"]["senses"]
    texts = [words.split()[0] for words in senses["top_words"]]
    texts += [f"{escape(name)}<" for name in filter(None, senses["name"])]  # Not in a script.
    texts += {"table": ["A title of my own"], "documents": ["telex"]}.get(name, [])  # a ranked word
    assert [text for text in texts if text not in page] == []


@pytest.mark.parametrize("name", ["neo_nuts", "own_model"])
def test_its_draws_give_k_hat_and_predictive_groups(name, expected):
    fit, is_own = dwsi_ppl.load("run"), name == "own_model"
    assert pd.notna(fit.diagnose()["k_hat"][0]) == is_own  # NUTS has none
    tree = fit.to_arviz("word", predictive=True, model="my_model.py" if is_own else None)
    likelihoods = tree.log_likelihood["words"]
    assert likelihoods.sizes["use"] == 100
    word_count = fit.data("word").present.sum()
    assert 2 < -likelihoods.mean(["chain", "draw"]).sum() / word_count < 4.5  # nats a word


def senses_by_id(fit):
    """A dropped use has the sense 0."""
    return fit.assignments.set_index("id")["sense"].fillna(0)


def names(fit):
    named = fit.senses.dropna(subset="name")
    return named[["target", "sense", "name"]].to_numpy().tolist()


def labelled_ids():
    """The uses that the user moved or seeded in the run `judged`."""
    uses = pd.read_csv("uses.tsv", sep="\t")
    moved = uses.query("target == 'word' and sense == 'gold0'")["id"].head(1)
    return [*moved, *uses.query("target == 'other' and sense == 'gold2'")["id"].head(5)]


def assert_keeps_judgements(after, before):
    old, new = senses_by_id(before), senses_by_id(after)
    assert names(after) == names(before)
    assert after.senses[["target", "sense"]].equals(before.senses[["target", "sense"]])
    assert (new[old.index] == old).mean() > 0.9
    assert new[labelled_ids()].tolist() == old[labelled_ids()].tolist()


@pytest.mark.parametrize("name", ["judged"])
def test_a_further_move_keeps_the_earlier_judgements(expected):
    before = dwsi_ppl.load("run")
    first = before.uses("word", sense="first")["id"].iloc[-1]
    before.move("word", [first], "merged").save("run")
    after = dwsi_ppl.load("run")
    assert_keeps_judgements(after, before)
    assert first in set(after.uses("word", sense="merged")["id"])
    assert_holds(results.tables(after.original()), expected["contents"]["original"], 1e-4)


@pytest.mark.parametrize("name", ["extended", "pretrained", "upgraded_copy"])
def test_a_split_parts_one_sense_and_leaves_the_others(expected):
    before = dwsi_ppl.load("run")
    before.split("word", 1).save("run")
    after = dwsi_ppl.load("run")
    old, new, new_id = senses_by_id(before), senses_by_id(after), before.senses["sense"].max() + 1
    assert after.senses["sense"].tolist() == [*before.senses["sense"], new_id]
    assert names(after) == names(before)
    assert (new.replace(new_id, 1) == old).mean() > 0.9


@pytest.mark.parametrize("name", ["judged"])
def test_more_input_extends_a_run_and_keeps_its_judgements(expected):
    before = dwsi_ppl.load("run")
    after = dwsi_ppl.fit(["uses.tsv", "later1.tsv"], out="run")
    assert len(after.assignments) == len(before.assignments) + 40
    assert_keeps_judgements(after, before)


@pytest.mark.parametrize("name", ["extended"])
def test_an_extended_run_is_extended_again_and_keeps_its_ids(expected):
    before = dwsi_ppl.load("run")
    after = dwsi_ppl.fit(["uses.tsv", "later1.tsv", "later2.tsv"], out="run")
    old = senses_by_id(before)
    assert after.senses["sense"].tolist() == [1, 2, 3] and names(after) == [["word", 2, "second"]]
    assert len(after.assignments) == len(old) + 30
    assert (senses_by_id(after)[old.index] == old).mean() > 0.95


@pytest.mark.parametrize("name", ["judged"])
def test_its_record_of_judgements_seeds_a_new_fit(expected, dwsi):
    done = dwsi("fit", "uses.tsv", "--seeds", "run/judgements.json", "--out", "new")
    assert done.status == 0 and "could not be carried over" not in done.err
    assert_keeps_judgements(dwsi_ppl.load("new"), dwsi_ppl.load("run"))


@pytest.mark.parametrize("name", ["pretrained"])
def test_a_record_with_glosses_seeds_a_new_fit(expected):
    options = {"lm": "lm", "encoder": "encoder", "restarts": 2}
    fit = dwsi_ppl.fit("uses.tsv", seeds="run/judgements.json", out="new", **options)
    before = dwsi_ppl.load("run")
    assert names(fit) == names(before)
    assert (senses_by_id(fit) == senses_by_id(before)).mean() > 0.9
    assert "words0w0 words0w1 words0w2" in Path("new/judgements.json").read_text("utf-8")
