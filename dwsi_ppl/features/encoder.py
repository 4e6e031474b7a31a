"""From texts to vectors, with a pretrained transformer in ONNX form."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import joblib
import numpy as np

from dwsi_ppl.errors import InputError, import_extra
from dwsi_ppl.features.encoder_cache import VectorCache

__all__ = ["DEFAULT_ENCODER", "Encoder"]

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"

_TOKENISER = "tokenizer.json"
_NETWORKS = ("onnx/model.onnx", "model.onnx")
_RECIPE = b"mean of tokens, unit length"  # in every fingerprint: change it with the pooling
_MOST_TOKENS = 256
_BATCH_TOKENS = 256  # larger batches outgrow the processor's cache, and are slower
_CHUNK = 2048  # texts encoded between two writes to the cache


class Encoder:
    """A sentence encoder from the Hugging Face hub or a folder. Threads may share one.

    `fingerprint` is a digest of the model's files, and `dimensions` the length of its vectors.
    """

    def __init__(self, name_or_folder: str | Path = DEFAULT_ENCODER) -> None:
        runtime, tokenizers = _library("onnxruntime"), _library("tokenizers")
        self.name = str(name_or_folder)
        tokeniser, network = _find(self.name)
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # a batch per core is faster, and no thread spins
        options.log_severity_level = 4
        try:
            self._tokeniser = _load_tokeniser(tokenizers, tokeniser)
            self._session = runtime.InferenceSession(network, options, ["CPUExecutionProvider"])
            self.dimensions = self._run([self._tokeniser.encode("a test").ids]).shape[1]
        except Exception as error:  # both libraries raise bare Exceptions
            raise InputError(f"{self.name}: not a usable text encoder ({error})") from error
        self.fingerprint = _fingerprint([tokeniser, *sorted(network.parent.glob("model.onnx*"))])
        self._cache = VectorCache(self.fingerprint)

    def encode(
        self, texts: Sequence[str], progress: Callable[[int], None] | None = None
    ) -> np.ndarray:
        """Unit vectors [texts, dimensions]. `progress` is told how many more texts are done."""
        rows = defaultdict(list)
        for row, text in enumerate(texts):
            rows[text.encode(errors="replace").decode()].append(row)
        vectors = np.empty((len(texts), self.dimensions), np.float32)
        for done in self._vectors(list(rows)):
            for text, vector in done.items():
                vectors[rows[text]] = vector
            if progress:
                progress(sum(len(rows[text]) for text in done))
        return vectors

    def _vectors(self, texts: list[str]) -> Iterator[dict[str, np.ndarray]]:
        cached = self._cache.read(texts)
        yield cached
        new = sorted((text for text in texts if text not in cached), key=len)
        for start in range(0, len(new), _CHUNK):
            yield from self._fresh_vectors(new[start : start + _CHUNK])

    def _fresh_vectors(self, texts: list[str]) -> Iterator[dict[str, np.ndarray]]:
        ids = dict(zip(texts, (e.ids for e in self._tokeniser.encode_batch(texts)), strict=True))

        def encoded(batch: list[str]) -> dict[str, np.ndarray]:
            return dict(zip(batch, self._run([ids[text] for text in batch]), strict=True))

        done: dict[str, np.ndarray] = {}
        pool = ThreadPoolExecutor(joblib.cpu_count())
        try:
            for vectors in pool.map(encoded, _batches(ids)):
                done |= vectors
                yield vectors
        finally:  # an interrupted run keeps what it has
            pool.shutdown(cancel_futures=True)
            self._cache.write(done)

    def _run(self, batch: list[list[int]]) -> np.ndarray:
        ids = np.array(batch, np.int64)
        if not ids.size:
            return np.zeros((len(batch), self.dimensions), np.float32)
        offered = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape)[1],
        }
        inputs = {
            port.name: offered[port.name].astype(np.int32 if "int32" in port.type else np.int64)
            for port in self._session.get_inputs()
        }
        states = self._session.run(None, inputs)[0].astype(np.float32)
        pooled = states.mean(1) if states.ndim == 3 else states
        return pooled / np.linalg.norm(pooled, axis=1, keepdims=True).clip(1e-12)


def _batches(ids: dict[str, list[int]]) -> Iterator[list[str]]:
    """Texts of equal length. With no padding, a vector does not depend on its neighbours."""
    by_length = defaultdict(list)
    for text, tokens in ids.items():
        by_length[len(tokens)].append(text)
    for length, texts in by_length.items():
        size = max(1, _BATCH_TOKENS // max(1, length))
        yield from (texts[start : start + size] for start in range(0, len(texts), size))


def _library(module: str) -> ModuleType:
    return import_extra(module, "encoder", "The text encoder")


def _load_tokeniser(tokenizers: ModuleType, path: Path) -> Any:
    """Settings go in through the file's JSON, which tokenizers 0.x and 1.x read alike."""
    settings = json.loads(path.read_bytes())
    most = min((settings.get("truncation") or {}).get("max_length", _MOST_TOKENS), _MOST_TOKENS)
    truncation = {"direction": "Right", "max_length": most, "strategy": "LongestFirst", "stride": 0}
    settings |= {"padding": None, "truncation": truncation}
    tokeniser = tokenizers.Tokenizer.from_str(json.dumps(settings))
    return tokeniser.compile() if hasattr(tokeniser, "compile") else tokeniser


def _fingerprint(paths: list[Path]) -> str:
    digest = hashlib.sha256(_RECIPE)
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]


def _find(name: str) -> tuple[Path, Path]:
    """The tokeniser and the network: in a folder, else already downloaded, else from the hub."""
    if (folder := Path(name).expanduser()).exists():
        return _model_files(folder, name)
    hub = _library("huggingface_hub")
    wanted = [_TOKENISER, *(network + end for network in _NETWORKS for end in ("", "?data"))]
    with suppress(OSError, ValueError):
        kept = hub.snapshot_download(name, allow_patterns=wanted, local_files_only=True)
        return _model_files(Path(kept), name)
    try:
        fetched = hub.snapshot_download(name, allow_patterns=wanted)
    except Exception as error:  # the hub's errors share no other base
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{name}: no such folder, and it could not be downloaded from the Hugging Face hub "
            f"({cause}). Check the name and the network, or copy the model's {_TOKENISER} and "
            f"{_NETWORKS[0]} into a folder and name that folder as the encoder."
        ) from error
    return _model_files(Path(fetched), name)


def _model_files(folder: Path, name: str) -> tuple[Path, Path]:
    for network in _NETWORKS:
        if (folder / network).is_file() and (folder / _TOKENISER).is_file():
            return folder / _TOKENISER, folder / network
    raise InputError(
        f"{name}: an encoder is a folder with {_TOKENISER} and {' or '.join(_NETWORKS)}. "
        f"To convert a model, run: optimum-cli export onnx --model NAME FOLDER"
    )
