"""Slots from a masked language model: its last layer and likeliest words where a target stood.

A slot shows what would fit a use, and not what its word means there. Under --lm the paper's
models take its substitutes as their words, and `discover` reranks by them. Where a probe
(unmasked.py) cannot stand for the word, these slots serve `shift` and name its senses.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from dwsi_ppl.errors import InputError
from dwsi_ppl.features.encoder_cache import VectorCache
from dwsi_ppl.features.pretrained.language_model import LanguageModel
from dwsi_ppl.features.substitutes import GUESSES, Slots

LEFT, RIGHT = 11, 10  # tokens on each side. The mask and two special tokens make it 24.
_CHARACTERS = 120  # on each side, which is enough for so many tokens
Text = tuple[list[int], list[int]]  # the tokens on each side of the slot


class MaskedModel:
    def __init__(self, model: LanguageModel | str | Path) -> None:
        self.model = model if isinstance(model, LanguageModel) else LanguageModel(model)
        if not self.model.can_guess:
            raise InputError(
                f"{self.model.name} cannot guess a masked word, and so gives no substitutes. "
                "Only the model onset can do without them"
            )
        self._cache = VectorCache(f"{self.model.fingerprint}-{self.model.precision}")

    @property
    def words(self) -> list[str]:
        return self.model.words.tolist()

    def slots(
        self,
        lefts: Sequence[str],
        rights: Sequence[str],
        progress: Callable[[int], None] | None = None,
    ) -> Slots:
        """The slot between each left and right text. `progress` is told how many more are done."""
        rows = []
        for first in range(0, len(lefts), self.model.chunk):
            stretch = slice(first, first + self.model.chunk)
            keys, texts = self._texts(lefts[stretch], rights[stretch])
            found = self._cache.read(texts)
            if new := {key: text for key, text in texts.items() if key not in found}:
                self._cache.write(done := dict(zip(new, self._run([*new.values()]), strict=True)))
                found |= done
            rows += [found[key] for key in keys]
            if progress:
                progress(len(keys))
        vectors, guesses, probabilities = np.split(np.stack(rows), [-2 * GUESSES, -GUESSES], axis=1)
        return Slots.of_tokens(vectors, guesses.astype(int), probabilities, self.model.words)

    def _texts(
        self, lefts: Sequence[str], rights: Sequence[str]
    ) -> tuple[list[str], dict[str, Text]]:
        """Each use's key in the cache, and each key's text."""
        before = self.model.tokens([text[-_CHARACTERS:].rstrip() for text in lefts])
        after = self.model.tokens(
            [re.sub(r"^\s*(?=\w)", " ", text[:_CHARACTERS]) for text in rights]
        )
        texts = [(left[-LEFT:], right[:RIGHT]) for left, right in zip(before, after, strict=True)]
        keys = [f"{left}|{right}" for left, right in texts]
        return keys, dict(zip(keys, texts, strict=True))

    def _run(self, sides: list[Text]) -> np.ndarray:
        """Each slot's vector, guesses and probabilities in a row, as the cache holds them."""
        first, mask, last = self.model.first, self.model.mask or 0, self.model.last
        texts = [[first, *left, mask, *right, last] for left, right in sides]
        by_text = zip(self.model.network.states(texts), sides, strict=True)
        vectors = np.stack([states[1 + len(left)] for states, (left, _) in by_text])
        guessed = self.model.network.guesses(vectors, self.model.words != "", GUESSES)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.hstack([vectors, *guessed], dtype=np.float32)
