"""Pinned values come from transformers 5.27 and Sentence Transformers 6.3, on the same files."""

import json

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.features.encoder import Encoder
from tests.acronyms.toys import write_encoder
from tests.features.checkpoints import write, write_transformer

LONG = "a b c d e f g h i " * 4
MEANS = {
    "bert": [0.20367, 0.39377, 0.36574, -0.14653],
    "distilbert": [0.58862, 0.18667, 0.16011, 0.15635],
    "roberta": [0.34868, 0.28642, 0.14286, 0.46081],
    "xlm-roberta": [0.34868, 0.28642, 0.14286, 0.46081],
    "modernbert": [-0.27141, -0.07361, 0.19828, -0.52503],
    "mpnet": [0.23233, 0.17309, 0.25807, 0.04893],
}
AXES = dict(zip(["a", "b", "query"], np.diag([1.0, 2.0, 4.0]), strict=True))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DWSI_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize("family", MEANS)
def test_each_family_gives_the_reference_vector_whatever_shares_its_batch(tmp_path, family):
    vectors = Encoder(write_transformer(tmp_path, family)).encode([LONG[4:], LONG, "b", LONG * 9])
    assert vectors[1, :4] == pytest.approx(MEANS[family], abs=2e-5)
    assert np.isfinite(vectors).all()


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_precision_files_are_read(tmp_path, dtype):
    vector = Encoder(write_transformer(tmp_path, "bert", dtype)).encode([LONG])[0]
    assert vector[:4] == pytest.approx(MEANS["bert"], abs=0.01)


def test_the_names_of_old_and_of_bare_models_are_read(tmp_path):
    path = write_transformer(tmp_path, "bert") / "model.safetensors"
    renamed = {
        name[5:].replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): tensor
        for name, tensor in load_file(path).items()
        if name.startswith("bert.")
    }
    save_file(renamed, path)
    assert Encoder(tmp_path).encode([LONG])[0, :4] == pytest.approx(MEANS["bert"], abs=2e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "gpt2"}, r"config\.json: model_type is gpt2, not one of bert"),
        ({"position_embedding_type": "relative_key"}, "relative_key"),
        ({"num_hidden_layers": 3}, r"not a usable text encoder.*layer\.2"),
    ],
)
def test_a_network_that_would_run_wrongly_is_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        Encoder(write_transformer(tmp_path, "bert", **settings))


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json"])
def test_a_cut_file_is_an_input_error(tmp_path, name):
    path = write_transformer(tmp_path, "bert") / name
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match=r"not valid JSON|not a usable"):
        Encoder(tmp_path)


def direction(folder, text="b a a", **options):
    vector = Encoder(folder, **options).encode([text])[0]
    return (vector / vector.max()).tolist()


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, [0, 1, 0]),
        ({"pooling_mode": "cls"}, [0, 1, 0]),
        ({"pooling_mode_max_tokens": True}, [0.5, 1, 0]),
        ({"pooling_mode_lasttoken": True}, [1, 0, 0]),
        ({"pooling_mode_weightedmean_tokens": True}, [1, 0.4, 0]),
        ({"pooling_mode": ["cls", "mean"]}, [0, 1, 0, 1 / 3, 1 / 3, 0]),
    ],
)
def test_the_models_own_pooling_is_used(tmp_path, pooling, expected):
    before = Encoder(write_encoder(tmp_path, AXES)).fingerprint
    write(tmp_path / "1_Pooling" / "config.json", pooling)
    assert direction(tmp_path) == pytest.approx(expected)
    assert direction(tmp_path, plain=True) == pytest.approx([1, 1, 0])
    assert Encoder(tmp_path, plain=True).fingerprint == before != Encoder(tmp_path).fingerprint


def test_the_models_own_prefix_is_used(tmp_path):
    assert direction(write_encoder(tmp_path / "e5-small-v2", AXES)) == [0.5, 0.5, 1]
    prompts = {"prompts": {"one": "b ", "other": "query "}, "default_prompt_name": "one"}
    write(write_encoder(tmp_path, AXES) / "config_sentence_transformers.json", prompts)
    assert direction(tmp_path) == [0.5, 1, 0]


def test_a_prefix_that_is_not_pooled_changes_only_the_other_tokens(tmp_path):
    prompts = {"prompts": {"one": "query : "}, "default_prompt_name": "one"}
    write(write_transformer(tmp_path, "bert") / "config_sentence_transformers.json", prompts)
    write(tmp_path / "1_Pooling" / "config.json", {"pooling_mode": "mean", "include_prompt": False})
    pinned = [0.19520, 0.38995, 0.36934, -0.14555]
    assert Encoder(tmp_path).encode(["a b"])[0, :4] == pytest.approx(pinned, abs=2e-5)


def test_what_is_not_honoured_is_named(tmp_path):
    modules = [{"type": f"sentence_transformers.models.{name}"} for name in ("Pooling", "Dense")]
    (write_encoder(tmp_path, AXES) / "modules.json").write_text(json.dumps(modules))
    with pytest.warns(DwsiWarning, match="before its Dense module"):
        Encoder(tmp_path)
    write(tmp_path / "modules.json", [])
    write(tmp_path / "1_Pooling" / "config.json", {"pooling_mode": "median"})
    with pytest.raises(InputError, match="the pooling median"):
        Encoder(tmp_path)
