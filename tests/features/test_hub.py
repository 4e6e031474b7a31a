"""Finding a model's files, with a folder that stands in for the hub."""

import fnmatch
import shutil
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from dwsi_ppl.errors import InputError
from dwsi_ppl.features.encoder import Encoder
from dwsi_ppl.features.masked import MaskedModel
from tests.features.checkpoints import WORDS, write, write_transformer


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """`remote` is served into `cached`, and `calls` counts the uses of the network."""
    monkeypatch.setenv("DWSI_CACHE", str(tmp_path / "cache"))
    remote, cached = write_transformer(tmp_path / "remote", "bert"), tmp_path / "cached"
    cached.mkdir()

    def download(_, allow_patterns, local_files_only=False, dry_run=False):
        names = [str(path.relative_to(remote)) for path in remote.rglob("*.*")]
        wanted = {n for pattern in allow_patterns for n in fnmatch.filter(names, pattern)}
        if dry_run:
            new = [n for n in wanted if not (cached / n).exists()]
            return [SimpleNamespace(file_size=5_000_000, will_download=True) for _ in new]
        state.calls += not local_files_only
        for name in [] if local_files_only else wanted:
            (cached / name).parent.mkdir(exist_ok=True)
            shutil.copy(remote / name, cached / name)
        return cached

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return (state := SimpleNamespace(remote=remote, cached=cached, calls=0))


def test_a_download_is_announced_once_with_its_size_and_then_needs_no_network(hub, capsys):
    MaskedModel("someone/model")
    assert capsys.readouterr().err.count("Downloading someone/model (5 MB)") == 1
    hub.calls = 0
    MaskedModel("someone/model")
    assert not capsys.readouterr().err and not hub.calls


def test_a_cache_that_another_program_filled_is_completed(hub):
    shutil.copytree(hub.remote, hub.cached, dirs_exist_ok=True)
    write(hub.remote / "1_Pooling" / "config.json", {"pooling_mode": "cls"})
    assert Encoder("someone/model").fingerprint == Encoder(hub.remote).fingerprint
    shutil.rmtree(hub.cached / "1_Pooling")  # The cache is cleared and refilled in part.
    assert Encoder("someone/model").fingerprint == Encoder(hub.remote).fingerprint


def test_another_kind_is_refused_before_its_weights_are_fetched(hub):
    write(hub.remote / "config.json", {"model_type": "gpt2"})
    with pytest.raises(InputError, match="model_type is gpt2"):
        MaskedModel("someone/model")
    assert not list(hub.cached.glob("*.safetensors"))


def in_shards(folder, tensors):
    files = {name: f"model-0000{n % 2}-of-00002.safetensors" for n, name in enumerate(tensors)}
    for file in set(files.values()):
        save_file({n: t for n, t in tensors.items() if files[n] == file}, folder / file)
    write(folder / "model.safetensors.index.json", {"weight_map": files})
    (folder / "model.safetensors").unlink()


def with_a_word_list(folder, _):
    (folder / "vocab.txt").write_text("\n".join(WORDS) + "\n")
    (folder / "tokenizer.json").unlink()


def tied_under_the_heads_name(folder, tensors):
    tensors["cls.predictions.decoder.weight"] = tensors.pop(
        "bert.embeddings.word_embeddings.weight"
    )
    save_file(tensors, folder / "model.safetensors")


@pytest.mark.parametrize("rewrite", [in_shards, with_a_word_list, tied_under_the_heads_name])
def test_a_model_in_another_form_gives_the_same_slots(hub, rewrite):
    usual = MaskedModel(hub.remote).slots(["a b"], ["d"])
    rewrite(hub.remote, load_file(hub.remote / "model.safetensors"))
    other = MaskedModel("someone/model").slots(["a b"], ["d"])
    np.testing.assert_allclose(other.vectors, usual.vectors, atol=1e-6)
    assert other.commonest(9) == usual.commonest(9)
