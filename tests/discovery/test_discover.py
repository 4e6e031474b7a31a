"""`discover`, on simulated documents."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from threadpoolctl import threadpool_limits

import dwsi_ppl
from dwsi_ppl.api import discovery
from dwsi_ppl.corpus import streams
from dwsi_ppl.discovery import substitutes
from dwsi_ppl.discovery.changes import WEIGHTS
from dwsi_ppl.features.substitutes import Slots
from experiments import discovery_weights
from tests import topical

DOCUMENTS = topical.documents()


@pytest.fixture(scope="module", autouse=True)
def _one_thread():
    """With such small matrices, more threads only wait for each other."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="module")
def words():
    return dwsi_ppl.discover(DOCUMENTS).set_index("word")


def test_the_word_that_gained_a_sense_comes_first(words):
    mouse = words.iloc[0]
    assert [mouse.name, *mouse[["kind", "rank", "year"]]] == ["mouse", "changed", 1, 2010]
    assert mouse["q_value"] < 1e-6
    assert mouse["uses"] == DOCUMENTS["text"].str.count("mouse").sum()
    second_topic = set(topical._NAMES[25:50])
    before, after = set(mouse["before"].split()), set(mouse["after"].split())
    assert len(after & second_topic) == 6
    assert before and not before & second_topic


def test_drift_and_frequency_are_no_change(words):
    changed = words.query("kind == 'changed'")
    assert changed["q_value"]["fashion"] > 0.05
    assert (changed["q_value"] < 0.05).sum() <= 0.05 * len(changed)


def test_words_and_phrases_that_came_or_went(words):
    others = words.query("kind != 'changed'")
    found = {word: (row["kind"], row["year"]) for word, row in others.iterrows()}
    new = dict.fromkeys(["modem", "chain of thought", "chain", "thought"], ("new", 2012))
    assert found == new | {"telex": ("vanished", 2006)}
    assert (others["q_value"] < 1e-6).all()
    assert sorted(others.query("kind == 'new'")["rank"]) == [1, 2, 3, 4]
    assert others["uses"]["chain of thought"] == others["uses"]["chain"]


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_years_give_nothing_even_if_documents_repeat_themselves(seed):
    years = np.random.default_rng(seed).permutation(DOCUMENTS["year"])
    shuffled = DOCUMENTS.assign(year=years, text=(DOCUMENTS["text"] + " ") * 3)
    words = dwsi_ppl.discover(shuffled)
    assert words["q_value"].min() > 0.05
    assert abs(words["score"].median()) < 0.3


def test_the_size_of_a_batch_changes_no_count(words, tmp_path, monkeypatch):
    DOCUMENTS.to_json(path := tmp_path / "texts.jsonl", orient="records", lines=True)
    monkeypatch.setattr(streams, "BLOCK", 20_000)
    again = dwsi_ppl.discover(path).set_index("word")
    assert again.index[0] == "mouse"
    assert again["uses"].sort_index().equals(words["uses"].sort_index())


def test_a_short_span_is_told_in_months():
    dates = pd.date_range("2020-01-01", "2021-08-31", periods=len(DOCUMENTS))
    first = dwsi_ppl.discover(DOCUMENTS.drop(columns="year").assign(date=dates)).iloc[0]
    assert (first["word"], first["year"], first["date"]) == ("mouse", 2020, pd.Timestamp("2020-11"))


