"""One acronym's classifier. scikit-learn fits it, and it is kept as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.utils import resample

ENOUGH = 10  # an expansion with fewer examples is oversampled to this many
NEIGHBOURS = 5
# How much each kind of feature counts. Chosen by cross-validation, as is the smoothing.
WEIGHTS = {"stem": 1.0, "direction": 1.0, "position": 0.5, "tag": 0.3, "formation": 0.1}
VECTOR_WEIGHT = 0.6
SMOOTHING = 0.1


class Features(NamedTuple):
    lexical: Sequence[list[str]]
    vectors: np.ndarray

    def take(self, rows: Sequence[int] | np.ndarray) -> "Features":
        return Features([self.lexical[row] for row in rows], self.vectors[rows])

    def names(self) -> list[str]:
        return sorted({name for names in self.lexical for name in names})

    def matrix(self, names: list[str]) -> sparse.csr_matrix:
        """No entry is negative, as naive Bayes needs: a vector's two signs get a column each."""
        present = CountVectorizer(analyzer=list, vocabulary=names).transform(self.lexical)
        lengths = [np.linalg.norm([_weight(name) for name in own]) for own in self.lexical]
        lexical = present.multiply([list(map(_weight, names))]).multiply(1 / np.c_[lengths])
        signed = np.hstack([self.vectors, -self.vectors]).clip(0) * VECTOR_WEIGHT
        return sparse.hstack([lexical, sparse.csr_matrix(signed)], format="csr")


def _weight(name: str) -> float:
    return WEIGHTS[name.partition(" ")[0]]


@dataclass
class Linear:
    """Naive Bayes or a support vector machine: either comes down to a score per expansion."""

    classes: np.ndarray
    names: list[str]
    weights: np.ndarray  # [classes, columns]
    offsets: np.ndarray  # [classes]

    def probabilities(self, features: Features) -> np.ndarray:
        return softmax(features.matrix(self.names) @ self.weights.T + self.offsets, axis=1)


@dataclass
class Neighbours:
    """The examples themselves. `rows` lists each as often as oversampling drew it."""

    classes: np.ndarray
    lexical: Sequence[list[str]]
    vectors: np.ndarray
    labels: np.ndarray
    rows: np.ndarray

    def probabilities(self, features: Features) -> np.ndarray:
        examples = Features(self.lexical, self.vectors)
        names = examples.names()
        voters = KNeighborsClassifier(NEIGHBOURS, algorithm="brute")
        voters.fit(examples.matrix(names)[self.rows], self.labels[self.rows])
        return voters.predict_proba(features.matrix(names))


def oversampled(labels: np.ndarray) -> np.ndarray:
    """Every row once, then rows drawn again until each label has enough."""
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    short = [rows for rows in groups if len(rows) < ENOUGH]
    again = [resample(rows, n_samples=ENOUGH - len(rows), random_state=0) for rows in short]
    return np.concatenate([np.arange(len(labels)), *again])


def fit_classifier(method: str, features: Features, labels: np.ndarray) -> Linear | Neighbours:
    classes, rows, names = np.unique(labels), oversampled(labels), features.names()
    if method == "knn":
        return Neighbours(classes, *features, labels, rows)
    matrix = features.matrix(names)[rows]
    if method == "nb" or len(classes) == 1:  # a machine needs two classes to separate
        bayes = MultinomialNB(alpha=SMOOTHING).fit(matrix, labels[rows])
        weights, offsets = bayes.feature_log_prob_, bayes.class_log_prior_
    else:
        machine = LinearSVC(max_iter=100_000, random_state=0).fit(matrix, labels[rows])
        weights, offsets = machine.coef_, machine.intercept_
        if len(classes) == 2:
            weights, offsets = np.vstack([-weights, weights]), np.hstack([-offsets, offsets])
    return Linear(classes, names, weights.astype(np.float32), offsets)
