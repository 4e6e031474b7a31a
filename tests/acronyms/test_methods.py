import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from dwsi_ppl.acronyms import classifiers, cross_validate, load, score, train, training
from dwsi_ppl.acronyms.examples import Example
from dwsi_ppl.acronyms.features import lexical_features, summed_vectors
from dwsi_ppl.errors import InputError
from dwsi_ppl.features.vectors import write_vectors
from tests.acronyms import toys
from tests.acronyms.toys import DICTIONARY, record, records, write_json
from tests.features.checkpoints import write

LEARNERS = ["encoder", "nb", "svm", "knn", "cosine"]
SAVED = Path(__file__).parents[1] / "released/acronyms1"  # never rewrite these


@pytest.mark.parametrize("method", LEARNERS)
def test_each_method_learns_and_survives_saving(toy, tmp_path, method):
    model = train(toy.train, DICTIONARY, method=method, encoder=toy.encoder)
    assert score(toy.dev, model.predict(toy.dev))["accuracy"] == 1
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(load(tmp_path / "model").predict(toy.dev), model.predict(toy.dev))
    with np.load(tmp_path / "model", allow_pickle=False) as archive:
        assert {archive[name].dtype.kind for name in archive} <= set("iuf")


@pytest.mark.parametrize("method", ["encoder", "svm", "knn"])
def test_models_of_format_1_still_open(toy, method):
    moved = {"encoder": toy.encoder} if method == "encoder" else {"vectors": toy.vectors}
    assert score(toy.dev, load(SAVED / f"{method}.npz", **moved).predict(toy.dev))["f1"] == 1


def test_a_new_process_predicts_the_same_without_jax(pooled_model, toy, tmp_path):
    pooled_model.save(tmp_path / "model")
    script = (
        "import sys; from dwsi_ppl.acronyms import load;"
        "print(load(sys.argv[1]).predict(sys.argv[2]).to_json()); assert 'jax' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model", toy.dev])
    assert json.loads(printed) == json.loads(pooled_model.predict(toy.dev).to_json())


def test_frequent_breaks_ties_by_the_dictionarys_order(toy, tmp_path):
    seen = [record(n, "CNN", DICTIONARY["CNN"][k], "a") for n, k in enumerate([2, 2, 1, 1, 0])]
    model = train(write_json(tmp_path / "t.json", seen), DICTIONARY, method="frequent")
    assert set(model.predict(toy.dev).prediction) == {"Cable News Network", "Gaussian process"}


def test_the_threshold_decides_between_classifier_and_cosine(toy, tmp_path):
    swapped = dict(zip(DICTIONARY["GP"], DICTIONARY["GP"][::-1], strict=True))
    lies = [
        r | {"expansion": swapped[r["expansion"]]} for r in records(10, without=DICTIONARY["CNN"])
    ]
    path = write_json(tmp_path / "lies.json", lies)
    models = [train(path, DICTIONARY, threshold=n, vectors=toy.vectors) for n in (19, 20)]
    assert [score(path, model.predict(path))["accuracy"] for model in models] == [1, 0]


@pytest.mark.parametrize("unseen", [["Cable News Network"], DICTIONARY["GP"]])
def test_the_encoder_needs_no_example_of_an_expansion(toy, tmp_path, unseen):
    path = write_json(tmp_path / "t.json", records(8, without=unseen))
    assert score(toy.dev, train(path, DICTIONARY, encoder=toy.encoder).predict(toy.dev))["f1"] == 1


def test_the_encoder_is_calibrated_under_noisy_and_repeated_labels(toy, tmp_path):
    rng, noisy = np.random.default_rng(0), records(150, without=DICTIONARY["CNN"])
    for one in noisy:  # right three times in four
        one["expansion"] = rng.choice(DICTIONARY["GP"]) if rng.random() < 0.5 else one["expansion"]
    twice = noisy + [one | {"id": f"copy {one['id']}"} for one in noisy]
    model = train(write_json(tmp_path / "t.json", twice), DICTIONARY, encoder=toy.encoder)
    predictions = model.predict(toy.dev).query("acronym == 'GP'")
    assert predictions.probability.mean() == pytest.approx(0.75, abs=0.07)


@pytest.mark.parametrize("method", ["encoder", "svm", "knn"])
def test_cross_validation_cannot_learn_random_labels(toy, tmp_path, method):
    """Oversampling before the split, or splitting copies of a text, would score near 1."""
    labels = {f"meaning {n}": n for n in range(12)}
    texts = [(label, f"x{n}y{k} z{n}y{k}") for label, n in labels.items() for k in range(3)] * 2
    path = write_json(tmp_path / "t.json", [record(n, "A", *t) for n, t in enumerate(texts)])
    held_out = cross_validate(path, {"A": list(labels)}, method=method, encoder=toy.encoder)
    assert held_out.id.tolist() == list(range(len(texts)))
    assert score(path, held_out)["accuracy"] < 0.2