def test_two_dates_and_no_phrase_suffice():
    texts = DOCUMENTS["text"].str.replace(r"chain.of.thought", "", regex=True)
    words = dwsi_ppl.discover(DOCUMENTS.assign(year=DOCUMENTS["year"] // 10 * 10, text=texts))
    assert words.loc[0, ["word", "year"]].tolist() == ["mouse", 2010]


def test_a_few_long_files_are_cut_into_passages(tmp_path):
    for year, texts in DOCUMENTS.groupby("year")["text"]:
        (tmp_path / f"{year}.txt").write_text("\n".join(texts))
    with pytest.warns(dwsi_ppl.DwsiWarning, match="only 20 documents"):
        assert dwsi_ppl.discover(tmp_path)["word"][0] == "mouse"


def test_a_language_model_lifts_a_word_whose_substitutes_changed(words, monkeypatch):
    class Marks:
        """It guesses other words where an exclamation mark follows."""

        def __init__(self, name):
            pass

        def slots(self, lefts, rights, progress):
            guesses = np.array([[0, 1] if right[:1] == "!" else [2, 3] for right in rights])
            return Slots(np.ones((len(lefts), 1)), guesses, np.full(guesses.shape, 0.5), [*"abcd"])

    monkeypatch.setattr(discovery, "MaskedModel", Marks)
    monkeypatch.setattr(discovery.model_choice, "for_language", lambda *_: "a model")
    candidates, is_asked = substitutes.candidates, pl.col("word").str.contains("^(b|fash|mouse)")
    monkeypatch.setattr(substitutes, "candidates", lambda table: candidates(table).filter(is_asked))
    late = DOCUMENTS["text"].str.replace("fashion", "fashion!")
    marked = DOCUMENTS.assign(text=late.where(DOCUMENTS["year"] >= 2010, DOCUMENTS["text"]))
    gains = dwsi_ppl.discover(marked, lm=True).set_index("word")["score"] - words["score"]
    assert gains.idxmax() == "fashion" and gains["fashion"] > 5 > 1 > gains["mouse"]


def test_a_refit_of_the_weights_lifts_the_word_that_is_said_to_have_changed():
    cues = discovery_weights.best_cues(DOCUMENTS)
    weights = discovery_weights.refit([(cues, ["fashion"])])
    before, after = (cues @ pd.Series(each) for each in (WEIGHTS, weights))
    assert before.idxmax() == "mouse"
    assert after["fashion"] - after["mouse"] > before["fashion"] - before["mouse"]


def test_one_command_leads_from_text_to_a_report(dwsi, tmp_path):
    DOCUMENTS.to_csv(texts := tmp_path / "texts.csv", index=False)
    out = tmp_path / "found"
    assert "add --fit" in dwsi("discover", texts, "--out", out).out
    assert "add --fit N" in dwsi("report", out).err
    done = dwsi("discover", texts, "--out", out, "--fit", 1, "--group", "venue")
    assert done.status == 0, done.err
    header = (out / "words.tsv").read_text().partition("\n")[0]
    assert header.split() == "word rank score q_value kind year uses before after".split()  # noqa: SIM905
    fit = dwsi_ppl.load(out)
    assert fit.senses.dropna(subset="onset_year")[["target", "onset_year"]].values.tolist() == [
        ["mouse", 2010]
    ]
    assert set(fit.groups["group"]) == {"x", "y"}
    page = (out / "report.html").read_text()
    assert page.index("The words that changed") < page.index("telex") < page.index('id="targets"')
    assert dwsi("report", out).status == 0 and (out / "report.html").read_text() == page


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (DOCUMENTS.assign(target="mouse"), {}, "uses of chosen words"),
        (DOCUMENTS[["text"]], {}, "no dated document"),
        (DOCUMENTS.assign(year=DOCUMENTS["year"].replace(2000, None)), {}, "line 1: .* no date"),
        (DOCUMENTS.assign(year=[*DOCUMENTS["year"][1:], 201]), {}, "201 is centuries"),
        (DOCUMENTS.assign(year=2000), {}, "all of one year"),
        (DOCUMENTS[::200], {}, "too little text"),
        (DOCUMENTS, {"period": "month"}, "no month in the date '2000'"),
        (DOCUMENTS, {"fit": 3}, "give --out"),
        (DOCUMENTS, {"targets": "mouse"}, "use fit"),
    ],
)
def test_bad_input_is_named(frame, options, cause):
    with pytest.raises(dwsi_ppl.InputError, match=cause):
        dwsi_ppl.discover(frame, **options)


def test_bad_rows_may_be_skipped_and_other_files_are_safe(tmp_path):
    frame = DOCUMENTS.assign(year=["soon", *DOCUMENTS["year"][1:-1], 201])
    with pytest.warns(dwsi_ppl.DwsiWarning, match="bad rows"):
        words = dwsi_ppl.discover(frame, out=tmp_path / "out", skip_bad_rows=True)
    assert words["year"].min() >= 2000
    assert pd.read_csv(tmp_path / "out/bad_rows.tsv", sep="\t")["line"].tolist() == [1, 600]
    with pytest.raises(dwsi_ppl.InputError, match="holds files but no run"):
        dwsi_ppl.discover(DOCUMENTS, out=tmp_path)
