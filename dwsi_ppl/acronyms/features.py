"""The features of Jaber & Martínez (2021): lexical ones, and summed word vectors."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain

import numpy as np

from dwsi_ppl.acronyms.embedding import Embed, centre, unit
from dwsi_ppl.acronyms.examples import Example
from dwsi_ppl.acronyms.words import all_words, content_words, stem
from dwsi_ppl.features.stop_words import ENGLISH


def lexical_features(examples: Sequence[Example]) -> list[list[str]]:
    """The names of the features that each example has, each starting with its kind."""
    lefts = all_words([example.left for example in examples])
    rights = all_words([example.right for example in examples])
    return [
        sorted({*_context_features(left, example.word, right), *_formation(example.word)})
        for example, left, right in zip(examples, lefts, rights, strict=True)
    ]


def _context_features(left: list[str], word: str, right: list[str]) -> Iterator[str]:
    tagged = _tagger()([*left, word, *right])
    for side, pairs in ("left", tagged[: len(left)][::-1]), ("right", tagged[len(left) + 1 :]):
        content = [(token.lower(), tag) for token, tag in pairs if token.lower() not in ENGLISH]
        roots = stem([token for token, _ in content])
        for distance, (root, (_, tag)) in enumerate(zip(roots, content, strict=True), 1):
            yield f"stem {root}"
            yield f"direction {side} {root}"
            yield f"tag {side} {distance} {tag}"
            yield f"position {side} {distance} {root}"


def _formation(word: str) -> list[str]:
    return [
        f"formation capitals {sum(map(str.isupper, word))}",
        f"formation small {sum(map(str.islower, word))}",
        f"formation digits {sum(map(str.isdigit, word))}",
        f"formation special {sum(not letter.isalnum() for letter in word)}",
    ]


@cache
def _tagger() -> Callable[[list[str]], list[list[str]]]:
    """Brill's lexicon and suffix rules, which ship inside TextBlob."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ResourceWarning)  # It leaves its lexicon's file open.
        from textblob.en import parser

        parser.find_tags(["load"])
    return parser.find_tags


def mean_word_vector(texts: Sequence[str], embed: Embed | None) -> np.ndarray:
    """The mean vector of the texts' words. Subtracting it leaves what tells words apart."""
    if embed is None:
        return np.zeros(0, np.float32)
    counts = Counter(chain(*content_words(texts)))
    vectors = embed(list(counts))
    return centre(vectors, np.array([*counts.values()], np.float32) * vectors.any(1))


def summed_vectors(texts: Sequence[str], embed: Embed | None, mean: np.ndarray) -> np.ndarray:
    """Each text's Σ (word vector − mean), at unit length: the paper's equation 1, centred."""
    if embed is None:
        return np.zeros((len(texts), 0), np.float32)
    words = content_words(texts)
    rows = {word: row for row, word in enumerate(dict.fromkeys(chain(*words)))}
    vectors = embed(list(rows))
    vectors = (vectors - mean) * vectors.any(1, keepdims=True)
    return unit(np.stack([vectors[[rows[word] for word in text]].sum(0) for text in words]))
