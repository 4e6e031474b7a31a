import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import huggingface_hub
import numpy as np
import onnx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dwsi_ppl.errors import InputError
from dwsi_ppl.features.encoder import DEFAULT_ENCODER, Encoder
from tests.acronyms.toys import write_encoder
from tests.features.checkpoints import WIDTH, write_transformer

WORDS = dict(zip("abcdef", np.random.default_rng(0).normal(size=(6, 4)), strict=True))
TEXTS = ["a b", "c", "d e f", "a b", "f f a"]


def expected(texts):
    sums = np.array([sum(WORDS[word] for word in text.split()) for text in texts])
    return pytest.approx(sums / np.linalg.norm(sums, axis=1, keepdims=True), abs=1e-5)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DWSI_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "vectors"


@pytest.fixture
def folder(tmp_path):
    return write_encoder(tmp_path / "model", WORDS)


def encode_counting(folder, texts):
    """The vectors, and how many texts the cache held."""
    steps = []
    return Encoder(folder).encode(texts, steps.append), steps[0]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(st.sampled_from("abcdef"), min_size=1).map(" ".join), min_size=1))
def test_a_vector_is_the_unit_mean_of_its_tokens(folder, texts):
    steps = []
    vectors = Encoder(folder).encode(texts, steps.append)
    assert vectors == expected(texts)
    assert (vectors.dtype, sum(steps)) == (np.float32, len(texts))


def test_odd_texts_and_a_network_with_token_types(tmp_path):
    encoder = Encoder(write_encoder(tmp_path, WORDS, type_ids=True))
    assert encoder.encode([]).shape == (0, 4)
    assert not encoder.encode([""]).any()
    assert encoder.encode(["a \ud800", "a " * 256 + "b " * 999]) == expected(["a", "a"])


def test_the_cache_is_private_exact_and_follows_the_models_content(folder, cache):
    (fresh, none), (again, held) = (encode_counting(folder, TEXTS) for _ in range(2))
    assert (none, held) == (0, len(TEXTS))
    assert np.array_equal(fresh, again)
    assert cache.stat().st_mode & 0o777 == 0o700
    write_encoder(folder, {word: -vector for word, vector in WORDS.items()})
    assert -Encoder(folder).encode(TEXTS) == expected(TEXTS)


@pytest.mark.parametrize("damage", ["file", "row"])
def test_a_damaged_cache_mends_itself(folder, cache, damage):
    Encoder(folder).encode(TEXTS)
    (path,) = cache.iterdir()
    if damage == "file":
        path.write_bytes(b"rubbish" * 999)
    else:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("UPDATE vectors SET vector = zeroblob(16)")
    assert Encoder(folder).encode(TEXTS) == expected(TEXTS)
    assert encode_counting(folder, TEXTS)[1] == len(TEXTS)


def test_work_goes_on_without_a_cache(folder, cache):
    cache.parent.write_text("a file in the way")
    assert Encoder(folder).encode(TEXTS) == expected(TEXTS)


def test_threads_and_processes_share_a_cache(folder):
    texts = [
        " ".join(np.base_repr(n, 6).translate(str.maketrans("012345", "abcdef")))
        for n in range(400)
    ]
    script = (
        "import dwsi_ppl.features.encoder as e, sys as s; e.Encoder(s.argv[1]).encode(s.argv[2:])"
    )
    other = subprocess.Popen([sys.executable, "-c", script, folder, *texts[100:]])
    parts = [texts[start : start + 100] for start in range(0, 200, 25)]
    with other, ThreadPoolExecutor(4) as pool:
        results = list(pool.map(Encoder(folder).encode, parts))
    assert results == [expected(part) for part in parts]
    assert (other.returncode, encode_counting(folder, texts)[1]) == (0, 400)


def test_errors_say_what_to_do(folder, monkeypatch):
    def no_network(*_, **__):
        raise OSError("connection refused")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", no_network)
    with pytest.raises(InputError, match=r"connection refused.*into a folder"):
        Encoder("someone/model")
    with pytest.raises(InputError, match=r"a folder with tokenizer\.json"):
        Encoder(folder.parent)
    (folder / "model.onnx").write_text("version https://git-lfs")
    with pytest.raises(InputError, match="not a usable text encoder"):
        Encoder(folder)


def test_a_downloaded_model_needs_no_network(folder, monkeypatch):
    def offline(*_, local_files_only=False, **__):
        if not local_files_only:
            raise OSError("connection refused")
        return folder

    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    assert Encoder("someone/model").encode(TEXTS) == expected(TEXTS)


def test_an_export_that_gives_logits_is_passed_over_or_refused(folder):
    network = onnx.load(folder / "model.onnx")
    network.graph.node[-1].output[0] = network.graph.output[0].name = "logits"
    onnx.save(network, folder / "model.onnx")
    with pytest.raises(InputError, match="gives logits"):
        Encoder(folder)
    assert Encoder(write_transformer(folder, "bert")).dimensions == WIDTH


@pytest.mark.parametrize("name", [DEFAULT_ENCODER, "sentence-transformers/all-MiniLM-L6-v2"])
def test_minilm_from_the_hub(cache, name):
    try:
        encoder = Encoder(name)
    except InputError as error:
        if "could not be downloaded" not in str(error):
            raise
        pytest.skip(f"{name} cannot be downloaded")
    # The similarities that the Sentence Transformers quickstart prints for this model.
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    together = encoder.encode([*texts, "She drove to the river.", "A much longer text. " * 9])
    assert together[0] @ together[1:3].T == pytest.approx([0.6660, 0.1046], abs=1e-3)
    next(cache.iterdir()).unlink()
    assert encoder.encode(texts[2:])[0] == pytest.approx(together[2], abs=1e-6)
