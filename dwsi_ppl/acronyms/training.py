"""Training a model, and cross-validating a method."""

import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Literal

import numpy as np
import pandas as pd

from dwsi_ppl.acronyms.dictionary import Dictionary, DictionarySource, read_dictionary
from dwsi_ppl.acronyms.embedding import Embedding, location
from dwsi_ppl.acronyms.examples import Example, Source, by_document, read_labelled
from dwsi_ppl.acronyms.hybrid import Hybrid
from dwsi_ppl.acronyms.model import Model, predict_examples
from dwsi_ppl.acronyms.pooled import Pooled
from dwsi_ppl.corpus.options import FilePath
from dwsi_ppl.errors import InputError
from dwsi_ppl.features.encoder import DEFAULT_ENCODER

CLASSIFIERS = ("nb", "svm", "knn")
METHODS = ("encoder", *CLASSIFIERS, "cosine", "frequent")
THRESHOLD = 5  # Cross-validation chose it. The paper's is 20.
FOLDS = 5


class Trainer:
    """A method with its checked settings, which are those of `train`."""

    def __init__(
        self,
        method: str | None = None,
        threshold: int | None = None,
        vectors: FilePath | None = None,
        encoder: FilePath | Literal[False] | None = None,
        none_of_these: bool | None = None,
    ) -> None:
        can_encode = encoder is not False
        if method is None:
            method = "encoder" if can_encode and vectors is None and threshold is None else "svm"
        _check(method, threshold, vectors, encoder or None)
        if method == "encoder" and not can_encode:
            raise InputError("give --method encoder or --no-encoder, not both")
        if none_of_these and method != "encoder":
            raise InputError(f"--method {method} cannot answer 'none of these'. The encoder can")
        self.method, self.none_of_these = method, none_of_these
        self.threshold = THRESHOLD if threshold is None else threshold
        self.embedding = None
        if vectors is not None:
            self.embedding = Embedding(location(vectors), is_file=True)
        elif can_encode and method != "frequent":
            self.embedding = Embedding(location(encoder or DEFAULT_ENCODER), is_file=False)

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
            threshold = np.inf if self.method == "cosine" else self.threshold
            scorer = Hybrid.fit(examples, dictionary, self.embedding, self.method, threshold)
        return Model(self.method, dictionary, counts, self.embedding, scorer)

    def held_out(self, examples: Sequence[Example], dictionary: Dictionary) -> pd.DataFrame:
        """Each example's prediction by a model that saw neither it nor a copy of its text."""
        fold_of = folds(examples)
        if not fold_of.any():
            raise InputError("cross-validation needs two different texts or more")
        parts = []
        for fold in np.unique(fold_of):
            model = self.fit(list(compress(examples, fold_of != fold)), dictionary)
            predictions = predict_examples(model, list(compress(examples, fold_of == fold)))
            parts.append(predictions.set_index(np.flatnonzero(fold_of == fold)))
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
    """Each example's fold, stratified by expansion. Copies of a text stay together."""

    def group(example: Example) -> str:
        return (example.is_mined and example.document) or example.text

    order = sorted(examples, key=lambda e: (e.acronym, e.expansion, zlib.crc32(group(e).encode())))
    places = {name: place for place, name in enumerate(dict.fromkeys(map(group, order)))}
    return np.array([places[group(example)] % FOLDS for example in examples])


def train(
    examples: Source | None = None,
    dictionary: DictionarySource | None = None,
    *,
    method: str | None = None,
    threshold: int | None = None,
    vectors: FilePath | None = None,
    encoder: FilePath | Literal[False] | None = None,
    none_of_these: bool | None = None,
) -> Model:
    """Learn to choose among each acronym's expansions.

    Args:
        examples: SciAD or SDU@AAAI-22 JSON, or a table of uses whose `sense` is the expansion.
            Without any, the dictionary alone serves.
        dictionary: A JSON file or a mapping, from each acronym to its expansions.
        method: `encoder`, `nb`, `svm`, `knn`, `cosine` or `frequent`. The default is `encoder`,
            or `svm` with no encoder, or with `vectors` or `threshold`.
        threshold: For `nb`, `svm` and `knn`: an acronym with no more examples goes to `cosine`.
        vectors: For those and `cosine`: a file of word vectors, in place of the encoder's.
        encoder: A hub name or a folder, in place of the default encoder. False is for none.
        none_of_these: Whether `encoder` may give that answer. By default, if the uses were mined.
    """
    if dictionary is None:
        raise InputError("training needs a dictionary. `mine` makes one from documents")
    trainer = Trainer(method, threshold, vectors, encoder, none_of_these)
    entries = read_dictionary(dictionary)
    return trainer.fit([] if examples is None else read_labelled(examples, entries), entries)


def cross_validate(
    examples: Source,
    dictionary: DictionarySource,
    *,
    method: str | None = None,
    threshold: int | None = None,
    vectors: FilePath | None = None,
    encoder: FilePath | Literal[False] | None = None,
) -> pd.DataFrame:
    """Five-fold held-out predictions for `examples`, to give to `score`. Arguments as `train`."""
    trainer, entries = Trainer(method, threshold, vectors, encoder), read_dictionary(dictionary)
    return trainer.held_out(read_labelled(examples, entries), entries)