@pytest.mark.parametrize("method", LEARNERS)
def test_one_example_with_no_context_is_enough(toy, tmp_path, method):
    path = write_json(tmp_path / "t.json", [record(1, "GP", "general practitioner", "")])
    options = {"threshold": 0} if method in training.CLASSIFIERS else {}
    model = train(path, DICTIONARY, method=method, encoder=toy.encoder, **options)
    # `cosine` gives a tie to the first listed, and `encoder` to the rarer.
    assert model.predict(path).prediction[0] == DICTIONARY["GP"][method in training.CLASSIFIERS]
    without_examples = model.predict(toy.dev).query("acronym == 'CNN'")
    assert without_examples.prediction.tolist() == DICTIONARY["CNN"] * 4


def test_without_an_encoder_words_alone_serve(toy, tmp_path):
    path = write_json(tmp_path / "t.json", records(8, without=DICTIONARY["GP"]))
    model = train(path, DICTIONARY, encoder=False)
    assert model.embedding is None
    asked = [
        *records(2, 1, DICTIONARY["GP"]),
        record(0, "GP", "general practitioner", "practitioners"),
    ]
    assert (model.method, score(write_json(path, asked), model.predict(path))["f1"]) == ("svm", 1)
    with pytest.raises(InputError, match="not both"):
        train(path, DICTIONARY, method="encoder", encoder=False)


def test_moved_vectors_are_accepted_and_changed_ones_are_not(toy, tmp_path):
    path = Path(shutil.copy(toy.vectors, tmp_path))
    train(toy.train, DICTIONARY, method="cosine", vectors=path).save(tmp_path / "model")
    write_vectors(path, {word: -vector for word, vector in toys.word_vectors().items()})
    with pytest.raises(InputError, match="trained with other vectors"):
        load(tmp_path / "model").predict(toy.dev)
    assert score(toy.dev, load(tmp_path / "model", vectors=toy.vectors).predict(toy.dev))["f1"] == 1


def test_a_model_keeps_the_plain_pooling_that_it_was_trained_with(toy, tmp_path):
    folder = toys.write_encoder(tmp_path / "encoder", toys.word_vectors())
    train(toy.train, DICTIONARY, method="encoder", encoder=folder).save(tmp_path / "model")
    before = load(tmp_path / "model").predict(toy.dev)
    write(folder / "1_Pooling" / "config.json", {"pooling_mode": "cls"})
    assert load(tmp_path / "model").predict(toy.dev).equals(before)


def test_the_papers_features():
    (features,) = lexical_features(
        [Example(1, "B2Bs", "The running , of", "B2B-s", "are networks")]
    )
    assert set(features) == {
        *("stem run", "direction left run", "position left 1 run", "tag left 1 VBG"),
        *("stem network", "direction right network", "position right 1 network", "tag right 1 NNS"),
        *("formation capitals 2", "formation small 1", "formation digits 1", "formation special 1"),
    }


def test_summed_vectors_skip_stop_words_and_missing_words():
    table = {"river": [4.0, 1.0], "bank": [1.0, 5.0], "rare": [0.0, 0.0]}
    summed = summed_vectors(["The rare River bank"], lambda w: np.array([table[x] for x in w]), 1)
    assert summed.tolist() == [pytest.approx([0.6, 0.8])]


@given(st.lists(st.integers(0, 3), min_size=1, max_size=60).map(np.array))
def test_oversampling_keeps_every_example_and_fills_to_ten(labels):
    rows = classifiers.oversampled(labels)
    assert set(rows) == set(range(len(labels)))
    assert np.bincount(labels[rows]).tolist() == [n and max(n, 10) for n in np.bincount(labels)]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("method", "peer"), [("nb", MultinomialNB(alpha=0.1)), ("svm", LinearSVC())]
)
def test_saved_arrays_predict_as_scikit_learn_does(method, peer, classes):
    rng = np.random.default_rng(0)
    lexical = [[f"stem {n}" for n in rng.choice(30, 4, replace=False)] for _ in range(90)]
    features = classifiers.Features(lexical, rng.normal(size=(90, 3)))
    labels, matrix = rng.integers(classes, size=90), features.matrix(features.names())
    ours = classifiers.fit_classifier(method, features, labels).probabilities(features).argmax(1)
    assert ours.tolist() == peer.fit(matrix, labels).predict(matrix).tolist()
