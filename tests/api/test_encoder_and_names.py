import json

import numpy as np
import pandas as pd
import pytest

import dwsi_ppl
from dwsi_ppl.features import views
from dwsi_ppl.runtime import as_fitted, pipeline
from tests.acronyms.toys import write_encoder
from tests.features.checkpoints import write
from tests.planted import planted


class Oracle:
    """An encoder that sees what the words hide: the target's own form tells the sense."""

    name = fingerprint = "oracle"

    def __init__(self, *_):
        pass

    def encode(self, texts, progress=None):
        rows = [np.random.default_rng(views._hash(text)).normal(size=24) for text in texts]
        return np.float32(rows) + 1.5 * np.array([["gold1" in text] for text in texts])


@pytest.fixture
def oracle(monkeypatch):
    for module in (pipeline, as_fitted):
        monkeypatch.setattr(module, "Encoder", Oracle)


def test_the_encoder_finds_senses_that_the_words_do_not_show(oracle):
    uses = planted([0.5, 0.5], purity=0.0)
    uses["word"] = uses["sense"]
    assert len(dwsi_ppl.fit(uses).senses) == 1
    fit = dwsi_ppl.fit(uses, encoder=True)
    assert dwsi_ppl.evaluate(fit)["v_measure_mean"] > 0.95
    pd.testing.assert_frame_equal(fit.predict(uses), fit.assignments, atol=1e-4)


def test_words_carry_the_uses_outside_the_encoded_sample(oracle):
    uses = planted([0.5, 0.5], purity=0.5)
    uses["word"] = uses["sense"]
    assert dwsi_ppl.evaluate(dwsi_ppl.fit(uses, encoder=True, encode=150))["macro_f1"] > 0.97


def test_a_run_keeps_the_plain_pooling_that_it_was_fitted_with(tmp_path):
    uses = planted([0.5, 0.5], purity=0.5)
    words = sorted(set(" ".join(uses["left"] + " " + uses["right"]).split()))
    vectors = np.random.default_rng(0).normal(size=(len(words), 24))
    folder = write_encoder(tmp_path / "encoder", dict(zip(words, vectors, strict=True)))
    dwsi_ppl.fit(uses, encoder=folder, out=(run := tmp_path / "run"))
    about = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(about | {"plain_pooling": True}))
    fit = dwsi_ppl.load(run)
    write(folder / "1_Pooling" / "config.json", {"pooling_mode": "cls"})
    pd.testing.assert_frame_equal(fit.predict(uses), fit.assignments, atol=1e-4)
    write_encoder(folder, dict(zip(words, -vectors, strict=True)))
    with pytest.raises(dwsi_ppl.InputError, match="has changed"):
        fit.predict(uses)


def test_a_dictionary_names_the_senses_that_it_has(tmp_path):
    uses = planted([0.6, 0.4], target="CNN")
    uses["left"] = (
        uses["left"].str.replace("cnns0w0", "convolutional").str.replace("cnns0w1", "neural")
    )
    (tmp_path / "d.json").write_text(
        json.dumps({"CNN": ["convolutional neural network", "condensed nearest neighbour"]})
    )
    names = dwsi_ppl.fit(uses, dictionary=tmp_path / "d.json").senses["name"]
    assert names.fillna("").tolist() == ["convolutional neural network", ""]


def test_granularity_gives_coarser_or_finer_senses():
    uses = planted([0.5, 0.5], 1000, purity=0.9)
    topic = np.random.default_rng(0).choice(list("xy"), len(uses))
    uses["right"] = [
        " ".join(w + t * (n < 2) for n, w in enumerate(row.split()))
        for row, t in zip(uses["right"], topic, strict=True)
    ]
    assert [len(dwsi_ppl.fit(uses, granularity=g).senses) for g in (0.1, 1, 10)] == [1, 2, 4]
