"""`LanguageModel`: a transformer with its tokeniser, from the Hugging Face hub or a folder."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from dwsi_ppl.errors import InputError
from dwsi_ppl.features.pretrained import checkpoint, hub, tokenisers
from dwsi_ppl.features.pretrained.network import Network
from dwsi_ppl.features.segmentation import UNSPACED

_MOST_TOKENS = 2048  # The tokeniser cuts a longer text.
_RECIPE = "masked slot 11 10 32"  # Stored runs hold the fingerprint that this gives.
_READABLE, _WHOLE = 2 / 3, 0.7


class LanguageModel:
    """masked.py and unmasked.py each read a use with it, in their own way.

    Its `precision` is float32, bfloat16 or int8. The default is the fastest on this machine.
    """

    def __init__(self, name_or_folder: str | Path, precision: str | None = None) -> None:
        self.name = str(name_or_folder)
        folder, path = hub.find(self.name, hub.SAFETENSORS, checkpoint.checked_config)
        try:
            self.network = load_network(path, precision)
            self._tokeniser = tokenisers.load(folder, _MOST_TOKENS)
            self.first, self.last = self._tokeniser.encode("").ids
        except InputError:
            raise
        except Exception as error:  # the libraries raise bare Exceptions
            raise InputError(f"{self.name}: not a usable language model ({error!r})") from error
        self.precision, config = self.network.precision, path.with_name("config.json")
        of_weights = hub.digests(checkpoint.files(path))
        files = hub.digests(tokenisers.files(folder)) + of_weights + hub.digests([config])
        self.weights, self.fingerprint = of_weights.hex(), hub.fingerprint(_RECIPE, files)
        # So many texts are read between two writes to the cache, which an interruption keeps.
        self.chunk = max(self.network.batch_tokens * self.network.threads // 2, 384)

    @property
    def mask(self) -> int | None:
        return self.token("[MASK]", "<mask>")

    @property
    def can_guess(self) -> bool:
        """Whether it can predict a masked word."""
        return self.network.has_head and self.mask is not None

    def tokens(self, texts: Sequence[str]) -> list[list[int]]:
        """Without the special tokens, `first` and `last`, that the network wants around a text."""
        encoded = self._tokeniser.encode_batch(list(texts), add_special_tokens=False)
        return [list(text.ids) for text in encoded]

    def token(self, *spellings: str) -> int | None:
        """The id of the first of these that is a token."""
        ids = map(self._tokeniser.token_to_id, spellings)
        return next((token for token in ids if token is not None), None)

    def piece_counts(self, words: Sequence[str]) -> np.ndarray:
        """How many tokens each word takes. One with an unknown token counts as spelt out."""
        unknown, distinct = self.token("[UNK]", "<unk>"), [*{*words}]
        counts = {
            word: len(word.encode()) + 1 if unknown in ids else len(ids)
            for word, ids in zip(distinct, self.tokens([f" {w}" for w in distinct]), strict=True)
        }
        return np.array([counts[word] for word in words])

    def reads(self, texts: Sequence[str], least: float = _READABLE) -> bool:
        """A model spells out a foreign text, in tokens of one or two bytes.

        Of running words, nine in ten escape that in a model's own languages, and half in others.
        """
        words = _running_words(texts)
        pieces, sizes = self.piece_counts(words), np.array([len(w.encode()) for w in words])
        return not words or ((pieces == 1) | (sizes >= 3 * pieces)).mean() >= least

    def has_whole_words(self, texts: Sequence[str]) -> bool:
        """Whether most long words are single tokens. In a multilingual model they are not."""
        words = [word for word in _running_words(texts) if len(word) > 4]
        return not words or (self.piece_counts(words) == 1).mean() >= _WHOLE

    @cached_property
    def words(self) -> np.ndarray:
        """Each token in lower case, or "" for one that begins no word."""
        doubled = (self._tokeniser.decode([n, n]) for n in range(self.network.vocabulary))
        return np.array(list(map(_word_begun, doubled)))


def load_network(path: Path, precision: str | None = None) -> Network:
    """`path` is a checkpoint's file. JAX and ONNX Runtime are slow to import, and so come late."""
    architecture, weights = checkpoint.read(path)
    if (precision := precision or fastest_precision(weights)) == "int8":
        from dwsi_ppl.features.pretrained.quantised import QuantisedTransformer

        return QuantisedTransformer(architecture, weights)
    from dwsi_ppl.features.pretrained.transformer import Transformer

    return Transformer(architecture, weights, precision)


def fastest_precision(weights: checkpoint.Weights) -> str:
    from dwsi_ppl.features.pretrained.transformer import on_accelerator

    if on_accelerator():
        return "bfloat16"
    is_modern_bert = weights.final_norm is not None  # quantised.py does not have its layer.
    return "float32" if is_modern_bert else "int8"


def _word_begun(doubled: str) -> str:
    """Written twice, a token that begins a word is two words, unless its script has no spaces."""
    if re.fullmatch(f"{UNSPACED}{{4,}}", doubled):
        return doubled[: len(doubled) // 2]
    parts = doubled.split()
    return parts[0].lower() if len(parts) == 2 and _is_word(parts[0]) else ""


def _running_words(texts: Sequence[str]) -> list[str]:
    parts = (re.sub(r"^\W+|\W+$", "", part) for text in texts for part in text.split())
    return [part for part in parts if any(map(str.isalpha, part))]


def _is_word(text: str) -> bool:
    """Letters, with any vowel signs, tone marks and accents that follow them."""
    return text[0].isalpha() and all(unicodedata.category(sign)[0] in "LM" for sign in text)
