"""Training a model, and cross-validating a method."""

import warnings
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from dwsi_ppl.acronyms.dictionary import Dictionary, DictionarySource, read_dictionary
from dwsi_ppl.acronyms.embedding import Embedding, has_encoder, location
from dwsi_ppl.acronyms.examples import Example, Source, by_document, read_labelled
from dwsi_ppl.acronyms.hybrid import Hybrid
from dwsi_ppl.acronyms.model import Model, predict_examples
from dwsi_ppl.acronyms.pooled import Pooled
from dwsi_ppl.corpus.options import FilePath
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.features.encoder import DEFAULT_ENCODER

CLASSIFIERS = ("nb", "svm", "knn")
METHODS = ("encoder", *CLASSIFIERS, "cosine", "frequent")
THRESHOLD = 5  # chosen by cross-validation; the paper's is 20
FOLDS = 5


@dataclass(frozen=True)
class Recipe:
    """Checked settings."""

    method: str
    threshold: float
    embedding: Embedding | None
    none_of_these: bool | None = None  # by default, if the examples were mined

    @classmethod
    def of(
        cls,
        method: str | None = None,
        threshold: int | None = None,
        vectors: FilePath | None = None,
        encoder: FilePath | None = None,
        none_of_these: bool | None = None,
    ) -> "Recipe":
        can_encode = encoder is not None or has_encoder()
        if method is None:
            method = "encoder" if can_encode and vectors is None and threshold is None else "svm"
        _check(method, threshold, vectors, encoder)
        if none_of_these and method != "encoder":
            raise InputError(f"--method {method} cannot answer 'none of these'. The encoder can")
        embedding = None
        if vectors is not None:
            embedding = Embedding(location(vectors), is_file=True)
        elif method == "encoder" or (can_encode and method != "frequent"):
            embedding = Embedding(location(encoder or DEFAULT_ENCODER), is_file=False)
        elif method != "frequent":
            message = "with neither --vectors nor the 'encoder' extra, words alone are compared"
            warnings.warn(message, DwsiWarning, stacklevel=3)
        least = THRESHOLD if threshold is None else threshold
        return cls(method, np.inf if method == "cosine" else least, embedding, none_of_these)

    def fit(self, examples: Sequence[Example], dictionary: Dictionary) -> Model:
        if is_mined := any(example.is_mined for example in examples[:1]):
            examples = by_document(examples)[0]
        seen = Counter((example.acronym, example.expansion) for example in examples)
        counts = {word: [seen[word, e] for e in listed] for word, listed in dictionary.items()}
        scorer: Pooled | Hybrid | None = None
        if self.method == "encoder" and self.embedding:
            is_open = is_mined if self.none_of_these is None else self.none_of_these
            scorer = Pooled.fit(examples, dictionary, self.embedding, is_open)
        elif self.method != "frequent":
            scorer = Hybrid.fit(examples, dictionary, self.embedding, self.method, self.threshold)
        return Model(self.method, dictionary, counts, self.embedding, scorer)

    def held_out(self, examples: Sequence[Example], dictionary: Dictionary) -> pd.DataFrame:
        """Each example's prediction by a model that saw neither it nor a copy of its text."""
        dealt = folds(examples)
        if not dealt.any():
            raise InputError("cross-validation needs two different texts or more")
        parts = []
        for fold in np.unique(dealt):
            model = self.fit(list(compress(examples, dealt != fold)), dictionary)
            predictions = predict_examples(model, list(compress(examples, dealt == fold)))
            parts.append(predictions.set_index(np.flatnonzero(dealt == fold)))
        return pd.concat(parts).sort_index()


def _check(method: str, threshold: object, vectors: object, encoder: object) -> None:
    if method not in METHODS:
        raise InputError(f"no method {method!r}. Choose from {', '.join(METHODS)}")
    if threshold is not None and not (isinstance(threshold, int) and threshold >= 0):
        raise InputError(f"the threshold is a number of examples, 0 or more, not {threshold!r}")
    if vectors is not None and encoder is not None:
        raise InputError("give --vectors or --encoder, not both")
    unused = {
        "--threshold": threshold is not None and method not in CLASSIFIERS,
        "--vectors": vectors is not None and method in ("encoder", "frequent"),
        "--encoder": encoder is not None and method == "frequent",
    }
    for option in filter(unused.get, unused):
        raise InputError(f"--method {method} has no use for {option}")


def folds(examples: Sequence[Example]) -> np.ndarray:
    """Texts are dealt out expansion by expansion, so that each fold has its share of each."""

    def whole(example: Example) -> str:
        return (example.is_mined and example.document) or example.text

    dealt = sorted(examples, key=lambda e: (e.acronym, e.expansion, zlib.crc32(whole(e).encode())))
    places = {text: place for place, text in enumerate(dict.fromkeys(map(whole, dealt)))}
    return np.array([places[whole(example)] % FOLDS for example in examples])


def train(
    examples: Source | None = None,
    dictionary: DictionarySource | None = None,
    *,
    method: str | None = None,
    threshold: int | None = None,
    vectors: FilePath | None = None,
    encoder: FilePath | None = None,
    none_of_these: bool | None = None,
) -> Model:
    """Learn to choose among each acronym's expansions.

    Args:
        examples: SciAD or SDU@AAAI-22 JSON, or a table of uses whose `sense` is the expansion.
            Without any, the dictionary alone serves.
        dictionary: A JSON file or a mapping, from each acronym to its expansions.
        method: `encoder`, `nb`, `svm`, `knn`, `cosine` or `frequent`. The default is `encoder`,
            or `svm` without that extra or with `vectors` or `threshold`.
        threshold: For `nb`, `svm` and `knn`: an acronym with no more examples goes to `cosine`.
        vectors: For those and `cosine`: a file of word vectors, in place of the encoder's.
        encoder: A hub name or a folder, in place of the default encoder.
        none_of_these: Whether `encoder` may give that answer. By default, if the uses were mined.
    """
    if dictionary is None:
        raise InputError("training needs a dictionary. `mine` makes one from documents")
    recipe = Recipe.of(method, threshold, vectors, encoder, none_of_these)
    entries = read_dictionary(dictionary)
    return recipe.fit([] if examples is None else read_labelled(examples, entries), entries)


def cross_validate(
    examples: Source,
    dictionary: DictionarySource,
    *,
    method: str | None = None,
    threshold: int | None = None,
    vectors: FilePath | None = None,
    encoder: FilePath | None = None,
) -> pd.DataFrame:
    """Five-fold held-out predictions for `examples`, to give to `score`. Arguments as `train`."""
    recipe, entries = Recipe.of(method, threshold, vectors, encoder), read_dictionary(dictionary)
    return recipe.held_out(read_labelled(examples, entries), entries)
