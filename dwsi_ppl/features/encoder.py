"""From texts to vectors, with a pretrained transformer."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from dwsi_ppl.errors import InputError
from dwsi_ppl.features.encoder_cache import VectorCache
from dwsi_ppl.features.pretrained import checkpoint, hub, pooling, tokenisers
from dwsi_ppl.features.pretrained.exported import OnnxNetwork
from dwsi_ppl.features.pretrained.language_model import load_network
from dwsi_ppl.features.pretrained.network import Network
from dwsi_ppl.features.pretrained.pooling import Pooling

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"

_MOST_TOKENS = 256
_CHUNK = 2048  # texts encoded between two writes to the cache


class Encoder:
    """A sentence encoder from the Hugging Face hub or a folder. Threads may share one.

    `fingerprint` is a digest of the model's files and pooling, and `dimensions` the length of its
    vectors. A `plain` one takes the mean of the bare text's tokens, whatever the model asks for.
    """

    def __init__(self, name_or_folder: str | Path = DEFAULT_ENCODER, plain: bool = False) -> None:
        self.name = str(name_or_folder)
        folder, path = hub.find(self.name, hub.ONNX + hub.SAFETENSORS, checkpoint.checked_config)
        try:
            self._pooling = Pooling() if plain else pooling.of_model(folder, self.name)
            self._network, weights = _network(self.name, path)
            self._tokeniser = tokenisers.load(folder, min(_MOST_TOKENS, self._network.most_tokens))
            self._prefix_tokens = max(len(self._tokeniser.encode(self._pooling.prefix).ids) - 1, 0)
            self.dimensions = len(self._run([self._tokeniser.encode("a test").ids])[0])
        except InputError:
            raise
        except Exception as error:  # the libraries raise bare Exceptions
            raise InputError(f"{self.name}: not a usable text encoder ({error!r})") from error
        files = hub.digests([*tokenisers.files(folder), *weights])
        self.fingerprint = hub.fingerprint(self._pooling.recipe, files)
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
        encodings = self._tokeniser.encode_batch([self._pooling.prefix + text for text in texts])
        ids = dict(zip(texts, (encoding.ids for encoding in encodings), strict=True))

        def encoded(batch: list[str]) -> dict[str, np.ndarray]:
            return dict(zip(batch, self._run([ids[text] for text in batch]), strict=True))

        done: dict[str, np.ndarray] = {}
        pool = ThreadPoolExecutor(self._network.threads)
        try:
            for vectors in pool.map(encoded, self._batches(ids)):
                done |= vectors
                yield vectors
        finally:  # an interrupted run keeps what it has
            pool.shutdown(cancel_futures=True)
            self._cache.write(done)

    def _batches(self, ids: dict[str, list[int]]) -> Iterator[list[str]]:
        """Group the texts that the network pads to the same length."""
        alike = defaultdict(list)
        for text, tokens in ids.items():
            alike[self._network.shape(len(tokens)), bool(tokens)].append(text)
        for ((size, _), _), texts in alike.items():
            yield from (texts[start : start + size] for start in range(0, len(texts), size))

    def _run(self, batch: list[list[int]]) -> list[np.ndarray]:
        if not batch[0]:
            return [np.zeros(self.dimensions, np.float32)] * len(batch)
        outputs = self._network.states(batch)
        return [self._pooling.vector(states, self._prefix_tokens) for states in outputs]


def _network(name: str, path: Path) -> tuple[OnnxNetwork | Network, list[Path]]:
    """The network, and the files from which it was read."""
    if path.suffix == ".onnx":
        if not (exported := OnnxNetwork(path)).gives_logits:
            return exported, sorted(path.parent.glob("model.onnx*"))
        try:
            _, path = hub.find(name, hub.SAFETENSORS, checkpoint.checked_config)
        except InputError as error:
            raise InputError(f"{path} gives logits, and no vectors. {error}") from error
    return load_network(path, "float32"), [*checkpoint.files(path), path.with_name("config.json")]
