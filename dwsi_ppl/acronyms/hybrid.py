"""The hybrid system of Jaber & Martínez (2021), from the shared task of SDU@AAAI-21.

An acronym with enough examples gets a classifier. For any other,

    P(expansion e | context c) ∝ exp(SHARPNESS · cos(v(c), v(e))),

where v sums a text's word vectors. Without vectors, v is the set of the text's stems.
"""

from collections.abc import Iterator, Sequence

import msgspec
import numpy as np
from scipy.special import softmax

from dwsi_ppl.acronyms.classifiers import Classifier, Features, fit_classifier
from dwsi_ppl.acronyms.dictionary import Dictionary
from dwsi_ppl.acronyms.embedding import Embed
from dwsi_ppl.acronyms.examples import Example, by_acronym, labels
from dwsi_ppl.acronyms.features import lexical_features, mean_word_vector, summed_vectors
from dwsi_ppl.acronyms.words import stems

SHARPNESS = 10  # It turns cosines into rough probabilities, and changes no prediction.


class Hybrid(msgspec.Struct, tag="hybrid"):
    mean_word: np.ndarray  # It is subtracted from every word vector.
    classifiers: dict[str, Classifier]  # by acronym

    def check(self, dictionary: Dictionary) -> None:
        """Raise an error if the parts of a loaded model do not fit together."""
        for acronym, classifier in self.classifiers.items():
            is_listed = set(classifier.classes) <= set(range(len(dictionary[acronym])))
            if not (is_listed and classifier.has_shapes(len(self.mean_word))):
                raise ValueError(f"the classifier of {acronym} has the wrong arrays")

    @classmethod
    def fit(
        cls,
        examples: Sequence[Example],
        dictionary: Dictionary,
        embed: Embed | None,
        method: str,
        threshold: float,
    ) -> "Hybrid":
        """Acronyms with more than `threshold` examples get a classifier."""
        contexts = [example.context for example in examples]
        mean_word = mean_word_vector(contexts, embed)
        vectors = summed_vectors(contexts, embed, mean_word)
        classifiers = {}
        for acronym, rows in by_acronym(examples).items():
            if len(rows) > threshold:
                group = [examples[row] for row in rows]
                features = Features(lexical_features(group), vectors[rows])
                classifiers[acronym] = fit_classifier(method, features, labels(group, dictionary))
        return cls(mean_word, classifiers)

    def probabilities(
        self, examples: Sequence[Example], dictionary: Dictionary, embed: Embed | None
    ) -> Iterator[tuple[list[int], np.ndarray]]:
        """Per acronym, its rows and their probabilities [rows, expansions]."""
        groups = by_acronym(examples)
        texts = [example.context for example in examples]
        texts += [expansion for acronym in groups for expansion in dictionary[acronym]]
        vectors = dict(zip(texts, summed_vectors(texts, embed, self.mean_word), strict=True))
        for acronym, rows in groups.items():
            contexts, expansions = [texts[row] for row in rows], dictionary[acronym]
            summed = np.stack([vectors[text] for text in contexts])
            if classifier := self.classifiers.get(acronym):
                features = Features(lexical_features([examples[row] for row in rows]), summed)
                table = np.zeros((len(rows), len(expansions)))
                table[:, classifier.classes] = classifier.probabilities(features)
            elif embed:
                meanings = np.stack([vectors[expansion] for expansion in expansions])
                table = softmax(SHARPNESS * summed @ meanings.T, axis=1)
            else:
                table = softmax(SHARPNESS * _stem_cosines(contexts, expansions), axis=1)
            yield rows, table


def _stem_cosines(contexts: list[str], expansions: list[str]) -> np.ndarray:
    rows, columns = ([set(text) for text in stems(texts)] for texts in (contexts, expansions))
    return np.array([[len(a & b) / max(1, len(a) * len(b)) ** 0.5 for b in columns] for a in rows])
