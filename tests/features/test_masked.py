"""Pinned values come from transformers 5.27, on the same files."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

from dwsi_ppl.errors import InputError
from dwsi_ppl.features import views
from dwsi_ppl.features.masked import MaskedModel
from dwsi_ppl.features.pretrained.language_model import LanguageModel
from dwsi_ppl.features.substitutes import Slots
from tests.features.checkpoints import write_transformer

ROBERTA = [1.7429, 1.3635, 0.7142], [0.13746, 0.02982, 0.04697, 0.21004]
# For "a b [MASK] d": the slot's first three numbers, and the probabilities of a, b, c and d.
REFERENCE = {
    "bert": ([0.9353, 1.8649, 1.8622], [0.00014, 0.00042, 0.00392, 0.00131]),
    "distilbert": ([2.9658, 0.9398, 0.8302], [0.00381, 0.03881, 0.0004, 0.05435]),
    "roberta": ROBERTA,
    "xlm-roberta": ROBERTA,
    "modernbert": ([0.35224, -0.27766, 0.44254], [0.42979, 0.02357, 0.00324, 0.0247]),
    "mpnet": ([1.4007, 0.9551, 1.5645], [0.37133, 0.09704, 0.08409, 0.01756]),
}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DWSI_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize("family", REFERENCE)
def test_each_family_gives_the_reference_slot_whatever_shares_its_batch(tmp_path, family):
    slots = MaskedModel(LanguageModel(write_transformer(tmp_path, family), "float32")).slots(
        ["c " * 50, "a b", ""], ["e " * 50, "d", ""]
    )
    state, probabilities = map(np.array, REFERENCE[family])
    assert slots.vectors[1, :3] / slots.vectors[1, 0] == pytest.approx(state / state[0], abs=2e-4)
    assert slots.profiles_over(list("abcd"))[1] ** 2 * slots.probabilities[
        1
    ].sum() == pytest.approx(probabilities, abs=1e-5)
    assert set(slots.commonest(99)) == {"query", *"abcdefghi"}  # no marks or special tokens


def test_a_slot_is_worked_out_once(tmp_path, monkeypatch):
    folder, done = write_transformer(tmp_path / "lm", "bert"), []
    first = MaskedModel(folder).slots(["a", "b", "a"], ["c", "c", "c"], done.append)
    monkeypatch.delattr(MaskedModel, "_run")
    again = MaskedModel(folder).slots(["b", "a"], ["c", "c"])
    assert sum(done) == 3
    np.testing.assert_array_equal(again.vectors, first.vectors[[1, 2]])


def test_a_model_without_a_head_is_refused(tmp_path):
    path = write_transformer(tmp_path, "bert") / "model.safetensors"
    save_file({n: tensor for n, tensor in load_file(path).items() if n.startswith("bert.")}, path)
    with pytest.raises(InputError, match="cannot guess a masked word"):
        MaskedModel(tmp_path)


def test_products_of_profiles_are_bhattacharyya_coefficients_without_the_word_itself():
    guesses, probabilities = np.array([[0, 1, 2], [3, 2, 1]]), np.array([[6, 3, 1], [2, 1, 1]]) / 10
    slots = Slots(np.eye(2), guesses, probabilities, ["bank", "shore", "edge", "shore"])
    profiles = slots.without(["bank"]).stored(np.arange(2)).profiles().toarray()
    assert profiles[0] @ profiles[1] == pytest.approx(1)  # both are 3 shore to 1 edge


@given(st.lists(st.integers(1, 30), min_size=1, max_size=6), st.integers(1, 60))
def test_a_sample_takes_from_each_year_in_turn_in_any_order(sizes, most):
    years = np.repeat(np.arange(len(sizes)), sizes)
    uses = pl.DataFrame({"year": years, "left": map(str, range(len(years)))})
    uses = uses.with_columns(word=pl.lit("x"), right=pl.lit(""))
    rows = views.sample(uses, uses["year"], most)
    taken = np.bincount(years[rows], minlength=len(sizes))
    assert len(set(rows)) == min(most, len(years))
    assert (taken >= np.minimum(sizes, taken.max() - 1)).all()
    assert set(len(years) - 1 - views.sample(uses.reverse(), uses["year"].reverse(), most)) == set(
        rows
    )


@pytest.mark.parametrize("precision", ["bfloat16", "int8"])
def test_a_lower_precision_gives_nearly_the_same_slots_and_keeps_its_own_cache(tmp_path, precision):
    folder, sides = write_transformer(tmp_path, "distilbert"), (["a b", "c e"], ["d", "a a"])
    full, rounded = (
        MaskedModel(LanguageModel(folder, each)).slots(*sides) for each in ("float32", precision)
    )
    assert 0 < np.abs(rounded.vectors - full.vectors).max() < 0.03
