"""What a masked language model makes of the place where a word stood."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from dwsi_ppl.errors import InputError
from dwsi_ppl.features.encoder_cache import VectorCache
from dwsi_ppl.features.pretrained import hub
from dwsi_ppl.features.substitutes import GUESSES, Slots

DEFAULT_LM = "distilbert/distilbert-base-uncased"

LEFT, RIGHT = 11, 10  # tokens; with the mask and the frame they make 24
_CHARACTERS = 120  # a side, which hold that many tokens
_CHUNK = 512  # uses between two writes to the cache


class MaskedModel:
    """A masked language model from the Hugging Face hub or a folder.

    `words` has each token of its vocabulary in lower case, or "" for one that is no whole word.
    """

    def __init__(self, name_or_folder: str | Path = DEFAULT_LM) -> None:
        from dwsi_ppl.features.pretrained.transformer import Transformer  # JAX is slow to import

        self.name = str(name_or_folder)
        folder, path = hub.find(self.name, hub.SAFETENSORS)
        try:
            self._network = Transformer(path)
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
        self._cache = VectorCache(self.fingerprint)

    def _whole_words(self) -> np.ndarray:
        """Written twice, a token that begins a word comes apart, and a word's tail does not."""
        doubled = (self._tokeniser.decode([n, n]).split() for n in range(self._network.vocabulary))
        return np.array(
            [own[0].lower() if len(own) == 2 and own[0].isalpha() else "" for own in doubled]
        )

    def slots(
        self,
        lefts: Sequence[str],
        rights: Sequence[str],
        progress: Callable[[int], None] | None = None,
    ) -> Slots:
        """The slot between each left and right text. `progress` is told how many more are done."""
        rows = defaultdict(list)
        for row, (left, right) in enumerate(zip(*self._sides(lefts, rights), strict=True)):
            rows[f"{left[-LEFT:]}|{right[:RIGHT]}"].append(row)
        found: dict[int, np.ndarray] = {}
        for done in self._packed(list(rows)):
            found |= {row: packed for key, packed in done.items() for row in rows[key]}
            if progress:
                progress(sum(len(rows[key]) for key in done))
        packed = np.stack([found[row] for row in range(len(lefts))])
        vectors, guesses, probabilities = np.split(packed, [-2 * GUESSES, -GUESSES], axis=1)
        return Slots(vectors, guesses.astype(np.int32), probabilities, self.words.tolist())

    def _sides(self, *sides: Sequence[str]) -> Iterator[list[list[int]]]:
        lefts = [text[-_CHARACTERS:].rstrip() for text in sides[0]]
        rights = [re.sub(r"^\s*(?=\w)", " ", text[:_CHARACTERS]) for text in sides[1]]
        for texts in lefts, rights:
            encodings = self._tokeniser.encode_batch(texts, add_special_tokens=False)
            yield [list(encoding.ids) for encoding in encodings]

    def _packed(self, keys: list[str]) -> Iterator[dict[str, np.ndarray]]:
        """Each slot's vector, guesses and probabilities in a row, as the cache holds them."""
        cached = self._cache.read(keys)
        yield cached
        new = [key for key in keys if key not in cached]
        for start in range(0, len(new), _CHUNK):
            chunk = new[start : start + _CHUNK]
            done = dict(zip(chunk, self._run(chunk), strict=True))
            self._cache.write(done)
            yield done

    def _run(self, keys: list[str]) -> np.ndarray:
        sides = [
            [list(map(int, re.findall(r"\d+", side))) for side in key.split("|")] for key in keys
        ]
        texts = [[self._first, *left, self._mask, *right, self._last] for left, right in sides]
        slots, length = [1 + len(left) for left, _ in sides], LEFT + RIGHT + 3
        size, top = self._network.shape(length)[0], min(GUESSES, len(self.words))
        batches = [
            self._network.at_slots(
                texts[n : n + size], slots[n : n + size], length, self._allowed, top
            )
            for n in range(0, len(keys), size)
        ]
        vectors, *guessed = (
            np.concatenate(part)[: len(keys)] for part in zip(*batches, strict=True)
        )
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        padded = (np.pad(part, ((0, 0), (0, GUESSES - top))) for part in guessed)
        return np.hstack([vectors, *padded], dtype=np.float32)
