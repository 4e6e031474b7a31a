"""Reading a word where it stands: its own vector, its slot's, its passage's, and its substitutes.

The word is not masked, so its vector says what it means there. But the model may not know a new
meaning. So a masked probe beside the word says what would fit its slot, for the price of one token.
One pass over a passage gives all these, for every target in it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from dwsi_ppl.arrays import shared_start
from dwsi_ppl.features.encoder_cache import VectorCache
from dwsi_ppl.features.passages import Passage
from dwsi_ppl.features.pretrained import hub
from dwsi_ppl.features.pretrained.language_model import LanguageModel
from dwsi_ppl.features.substitutes import GUESSES


class Readings(NamedTuple):
    word: np.ndarray  # [uses, features]: the mean of the target's own tokens
    slot: np.ndarray  # [uses, width]: the probe's last layer
    passage: np.ndarray  # [uses, features]: the mean of all the passage's tokens
    guesses: np.ndarray  # [uses, 2, guesses]: the likeliest tokens for the word, and for its slot
    probabilities: np.ndarray  # [uses, 2, guesses]: all 0 without probes

    @property
    def for_word(self) -> tuple[np.ndarray, np.ndarray]:
        return self.guesses[:, 0], self.probabilities[:, 0]

    @property
    def for_slot(self) -> tuple[np.ndarray, np.ndarray]:
        return self.guesses[:, 1], self.probabilities[:, 1]


class _Text(NamedTuple):
    """What the network is given, and the stretch of its tokens that stands for each passage."""

    tokens: tuple[int, ...]
    targets: dict[Passage, slice]


class UnmaskedModel:
    def __init__(self, model: LanguageModel) -> None:
        self.model, depth = model, model.network.depth
        # The very last layers of a deep model turn from the word's meaning to its spelling.
        self._layers = [depth * 5 // 6, depth * 5 // 6 + 1]
        self._marks = [mark for mark in map(model.token, ("<t>", "</t>")) if mark is not None]
        if self.marks_targets:
            self._layers = [depth]
        self.fingerprint = hub.fingerprint(
            f"with probes {self._layers} {GUESSES}", model.fingerprint.encode()
        )
        features = len(self._layers) * model.network.width
        self._record = np.dtype(
            [
                ("word", "<f2", features),
                ("slot", "<f2", model.network.width),
                ("passage", "<f2", features),
                ("guesses", "<i4", (2, GUESSES)),
                ("probabilities", "<f4", (2, GUESSES)),
            ]
        )
        self._cache = VectorCache(f"{self.fingerprint}-{model.precision}", self._record)

    @property
    def marks_targets(self) -> bool:
        """XL-LEXEME takes <t> and </t> around the word, and gives its vector as the whole mean."""
        return len(self._marks) == 2

    @property
    def has_probes(self) -> bool:
        """A model that cannot guess a masked word gives no slots and no substitutes."""
        return self.model.can_guess and not self.marks_targets

    def read(
        self,
        passages: Sequence[Passage],
        others: Collection[str] = (),
        progress: Callable[[int], None] | None = None,
    ) -> Readings:
        """Any `others` words in these passages are read in the same pass, and go to the cache.

        `progress` is told how many more passages are done.
        """
        records, rows = np.zeros(len(passages), self._record), defaultdict(list)
        for row, passage in enumerate(passages):
            rows[_key(passage)].append(row)

        def place(found: dict[str, np.ndarray]) -> None:
            wanted = found.keys() & rows.keys()
            for key in wanted:
                records[rows[key]] = found[key]
            if progress:
                progress(sum(len(rows[key]) for key in wanted))

        place(cached := self._cache.read(rows))
        new = [passages[same[0]] for key, same in rows.items() if key not in cached]
        texts = sorted(self._texts(_with_others(new, others)), key=lambda text: len(text.tokens))
        for first in range(0, len(texts), self.model.chunk):
            self._cache.write(done := self._records(texts[first : first + self.model.chunk]))
            place(done)
        word, slot, whole = (records[n].astype(np.float32) for n in ("word", "slot", "passage"))
        return Readings(word, slot, whole, records["guesses"], records["probabilities"])

    def _texts(self, passages: list[Passage]) -> list[_Text]:
        """Passages that come to the same tokens share one text."""
        model, room = self.model, self.model.network.most_tokens - 5
        wholes = model.tokens([p.text for p in passages])
        befores = model.tokens([p.text[: p.start].rstrip() for p in passages])
        withs = model.tokens([p.text[: p.end] for p in passages])
        texts: dict[tuple[int, ...], dict[Passage, slice]] = defaultdict(dict)
        for passage, whole, before, with_word in zip(passages, wholes, befores, withs, strict=True):
            start = shared_start(before, whole)
            word = whole[start : max(len(with_word), start + 1)][:room]
            left, right = whole[:start], whole[start + len(word) :]
            if len(whole) > room:
                side = (room - len(word)) // 2
                left, right = left[max(len(left) - side, 0) :], right[:side]
            if self.marks_targets:
                word = [self._marks[0], *word, self._marks[1]]
            tokens = (model.first, *left, *word, *right, model.last)
            own = slice(1 + len(left), 1 + len(left) + max(len(word), 1))
            texts[tokens][passage] = slice(None) if self.marks_targets else own
        return [part for text in texts.items() for part in self._sharing_the_padding(*text)]

    def _sharing_the_padding(
        self, tokens: tuple[int, ...], targets: dict[Passage, slice]
    ) -> list[_Text]:
        """Probes must not lengthen a batch, or its rounding would depend on the other targets."""
        room, pairs = self.model.network.shape(len(tokens) + 1)[1] - len(tokens), [*targets.items()]
        return [_Text(tokens, dict(pairs[n : n + room])) for n in range(0, len(pairs), room)]

    def _records(self, texts: list[_Text]) -> dict[str, np.ndarray]:
        network, keys, words, passages = self.model.network, [], [], []
        probes = [[*text.targets.values()] * self.has_probes for text in texts]
        masks = (self.model.mask or 0,)
        by_text = network.states(
            [text.tokens + masks * len(some) for text, some in zip(texts, probes, strict=True)],
            [*self._layers, network.depth],
            probes,
        )
        for text, with_probes in zip(texts, by_text, strict=True):
            states = with_probes[: len(text.tokens)]
            for passage, tokens in text.targets.items():
                keys.append(_key(passage))
                words.append(states[tokens].mean(0))
                passages.append(states[1 : max(len(states) - 1, 2)].mean(0))
        records = np.zeros(len(keys), self._record)
        records["word"], last = np.split(np.stack(words), [-network.width], axis=1)
        records["passage"] = np.stack(passages)[:, : -network.width]
        if self.has_probes:
            ends = (states[-len(some) :] for states, some in zip(by_text, probes, strict=True))
            records["slot"] = slots = np.vstack([*ends])[:, -network.width :]
            for n, vectors in enumerate((last, slots)):
                guesses = network.guesses(vectors, self.model.words != "", GUESSES)
                records["guesses"][:, n], records["probabilities"][:, n] = guesses
        return dict(zip(keys, records, strict=True))


def _with_others(passages: list[Passage], others: Collection[str]) -> list[Passage]:
    found = dict.fromkeys(passages)
    for text in {passage.text for passage in passages} if others else ():
        words = (word for word in re.finditer(r"\w+", text) if word[0] in others)
        found |= dict.fromkeys(Passage(text, *word.span()) for word in words)
    return list(found)


def _key(passage: Passage) -> str:
    return f"{passage.start} {passage.end} {passage.text}"
