"""One acronym's classifier in the hybrid system: naive Bayes, a linear SVM or nearest neighbours.

scikit-learn fits it, and it is kept as plain arrays, so that a saved model needs no pickle.
"""

from typing import NamedTuple

import msgspec
import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.utils import resample

ENOUGH = 10  # An expansion with fewer examples is oversampled to this many.
NEIGHBOURS = 5
# Cross-validation on SciAD chose how much each kind of feature counts, and the smoothing.
FEATURE_SCALES = {"stem": 1.0, "direction": 1.0, "position": 0.5, "tag": 0.3, "formation": 0.1}
VECTOR_SCALE = 0.6
SMOOTHING = 0.1  # of naive Bayes


class Features(NamedTuple):
    lexical: list[list[str]]  # the names of each example's lexical features
    vectors: np.ndarray  # [examples, dimensions]

    def names(self) -> list[str]:
        return sorted({name for names in self.lexical for name in names})

    def matrix(self, names: list[str]) -> sparse.csr_matrix:
        """No entry is negative, as naive Bayes needs: a vector's two signs get a column each."""
        present = CountVectorizer(analyzer=list, vocabulary=names).transform(self.lexical)
        lengths = [np.linalg.norm(_scales(row)) for row in self.lexical]
        lexical = present.multiply([_scales(names)]).multiply(1 / np.c_[lengths])
        signed = np.hstack([self.vectors, -self.vectors]).clip(0) * VECTOR_SCALE
        return sparse.hstack([lexical, sparse.csr_matrix(signed)], format="csr")


def _scales(names: list[str]) -> list[float]:
    return [FEATURE_SCALES[name.partition(" ")[0]] for name in names]


class LinearClassifier(msgspec.Struct, tag="linear"):
    """Naive Bayes or a support vector machine: P(class) = softmax(weights · features + offsets)."""

    classes: np.ndarray  # the expansions that had examples
    names: list[str]  # of the lexical features
    weights: np.ndarray  # [classes, features]
    offsets: np.ndarray  # [classes]

    def has_shapes(self, dimensions: int) -> bool:
        shape = len(self.classes), len(self.names) + 2 * dimensions
        return self.weights.shape == shape and self.offsets.shape == shape[:1]

    def probabilities(self, features: Features) -> np.ndarray:
        return softmax(features.matrix(self.names) @ self.weights.T + self.offsets, axis=1)


class NeighbourClassifier(msgspec.Struct, tag="knn"):
    """The examples themselves. `rows` lists each as often as oversampling drew it."""

    classes: np.ndarray
    lexical: list[list[str]]
    vectors: np.ndarray
    labels: np.ndarray
    rows: np.ndarray

    def has_shapes(self, dimensions: int) -> bool:
        is_labelled = np.array_equal(np.unique(self.labels[self.rows]), self.classes)
        return is_labelled and self.vectors.shape == (len(self.lexical), dimensions)

    def probabilities(self, features: Features) -> np.ndarray:
        examples = Features(self.lexical, self.vectors)
        names = examples.names()
        voters = KNeighborsClassifier(NEIGHBOURS, algorithm="brute")
        voters.fit(examples.matrix(names)[self.rows], self.labels[self.rows])
        return voters.predict_proba(features.matrix(names))


Classifier = LinearClassifier | NeighbourClassifier


def oversampled(labels: np.ndarray) -> np.ndarray:
    """Every row once, and then rows drawn again until each label has enough."""
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    short = [rows for rows in groups if len(rows) < ENOUGH]
    again = [resample(rows, n_samples=ENOUGH - len(rows), random_state=0) for rows in short]
    return np.concatenate([np.arange(len(labels)), *again])


def fit_classifier(method: str, features: Features, labels: np.ndarray) -> Classifier:
    classes, rows, names = np.unique(labels), oversampled(labels), features.names()
    if method == "knn":
        return NeighbourClassifier(classes, features.lexical, features.vectors, labels, rows)
    matrix = features.matrix(names)[rows]
    if method == "nb" or len(classes) == 1:  # An SVM needs two classes to separate.
        bayes = MultinomialNB(alpha=SMOOTHING).fit(matrix, labels[rows])
        weights, offsets = bayes.feature_log_prob_, bayes.class_log_prior_
    else:
        svm = LinearSVC(max_iter=100_000, random_state=0).fit(matrix, labels[rows])
        weights, offsets = svm.coef_, svm.intercept_
        if len(classes) == 2:  # scikit-learn then gives only the second class's score.
            weights, offsets = np.vstack([-weights, weights]), np.hstack([-offsets, offsets])
    return LinearClassifier(classes, names, weights.astype(np.float32), offsets)
