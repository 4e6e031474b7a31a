"""The system of Jaber & Martínez (2021): a classifier per acronym, or else cosine similarity."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from dwsi_ppl.acronyms.classifiers import Features, Linear, Neighbours, fit_classifier
from dwsi_ppl.acronyms.dictionary import Dictionary
from dwsi_ppl.acronyms.embedding import Embed
from dwsi_ppl.acronyms.examples import Example, by_acronym, labels
from dwsi_ppl.acronyms.features import lexical_features, mean_word_vector, summed_vectors
from dwsi_ppl.acronyms.words import stems

_SHARPNESS = 10  # turns cosines into rough probabilities, and changes no prediction


@dataclass
class Hybrid:
    mean_word: np.ndarray
    classifiers: dict[str, Linear | Neighbours]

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
                own = [examples[row] for row in rows]
                features = Features(lexical_features(own), vectors[rows])
                classifiers[acronym] = fit_classifier(method, features, labels(own, dictionary))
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
                table = softmax(_SHARPNESS * summed @ meanings.T, axis=1)
            else:
                table = softmax(_SHARPNESS * _stem_cosines(contexts, expansions), axis=1)
            yield rows, table


def _stem_cosines(contexts: list[str], expansions: list[str]) -> np.ndarray:
    rows, columns = ([set(text) for text in stems(texts)] for texts in (contexts, expansions))
    return np.array([[len(a & b) / max(1, len(a) * len(b)) ** 0.5 for b in columns] for a in rows])
