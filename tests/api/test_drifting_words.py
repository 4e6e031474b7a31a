"""SCAN and DETM let a sense's words change, and DETM can use words that it never saw."""

import numpy as np
import pandas as pd
import pytest

import dwsi_ppl
from dwsi_ppl.features.vectors import write_vectors
from tests.planted import gold_of_senses, planted


@pytest.mark.parametrize("model", ["scan", "detm"])
def test_drift_within_a_sense_is_recovered(model):
    uses, rng = planted([0.5, 0.5], 1000), np.random.default_rng(1)
    late = rng.random(len(uses)) < np.interp(uses["year"], [2000, 2009], [0.1, 0.9])
    moving = uses["sense"] == "gold0"
    uses.loc[moving, "left"] += np.where(late, " motor", " horse")[moving]
    fit = dwsi_ppl.fit(uses, model=model, senses=2, period=1)
    sense = {gold: sense for sense, gold in gold_of_senses(fit, uses).items()}["gold0"]
    words = (
        fit.words("word", top=1000, by_period=True)
        .set_index(["sense", "word", "year"])
        .sort_index()
    )
    odds = (words.loc[sense, "motor"] / words.loc[sense, "horse"])["probability"]
    assert odds[2002] < 0.6 and odds[2007] > 1.7  # truly 0.38 and 2.6


@pytest.mark.slow
def test_vectors_place_words_that_the_corpus_never_had(tmp_path):
    uses, rng = planted([0.5, 0.5], 600), np.random.default_rng(0)
    stems = {"words0": [2, 0], "words1": [0, 2], "any": [0, 0]}
    vectors = {
        f"{stem}w{rank}": np.append(centre, rng.normal(size=4))
        for stem, centre in stems.items()
        for rank in range(50)  # the corpus has only the first 40
    }
    write_vectors(tmp_path / "vectors.txt", vectors)
    fit = dwsi_ppl.fit(uses, model="detm", senses=2, vectors=tmp_path / "vectors.txt")
    texts = [f"words{sense}w41 words{sense}w42 words{sense}w43" for sense in (0, 1)]
    new = pd.DataFrame({"target": "word", "year": 2005, "left": texts, "right": ""})
    predicted = fit.predict(new)
    assert predicted["sense"].map(gold_of_senses(fit, uses)).tolist() == ["gold0", "gold1"]
    assert fit.predict(new[:1])["probability"].item() == pytest.approx(
        predicted["probability"][0], abs=1e-5
    )

    (tmp_path / "vectors.txt").unlink()
    with pytest.warns(dwsi_ppl.DwsiWarning, match="is gone"):
        assert fit.predict(new)["status"].tolist() == ["no_known_word"] * 2
