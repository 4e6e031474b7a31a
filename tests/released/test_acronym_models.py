"""The acronym models that release 0.2.0 stored, in format 2, give the answers that they gave."""

import pytest

from dwsi_ppl import acronyms
from tests.released import results
from tests.released.stored import assert_holds, unpack


@pytest.fixture
def expected(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the models name their vectors from here
    return unpack("acronym_models", tmp_path)


def answers(model):
    predictions = results.columns(model.predict("new.json"))
    return {"method": model.method, "dictionary": model.dictionary, "predict": predictions}


def test_each_opens_predicts_and_is_saved_again(expected):
    assert len(expected) == 13
    for name, released in expected.items():
        model = acronyms.load(f"{name}.npz")
        model.save("copy.npz")
        assert_holds(answers(model), released, 1e-4, place=name)
        assert_holds(answers(acronyms.load("copy.npz")), released, 1e-4, place=f"copy of {name}")


def test_their_vectors_may_have_moved(expected, tmp_path):
    moved = {
        "encoder": {"encoder": (tmp_path / "encoder").rename("moved")},
        "svm-vectors": {"vectors": (tmp_path / "words.vec").rename("moved.vec")},
    }
    for name, place in moved.items():
        assert_holds(answers(acronyms.load(f"{name}.npz", **place)), expected[name], 1e-4)
