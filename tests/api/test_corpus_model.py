"""A fit of many documents, with no pretrained model."""

import shutil

import pandas as pd
import pytest

import dwsi_ppl
from dwsi_ppl.features import corpus_model
from tests import small_language

DOCUMENTS = small_language.documents()
UNRELATED = pd.DataFrame({"document": [999], "year": [2005], "text": ["padaa kindab " * 50]})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        small_language.scale_down(patch)
        dwsi_ppl.fit(DOCUMENTS, targets="word", out=(run := tmp_path_factory.mktemp("run")))
        yield run


def test_a_sense_that_only_word_order_shows_is_found_named_and_dated(folder):
    senses = dwsi_ppl.load(folder).senses
    assert [{word[:4] for word in text.split()} for text in senses["substitutes"]] == [
        {"kind"},
        {"sort"},
    ]
    assert senses["onset_year"].fillna(0).tolist() == [0, 2010]


def test_the_saved_run_predicts_scores_and_reports_without_learning_again(folder, monkeypatch):
    monkeypatch.delattr(corpus_model, "learn")
    fit = dwsi_ppl.load(folder)
    pd.testing.assert_frame_equal(fit.predict(DOCUMENTS), fit.assignments, atol=1e-3)
    assert fit.score(DOCUMENTS)["perplexity"].item() < len(fit._run.target("word").vocabulary)
    assert fit.changes()["shift"].equals(fit.changes()["change"])
    fit.report(page := folder.parent / "page.html")
    assert "what it means in them" in page.read_text()


def test_an_unrelated_document_costs_no_judgement(folder, tmp_path, dwsi):
    run = shutil.copytree(folder, tmp_path / "run")
    assert dwsi("rename", run, "word", 2, "the second class").status == 0
    again = dwsi_ppl.fit(pd.concat([DOCUMENTS, UNRELATED]), targets="word", out=run)
    assert again.senses["name"][1] == "the second class"


def test_a_run_whose_corpus_shrinks_drops_its_model(folder, tmp_path):
    run = shutil.copytree(folder, tmp_path / "run")
    with pytest.warns(dwsi_ppl.DwsiWarning, match="skipped"):
        dwsi_ppl.fit(DOCUMENTS.tail(1), targets="word", out=run, overwrite=True)
    assert list(folder.glob("store/corpus_model*")) and not list(run.glob("store/corpus_model*"))
