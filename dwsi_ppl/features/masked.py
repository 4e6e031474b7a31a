"""Slots from a masked language model: its last layer and likeliest words where a target stood."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from dwsi_ppl.errors import InputError
from dwsi_ppl.features.encoder_cache import VectorCache
from dwsi_ppl.features.pretrained import hub
from dwsi_ppl.features.substitutes import GUESSES, Slots

DEFAULT_LM = "distilbert/distilbert-base-uncased"

LEFT, RIGHT = 11, 10  # tokens on each side. The mask and two special tokens make it 24.
_CHARACTERS = 120  # on each side, which is enough for so many tokens
_LENGTH = LEFT + RIGHT + 3
_CHUNK = 512  # uses, at least, between two writes to the cache
Text = tuple[list[int], list[int]]  # the tokens on each side of the slot


class MaskedModel:
    """A masked language model from the Hugging Face hub or a folder.

    `words` has each token of its vocabulary in lower case, or "" for one that is no whole word.
    """

    def __init__(self, name_or_folder: str | Path = DEFAULT_LM) -> None:
        from dwsi_ppl.features.pretrained import transformer  # JAX is slow to import

        self.name, half = str(name_or_folder), transformer.on_accelerator()
        folder, path = hub.find(self.name, hub.SAFETENSORS)
        try:
            self._network = transformer.Transformer(path, half)
            self._tokeniser = hub.tokeniser(folder, 4 * _CHARACTERS)
            self._first, self._last = self._tokeniser.encode("").ids
            self.words = self._whole_words()
        except InputError:
            raise
        except Exception as error:  # the libraries raise bare Exceptions
            raise InputError(f"{self.name}: not a usable language model ({error!r})") from error
        added = hub.settings(folder / hub.TOKENISER).get("added_tokens") or []
        masks = [token["id"] for token in added if token["content"] in ("[MASK]", "<mask>")]
        if not (masks and self._network.has_head):
            raise InputError(
                f"{self.name} cannot guess a masked word. --lm takes a model such as {DEFAULT_LM}, "
                "and --encoder takes sentence encoders"
            )
        self._mask, self._allowed = masks[0], self.words != ""
        files = hub.digests([folder / hub.TOKENISER, *self._network.files])
        self.fingerprint = hub.fingerprint(f"masked slot {LEFT} {RIGHT} {GUESSES}", files)
        self._cache = VectorCache(self.fingerprint + "-bfloat16" * half)

    def _whole_words(self) -> np.ndarray:
        """Written twice, a token that begins a word decodes as two words. A suffix does not."""
        doubled = (self._tokeniser.decode([n, n]).split() for n in range(self._network.vocabulary))
        words = [
            pair[0].lower() if len(pair) == 2 and pair[0].isalpha() else "" for pair in doubled
        ]
        return np.array(words)

    def slots(
        self,
        lefts: Sequence[str],
        rights: Sequence[str],
        progress: Callable[[int], None] | None = None,
    ) -> Slots:
        """The slot between each left and right text. `progress` is told how many more are done."""
        size, chunks, writes = max(_CHUNK, self._network.shape(_LENGTH)[0]), [], []

        def looked_up(first: int) -> tuple[list[str], dict[str, Text], dict[str, np.ndarray]]:
            keys, texts = self._texts(lefts[first : first + size], rights[first : first + size])
            return keys, texts, self._cache.read(texts)

        # Tokenising and the cache each have a thread, so that the network never waits for them.
        with ThreadPoolExecutor(1) as before, ThreadPoolExecutor(1) as after:
            for keys, texts, found in before.map(looked_up, range(0, len(lefts), size)):
                if new := {key: text for key, text in texts.items() if key not in found}:
                    done = dict(zip(new, self._run([*new.values()]), strict=True))
                    writes.append(after.submit(self._cache.write, done))
                    found |= done
                chunks.append([found[key] for key in keys])
                if progress:
                    progress(len(keys))
        for write in writes:
            write.result()
        packed = np.stack([row for chunk in chunks for row in chunk])
        vectors, guesses, probabilities = np.split(packed, [-2 * GUESSES, -GUESSES], axis=1)
        return Slots(vectors, guesses.astype(np.int32), probabilities, self.words.tolist())

    def _texts(
        self, lefts: Sequence[str], rights: Sequence[str]
    ) -> tuple[list[str], dict[str, Text]]:
        """Each use's key in the cache, and each key's text."""
        sides = (
            [text[-_CHARACTERS:].rstrip() for text in lefts],
            [re.sub(r"^\s*(?=\w)", " ", text[:_CHARACTERS]) for text in rights],
        )
        encoded = (self._tokeniser.encode_batch(side, add_special_tokens=False) for side in sides)
        texts = [
            (list(left.ids)[-LEFT:], list(right.ids)[:RIGHT])
            for left, right in zip(*encoded, strict=True)
        ]
        keys = [f"{left}|{right}" for left, right in texts]
        return keys, dict(zip(keys, texts, strict=True))

    def _run(self, sides: list[Text]) -> np.ndarray:
        """Each slot's vector, guesses and probabilities in a row, as the cache holds them."""
        texts = [[self._first, *left, self._mask, *right, self._last] for left, right in sides]
        slots = [1 + len(left) for left, _ in sides]
        size, top = self._network.shape(_LENGTH)[0], min(GUESSES, len(self.words))
        batches = [
            self._network.at_slots(
                texts[n : n + size], slots[n : n + size], _LENGTH, self._allowed, top
            )
            for n in range(0, len(texts), size)
        ]
        vectors, *guessed = (
            np.concatenate(part)[: len(texts)] for part in zip(*batches, strict=True)
        )
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        padded = (np.pad(part, ((0, 0), (0, GUESSES - top))) for part in guessed)
        return np.hstack([vectors, *padded], dtype=np.float32)
