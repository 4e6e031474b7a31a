"""`Network`: a transformer's interface, and the batches in which it reads texts.

transformer.py runs one in JAX, and quantised.py in 8-bit integers on a CPU.

A text may end in probes, as in XLNet's query stream (Yang et al. 2019). A probe has the position of
some word of the text, and attends to all the text but that word. No token attends to a probe.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from dwsi_ppl.features.pretrained.checkpoint import Architecture, Weights

_LENGTH_STEP = 8  # Texts are padded to a multiple of this, so that a batch has texts to fill it.
_HEAD_ROWS = 64
_FARTHEST = 128  # MPNet tells no greater distances apart.


class Batch(NamedTuple):
    """Each is [texts, tokens]."""

    ids: np.ndarray  # An id of -1 is padding.
    places: np.ndarray
    covers: np.ndarray  # A probe stands for so many tokens from its place on. Others have 0.

    @classmethod
    def of(cls, length: int, texts: list[Sequence[int]], probes: list[Sequence[slice]]) -> "Batch":
        places = np.indices((len(texts), length), np.int32)[1]
        ids, covers = np.full_like(places, -1), np.zeros_like(places)
        for row, (text, words) in enumerate(zip(texts, probes, strict=True)):
            ids[row, : len(text)] = text
            for probe, word in enumerate(words, len(text) - len(words)):
                places[row, probe], covers[row, probe] = word.start, word.stop - word.start
        return cls(ids, places, covers)

    def attention_bias(self, distances: Any) -> Any:
        """[texts, heads or 1, queries, keys]. `distances` is MPNet's table, or else None."""
        xp, tokens = self.ids.__array_namespace__(), self.ids.shape[1]  # NumPy or JAX
        ahead = np.arange(tokens) - self.places[..., None]
        is_text = (self.ids >= 0) & (self.covers == 0)
        is_covered = (ahead >= 0) & (ahead < self.covers[..., None])
        bias = xp.where(is_text[:, None] & ~is_covered, 0, np.float32(-1e30))[:, None]
        if distances is None:
            return bias
        by_place = distances[_buckets(tokens, len(distances))]
        return bias + by_place[self.places].transpose(0, 3, 1, 2)


class Network(ABC):
    """A checkpoint that is ready to run. A text's states depend on no other text."""

    precision: str  # That of its layers' products: float32, bfloat16 or int8.
    batch_tokens = 384  # A larger batch outgrows a processor's cache.
    threads = 1  # So many batches run at once.

    def __init__(self, architecture: Architecture, weights: Weights) -> None:
        self._architecture, self._weights = architecture, weights
        self.most_tokens = len(weights.positions)
        self.has_head, self.vocabulary = weights.head is not None, len(weights.words)
        self.depth, self.width = len(weights.layers), weights.words.shape[1]

    def shape(self, length: int) -> tuple[int, int]:
        """The most texts, and the tokens, of a batch that holds a text of this length."""
        length = min(-(-max(length, 1) // _LENGTH_STEP) * _LENGTH_STEP, self.most_tokens)
        return max(self.batch_tokens // length, 1), length

    def states(
        self,
        texts: Sequence[Sequence[int]],
        depths: Sequence[int] = (),
        probes: Sequence[Sequence[slice]] = (),
    ) -> list[np.ndarray]:
        """Each text's [tokens, layers x width], at these depths or else at the last.

        `probes` has, for each text, the words that its last tokens stand for.
        """
        by_shape, probes = defaultdict(list), probes or [()] * len(texts)
        for number, text in enumerate(texts):
            by_shape[self.shape(len(text))].append(number)
        batches = [
            numbers[first : first + size]
            for (size, _), numbers in by_shape.items()
            for first in range(0, len(numbers), size)
        ]

        def run(rows: list[int]) -> dict[int, np.ndarray]:
            _, length = self.shape(len(texts[rows[0]]))
            batch = Batch.of(length, [texts[n] for n in rows], [probes[n] for n in rows])
            return dict(zip(rows, self._states(batch, depths or [self.depth]), strict=True))

        found = {n: states for part in self._map(run, batches) for n, states in part.items()}
        return [found[number][: len(text)] for number, text in enumerate(texts)]

    def guesses(self, states: np.ndarray, allowed: np.ndarray, top: int) -> list[np.ndarray]:
        """The likeliest `allowed` tokens' ids and probabilities, given the last layer's states."""
        known = min(top, self.vocabulary)
        padded = np.pad(states, ((0, -len(states) % _HEAD_ROWS), (0, 0)))
        batches = np.split(padded, len(padded) // _HEAD_ROWS)
        parts = self._map(lambda rows: self._guesses(rows, allowed, known), batches)
        joined = (np.concatenate(part)[: len(states)] for part in zip(*parts, strict=True))
        return [np.pad(part, ((0, 0), (0, top - known))) for part in joined]

    def _map(self, function: Callable[[Any], Any], batches: list) -> list:
        if self.threads == 1:  # JAX's settings hold for the calling thread.
            return list(map(function, batches))
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(function, batches))

    @abstractmethod
    def _states(self, batch: Batch, depths: Sequence[int]) -> np.ndarray:
        """[texts, tokens, layers x width]"""

    @abstractmethod
    def _guesses(self, states: np.ndarray, allowed: np.ndarray, top: int) -> Sequence[Any]:
        """The ids and the probabilities, each [states, top]."""


def _buckets(tokens: int, count: int) -> np.ndarray:
    """[queries, keys]: half look back and half ahead. Near ones are exact, and far ones wider."""
    ahead = np.arange(tokens) - np.arange(tokens)[:, None]
    distance, near = np.abs(ahead), count // 4
    far = near * (1 + np.log2(distance.clip(near) / near) / np.log2(_FARTHEST / near))
    return (ahead > 0) * 2 * near + np.minimum(distance, far.astype(int).clip(max=2 * near - 1))
