"""The evidence that the pooled model weighs: what speaks for each expansion, in each use.

Each kind is an array [uses, expansions]. Saved models hold their weights under these names. "Like"
means a cosine of encoder vectors, "words" a cosine of TF-IDF rows, and "by log count" a product
with log(1 + the expansion's examples), which lets a weight change as examples accumulate.
"""

from typing import NamedTuple

import msgspec
import numpy as np

from dwsi_ppl.acronyms.embedding import unit
from dwsi_ppl.acronyms.logit import Evidence

RIDGE = 0.5  # the penalty of each acronym's kernel ridge regression
LEAST_SCORE = 0.05  # Its scores are raised to this before their logarithm is taken.
TIME_SCALE = 2.0  # the years over which the relevance of another use falls by a factor e
RARE = 2.5  # An expansion with fewer examples is rare.


class KeptExamples(msgspec.Struct):
    """What a model keeps of one acronym's training examples."""

    labels: np.ndarray  # [examples]: each one's expansion
    stems: list[list[str]]  # [examples]
    sums: np.ndarray  # [expansions, dimensions]: of `vectors`, before they were rounded
    vectors: np.ndarray  # [examples, dimensions]: centred, in 16 bits
    weights: np.ndarray  # [examples]: for how many training examples each stands
    years: np.ndarray  # [examples], or NaN

    @property
    def members(self) -> np.ndarray:
        """[examples, expansions]: whether the example is of that expansion."""
        return self.labels[:, None] == np.arange(len(self.sums))

    def highest(self, similarity: np.ndarray) -> np.ndarray:
        """From [uses, examples] to the highest value for each expansion, or 0 if it has none."""
        return np.stack([similarity[:, mask].max(1, initial=0) for mask in self.members.T], 1)


class UseBlock(NamedTuple):
    """Some uses of the acronym."""

    vectors: np.ndarray  # [uses, dimensions]
    expansion_words: np.ndarray  # [uses, expansions]: TF-IDF cosines
    example_words: np.ndarray  # [uses, examples]: TF-IDF cosines
    use_words: np.ndarray  # [uses, uses]: TF-IDF cosines
    spelt_out: np.ndarray  # [uses, expansions]: whether the text holds the expansion
    years: np.ndarray  # [uses], or NaN
    left_out: np.ndarray  # [uses, examples]: 1 where the use is that example, and must not see it


class ExpansionVectors(NamedTuple):
    vectors: np.ndarray  # [expansions, dimensions]
    like_acronym: np.ndarray  # [expansions]; every context holds the acronym, and leans to these
    subjects: np.ndarray  # [expansions, dimensions]: the mean of the texts most like each


class RidgeRegression:
    """Kernel ridge regression of the one-hot expansions y on an acronym's examples.

        k(u, v) = max(0, cosine of vectors)² + cosine of words,    α = (K + RIDGE · I)⁻¹ y

    Example i, left out, scores exactly yᵢ − αᵢ / (K + RIDGE · I)⁻¹ᵢᵢ (Rifkin & Lippert 2007).
    """

    def __init__(self, examples: KeptExamples, word_cosines: np.ndarray) -> None:
        self._vectors = unit(examples.vectors.astype("f4"))
        kernel = self._kernel(self._vectors, word_cosines)
        inverse = np.linalg.inv(kernel + RIDGE * np.eye(len(kernel)))
        self._alpha = inverse @ examples.members
        self._left_out_scores = examples.members - self._alpha / inverse.diagonal()[:, None]

    def _kernel(self, vectors: np.ndarray, word_cosines: np.ndarray) -> np.ndarray:
        return (vectors @ self._vectors.T).clip(0) ** 2 + word_cosines

    def scores(self, uses: UseBlock) -> np.ndarray:
        if uses.left_out.any():
            return uses.left_out @ self._left_out_scores
        return self._kernel(unit(uses.vectors), uses.example_words) @ self._alpha


def nearness(years: np.ndarray, others: np.ndarray) -> np.ndarray:
    """[years, others]: 1 for the same year or an unknown one, and less for those further apart."""
    return np.nan_to_num(np.exp(-abs(years[:, None] - others) / TIME_SCALE), nan=1)


def context_evidence(
    uses: UseBlock, expansions: ExpansionVectors, examples: KeptExamples, scores: np.ndarray
) -> Evidence:
    """The evidence of each use's text and year. `scores` are the ridge regression's."""
    members, visible = examples.members, 1 - uses.left_out
    sizes, weights = visible @ members, visible * examples.weights
    log_counts = np.log1p(weights @ members)
    log_recent = np.log1p((weights * nearness(uses.years, examples.years)) @ members)

    # [uses, expansions, dimensions]: the sum of the examples that each use may see.
    sums = examples.sums - (uses.left_out @ members)[..., None] * uses.vectors[:, None]
    sums[sizes == 0] = 0  # Otherwise rounding error would be left.
    lengths = np.linalg.norm(sums, axis=-1)
    vectors, example_vectors = unit(uses.vectors), examples.vectors.astype("f4")
    like = {
        "like expansion": vectors @ expansions.vectors.T,
        "like examples": np.einsum("ud,ued->ue", vectors, unit(sums)),
        "like closest example": examples.highest(vectors @ unit(example_vectors).T * visible),
        "like acronym": np.broadcast_to(expansions.like_acronym, sizes.shape),
        "like texts of its subject": vectors @ expansions.subjects.T,
    }
    # The mean resultant length is the cosine that a typical example has with their sum.
    typical = lengths / (visible * np.linalg.norm(example_vectors, axis=1) @ members).clip(1e-6)
    shared_words = uses.example_words * visible
    closest_words = examples.highest(shared_words)
    return {
        **like,
        **{f"{kind}, by log count": cosines * log_counts for kind, cosines in like.items()},
        "unlike its examples": (typical - like["like examples"]).clip(0) * log_counts,
        "examples' distinctness": lengths / sizes.clip(1),
        "words of expansion": uses.expansion_words,
        "words of closest example": closest_words,
        "root of words of closest example": closest_words**0.5,
        "words of all examples": shared_words @ members / sizes.clip(1) ** 0.5,
        "spelt out": uses.spelt_out,
        "classifier": scores,
        "log of classifier, by log count": np.log(scores.clip(LEAST_SCORE, 1)) * log_counts,
        "no example": sizes == 0,
        "log count": log_counts,
        "log count of its time": log_recent - log_counts,
    }


def with_none(evidence: Evidence, barred: np.ndarray) -> Evidence:
    """Add a last choice, "none of these". `barred` expansions count as missing from the dictionary.

    As in the Good–Turing estimate, an unseen expansion is likelier where many examples are of rare
    ones.
    """
    counts = np.expm1(evidence["log count"]) * ~barred
    total, rare = counts.sum(1), ((counts < RARE) * counts).sum(1)
    for_none = {
        "none": np.ones(len(total)),
        "none, by log count": np.log1p(total),
        "none, by rare expansions": np.log((rare + 0.5) / (total + 1)),
    }
    zeros = np.zeros(barred.shape)
    return {
        kind: np.column_stack([evidence.get(kind, zeros), for_none.get(kind, zeros[:, 0])])
        for kind in [*evidence, *for_none]
    }
