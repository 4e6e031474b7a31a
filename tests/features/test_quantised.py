"""The float32 network is the truth here. test_transformer.py holds that to published code."""

import numpy as np
import pytest

from dwsi_ppl.arrays import unit
from dwsi_ppl.features.languages import ENGLISH_LM
from dwsi_ppl.features.pretrained import checkpoint, transformer
from dwsi_ppl.features.pretrained.checkpoint import Affine
from dwsi_ppl.features.pretrained.hub import DownloadError
from dwsi_ppl.features.pretrained.language_model import LanguageModel, load_network
from dwsi_ppl.features.pretrained.quantised import QuantisedTransformer
from tests.features.checkpoints import WORDS, write_transformer

FAMILIES = ["bert", "distilbert", "xlm-roberta", "mpnet"]


def texts(count=60):
    rng = np.random.default_rng(0)
    return [rng.integers(len(WORDS), size=rng.integers(3, 30)).tolist() for _ in range(count)]


def cosines(one, other):
    return (unit(np.vstack(one)) * unit(np.vstack(other))).sum(1)


def weights_file(folder, family, **settings):
    return write_transformer(folder, family, **settings) / "model.safetensors"


@pytest.mark.parametrize(
    ("family", "activation"),
    [*((family, "gelu") for family in FAMILIES), ("bert", "relu"), ("bert", "gelu_new")],
)
def test_states_are_near_those_of_float32(tmp_path, family, activation):
    path = weights_file(tmp_path, family, hidden_act=activation)
    probes = [[slice(1, 2)]] * len(texts())
    exact, rounded = (
        load_network(path, precision).states(texts(), [0, 1, 2], probes)
        for precision in ("float32", "int8")
    )
    assert cosines(exact, rounded).min() > 0.995
    assert not np.array_equal(exact[0], rounded[0])


def test_the_large_features_of_a_real_model_do_not_spoil_the_others():
    """Without the rotation, this cosine is 0.997."""
    try:
        models = [LanguageModel(ENGLISH_LM, precision) for precision in ("float32", "int8")]
    except DownloadError:
        pytest.skip(f"{ENGLISH_LM} cannot be downloaded")
    (words,) = models[0].tokens(["The fleet sailed down the river, and left the bank behind it."])
    text = [models[0].first, *words, models[0].last]
    exact, rounded = (model.network.states([text], [5])[0][1:-2] for model in models)
    assert cosines(exact, rounded).mean() > 0.999


@pytest.mark.parametrize("family", ["bert", "distilbert", "xlm-roberta"])
def test_guesses_are_near_those_of_float32(tmp_path, family):
    networks = [load_network(weights_file(tmp_path, family), p) for p in ("float32", "int8")]
    states = np.vstack(networks[0].states(texts(10)))
    allowed = np.arange(networks[0].vocabulary) % 3 > 0
    (ids, exact), (rounded_ids, rounded) = (n.guesses(states, allowed, 4) for n in networks)
    assert allowed[rounded_ids].all()
    assert (ids[:, 0] == rounded_ids[:, 0]).mean() > 0.9
    assert np.abs(rounded - exact).max() < 0.05


@pytest.mark.parametrize("family", FAMILIES)
def test_a_text_is_read_alike_alone_and_in_a_batch(tmp_path, family):
    network = load_network(weights_file(tmp_path, family), "int8")
    for text, in_a_batch in zip(texts(), network.states(texts()), strict=True):
        np.testing.assert_array_equal(network.states([text])[0], in_a_batch)


def test_a_layer_whose_inputs_are_all_zero_gives_its_bias(tmp_path):
    architecture, weights = checkpoint.read(weights_file(tmp_path, "bert", hidden_act="relu"))
    first = weights.layers[0]
    dead = first._replace(widen=Affine(0 * first.widen.weight, 0 * first.widen.bias))
    exact, rounded = (
        kind(architecture, weights._replace(layers=[dead])).states(texts(5))
        for kind in (transformer.Transformer, QuantisedTransformer)
    )
    assert cosines(exact, rounded).min() > 0.995


@pytest.mark.parametrize(
    ("family", "has_accelerator", "precision"),
    [("bert", False, "int8"), ("modernbert", False, "float32"), ("bert", True, "bfloat16")],
)
def test_the_default_precision_suits_the_device(
    tmp_path, monkeypatch, family, has_accelerator, precision
):
    monkeypatch.setattr(transformer, "on_accelerator", lambda: has_accelerator)
    assert LanguageModel(write_transformer(tmp_path, family)).precision == precision
