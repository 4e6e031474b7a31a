"""Where a model's vectors come from, and the check that they are still the same ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import Progress

from dwsi_ppl.corpus.options import FilePath
from dwsi_ppl.errors import InputError
from dwsi_ppl.features.encoder import Encoder
from dwsi_ppl.features.vectors import read_vectors

Embed = Callable[[Sequence[str]], np.ndarray]

CENTRE_PRIOR = 20  # A mean is shrunk as if this many zero vectors had been added.
_PROBES = 3


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


def centre(vectors: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """The mean, shrunk towards zero, since a few vectors cannot show what all have in common."""
    counts = np.ones(len(vectors), np.float32) if counts is None else counts
    return counts @ vectors / (counts.sum() + CENTRE_PRIOR)


def location(name: FilePath) -> str:
    """A hub name as it is, and a path in the form that holds from any working folder."""
    path = Path(name).expanduser()
    return str(path.absolute() if path.exists() else name)


@dataclass
class Embedding:
    """Vectors from an encoder or from a file of word vectors."""

    source: str
    is_file: bool
    # The first few texts of training, with their vectors. They show whether the source has changed.
    probes: dict[str, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._known: dict[str, np.ndarray] = {}

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Vectors [texts, dimensions], with zeros for a word that the file lacks."""
        # Even with no texts, one vector is needed to tell the number of dimensions.
        asked = dict.fromkeys([*self.probes, *texts] or ["word"])
        if new := [text for text in asked if text not in self._known]:
            found = read_vectors(self.source, new) if self.is_file else self._encoded(new)
            self._check(self._known | found)
            zeros = np.zeros_like(next(iter(self.probes.values())))
            self._known |= {text: found.get(text, zeros) for text in new}
        return np.stack([self._known[text] for text in [next(iter(asked)), *texts]])[1:]

    def _check(self, vectors: dict[str, np.ndarray]) -> None:
        self.probes = self.probes or dict(islice(vectors.items(), _PROBES))
        if not self.probes:
            raise InputError(f"{self.source}: it has no vector for any word of the examples")
        if not self._as_in_training(vectors):
            raise InputError(f"{self.source}: the model was trained with other vectors")

    def _as_in_training(self, vectors: dict[str, np.ndarray]) -> bool:
        pairs = ((vectors.get(text, np.empty(0)), then) for text, then in self.probes.items())
        return all(a.shape == b.shape and np.allclose(a, b, 1e-2, 1e-3) for a, b in pairs)

    @cached_property
    def _encoder(self) -> Encoder:
        """It pools as the encoder asks, unless the probes show that training took plain means."""
        encoder = Encoder(self.source)
        probed = dict(zip(self.probes, encoder.encode(list(self.probes)), strict=True))
        return encoder if self._as_in_training(probed) else Encoder(self.source, plain=True)

    def _encoded(self, texts: list[str]) -> dict[str, np.ndarray]:
        encoder, console = self._encoder, Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("Encoding", total=len(texts))
            vectors = encoder.encode(texts, lambda done: bar.advance(task, done))
        return dict(zip(texts, vectors, strict=True))
