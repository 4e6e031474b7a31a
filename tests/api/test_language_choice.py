"""Which model reads which text. All the sentences here are invented."""

import json

import huggingface_hub
import numpy as np
import pandas as pd
import pytest

import dwsi_ppl
from dwsi_ppl.features import languages
from dwsi_ppl.features.pretrained.hub import DownloadError
from dwsi_ppl.features.pretrained.language_model import LanguageModel
from tests.guesser import with_topics

SENTENCES = {
    "en": "The old woman sat by the river and told the children about her journey to the mountains",
    "de": "Die alte Frau saß am Fluss und erzählte den Kindern von ihrer Reise in die Berge",
    "ru": "Старая женщина сидела у реки и рассказывала детям о своём путешествии в горы",
    "zh": "那位老妇人坐在河边 给孩子们讲述 她到山里旅行的故事 孩子们都听得很认真",
    "grc": "ἡ γραῦς παρὰ τῷ ποταμῷ ἐκάθητο καὶ τοῖς παισὶν ἔλεγε περὶ τῆς εἰς τὰ ὄρη ὁδοῦ",
    "la": "Anus ad flumen sedebat et pueris de itinere suo quod in montes fecerat narrabat",
}


def uses_in(language, count=60):
    rng, words = np.random.default_rng(0), SENTENCES[language].split()
    sides = {n: [" ".join(rng.choice(words, 6)) for _ in range(count)] for n in ("left", "right")}
    return pd.DataFrame({"target": words[2], "year": 2000 + np.arange(count) % 10, **sides})


@pytest.fixture
def offline(monkeypatch):
    def no_network(*_, **__):
        raise OSError("connection refused")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", no_network)


@pytest.fixture(scope="module")
def english_model():
    try:
        return LanguageModel(languages.ENGLISH_LM)
    except DownloadError:
        pytest.skip(f"{languages.ENGLISH_LM} cannot be downloaded")


def test_each_language_is_detected_and_gets_its_model():
    assert [languages.detect([text] * 5) for text in SENTENCES.values()] == [*SENTENCES]
    expected = [languages.ENGLISH_LM, *[languages.MULTILINGUAL_LM] * 3, None, None]
    assert [languages.model_for(code) for code in SENTENCES] == expected
    assert languages.detect(with_topics([1.0])["left"]) == languages.UNDETERMINED
    assert languages.checked("pt-BR") == "pt"
    with pytest.raises(dwsi_ppl.InputError, match="ISO 639"):
        dwsi_ppl.fit(uses_in("de"), language="German")


@pytest.mark.parametrize(("language", "model"), [("en", "distilbert"), ("ru", "xlm-roberta")])
def test_without_a_network_the_default_stops_and_names_the_flag(offline, tmp_path, language, model):
    with pytest.raises(dwsi_ppl.InputError, match=f"{model}.*connection refused.*--no-lm"):
        dwsi_ppl.fit(uses_in(language), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_words_alone_need_no_network_and_such_a_run_is_extended_as_it_was(offline, dwsi, tmp_path):
    uses_in("de").to_csv(table := tmp_path / "uses.csv", index=False)
    assert dwsi("fit", table, "--no-lm", "--out", tmp_path / "run").status == 0
    again = dwsi("fit", table, "--out", tmp_path / "run")
    assert again.status == 0 and "extended as it was fitted" in again.err
    about = json.loads((tmp_path / "run" / "run.json").read_text())
    assert (about["language"], about["lm"]) == ("de", None)
    assert "und" in about["tokeniser"]["stop_words"]
    assert (
        dwsi("fit", table, "--model", "neo", "--senses", 1, "--out", tmp_path / "neo").status == 0
    )


def test_a_language_that_no_model_knows_goes_by_words_and_says_so(offline):
    with pytest.warns(dwsi_ppl.DwsiWarning, match=r"language: grc\), so senses go by context"):
        fit = dwsi_ppl.fit(uses_in("grc"))
    assert fit.targets["told_by"].item() == "words"


def test_a_given_language_overrules_the_detected_one(guesser, monkeypatch):
    monkeypatch.setattr(languages, "MULTILINGUAL_LM", str(guesser))
    fit = dwsi_ppl.fit(with_topics([0.5, 0.5]), language="de")
    assert fit.targets["told_by"].item() == "meaning" and dwsi_ppl.evaluate(fit)["macro_f1"] > 0.99


def test_a_named_model_that_cannot_read_the_text_is_refused(guesser):
    with pytest.raises(dwsi_ppl.InputError, match=r"cannot read this text.*xlm-roberta"):
        dwsi_ppl.fit(uses_in("ru"), lm=guesser, model="neo")


def test_the_english_model_reads_only_english(english_model):
    assert [code for code, text in SENTENCES.items() if english_model.reads([text])] == ["en"]


def test_the_default_tells_a_river_bank_from_a_savings_bank(english_model):
    rng = np.random.default_rng(0)
    people = ["The farmer", "My sister", "A stranger", "The old doctor", "Our neighbour"]
    times = ["on Monday", "last spring", "after dinner", "in the morning", "a year ago"]
    frames = {
        "shore": ["swam to the opposite", "pulled the boat up the muddy", "fished from the grassy"],
        "lender": ["borrowed money from the", "had an account at the", "cashed a cheque at the"],
    }
    rows = [
        (sense, f"{person} {frame}", f"{time}.", rng.integers(1900, 2000))
        for sense, phrases in frames.items()
        for frame in phrases
        for person in people
        for time in times
    ]
    uses = pd.DataFrame(rows, columns=["sense", "left", "right", "year"]).assign(target="bank")
    fit = dwsi_ppl.fit(uses, keep_reprints=True)
    assert dwsi_ppl.evaluate(fit)["v_measure_mean"] == pytest.approx(1)
    assert sum("shore" in names.split() for names in fit.senses["substitutes"]) == 1
