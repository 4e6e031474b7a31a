"""What speaks for each of an acronym's expansions, given what is kept of its examples."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dwsi_ppl.acronyms.embedding import unit

_RIDGE, _WORDS = 0.5, 1.0  # of the classifier; the second is the weight of words beside vectors
_RECENT = 2.0  # years, over which another use's say fades by e


@dataclass
class Memory:
    """One acronym's examples. A model of format 1 has only the first three fields."""

    labels: np.ndarray  # [examples]
    stems: list[list[str]]  # [examples]
    sums: np.ndarray  # [expansions, dimensions], of centred context vectors
    vectors: np.ndarray | None = None  # [examples, dimensions]
    weights: np.ndarray | None = None  # [examples]: for how many each stands
    years: np.ndarray | None = None  # [examples], or NaN


class Contexts(NamedTuple):
    """Some uses of the acronym."""

    vectors: np.ndarray  # [rows, dimensions]
    like_expansions: np.ndarray  # [rows, expansions]: cosines of words
    like_examples: np.ndarray  # [rows, examples]: the same
    spelt_out: np.ndarray  # [rows, expansions]
    years: np.ndarray
    own: np.ndarray  # [rows, examples]: 1 where the row is that example, and must not see it
    like_each_other: np.ndarray  # [rows, rows]: cosines of words


class Meanings(NamedTuple):
    vectors: np.ndarray  # [expansions, dimensions]
    like_acronym: np.ndarray  # [expansions]; every context holds it, and so leans to these
    subjects: np.ndarray  # [expansions, dimensions]


def nearness(years: np.ndarray, others: np.ndarray) -> np.ndarray:
    """[years, others]: 1 for the same year, or an unknown one."""
    return np.nan_to_num(np.exp(-abs(years[:, None] - others) / _RECENT), nan=1)


def weigh_up(
    contexts: Contexts, meanings: Meanings, memory: Memory, scores: np.ndarray | None
) -> dict[str, np.ndarray]:
    """Each kind of evidence as [rows, expansions]. Format 1 has no classifier's `scores`."""
    members, seen = memory.labels == np.c_[: len(memory.sums)], 1 - contexts.own
    kept, vectors = seen @ members.T, unit(contexts.vectors)
    weighted = seen if memory.weights is None else seen * memory.weights
    log_counts = np.log1p(weighted @ members.T)
    sums = memory.sums - (contexts.own @ members.T)[..., None] * contexts.vectors[:, None]
    sums[kept == 0] = 0  # and not rounding error
    like_expansion = vectors @ meanings.vectors.T
    like_examples = np.einsum("rd,red->re", vectors, unit(sums))
    lengths = np.linalg.norm(sums, axis=-1)
    shared = contexts.like_examples * seen
    evidence = {
        "like expansion": like_expansion,
        "like expansion, by log count": like_expansion * log_counts,
        "like examples": like_examples,
        "like examples, by log count": like_examples * log_counts,
        "examples' distinctness": lengths / kept.clip(1),
        "words of expansion": contexts.like_expansions,
        "words of closest example": _closest(shared, memory),
        "words of all examples": shared @ members.T / kept.clip(1) ** 0.5,
        "log count": log_counts,
        "no example": kept == 0,
    }
    if scores is None or memory.vectors is None or memory.years is None:
        return evidence
    recent = np.log1p((weighted * nearness(contexts.years, memory.years)) @ members.T)
    examples, like_subject = memory.vectors.astype("f4"), vectors @ meanings.subjects.T
    nearest = _closest(vectors @ unit(examples).T * seen, memory)
    usual = lengths / (seen * np.linalg.norm(examples, axis=1) @ members.T).clip(1e-6)
    return evidence | {
        "classifier": scores,
        "log of classifier, by log count": np.log(scores.clip(0.05, 1)) * log_counts,
        "like closest example": nearest,
        "like closest example, by log count": nearest * log_counts,
        "unlike its examples": (usual - like_examples).clip(0) * log_counts,
        "root of words of closest example": evidence["words of closest example"].clip(0) ** 0.5,
        "like acronym": meanings.like_acronym + 0 * log_counts,
        "like acronym, by log count": meanings.like_acronym * log_counts,
        "like texts of its subject": like_subject,
        "like texts of its subject, by log count": like_subject * log_counts,
        "spelt out": contexts.spelt_out,
        "log count of its time": recent - log_counts,
    }


def weigh_topics(
    topics: np.ndarray, of_examples: np.ndarray, own: np.ndarray, meanings: Meanings, memory: Memory
) -> dict[str, np.ndarray]:
    """Evidence from the topics of some uses and of the examples. `own` is as in `Contexts`."""
    return {
        "topic like expansion": topics @ meanings.vectors.T,
        "topic like closest example's": _closest(topics @ of_examples.T * (1 - own), memory),
    }


def _closest(likeness: np.ndarray, memory: Memory) -> np.ndarray:
    """Of [rows, examples], the highest for each expansion."""
    parts = (likeness[:, memory.labels == label] for label in range(len(memory.sums)))
    return np.stack([part.max(1, initial=0) for part in parts], 1)


class Classifier:
    """Kernel ridge regression of the expansions on the examples' vectors and words."""

    def __init__(self, memory: Memory, like_each_other: np.ndarray) -> None:
        assert memory.vectors is not None
        self._vectors = unit(memory.vectors.astype("f4"))
        self._targets = np.eye(len(memory.sums))[memory.labels]
        kernel = self._kernel(self._vectors, like_each_other)
        inverse = np.linalg.inv(kernel + _RIDGE * np.eye(len(kernel)))
        self._weights, self._leverage = inverse @ self._targets, inverse.diagonal()[:, None]

    def _kernel(self, vectors: np.ndarray, words: np.ndarray) -> np.ndarray:
        return (vectors @ self._vectors.T).clip(0) ** 2 + _WORDS * words

    def scores(self, contexts: Contexts) -> np.ndarray:
        """An example gets exactly what a classifier that never saw it would give."""
        fresh = self._kernel(unit(contexts.vectors), contexts.like_examples) @ self._weights
        held_out = contexts.own @ (self._targets - self._weights / self._leverage)
        return np.where(contexts.own.any(1, keepdims=True), held_out, fresh)


def with_none(evidence: dict[str, np.ndarray], barred: np.ndarray) -> dict[str, np.ndarray]:
    """With a last choice, "none of these". It is likelier where many expansions are rare."""
    counts = np.expm1(evidence["log count"]) * ~barred
    total, rare = counts.sum(1), ((counts < 2.5) * counts).sum(1)
    own = {
        "none": np.ones(len(total)),
        "none, by log count": np.log1p(total),
        "none, by rare expansions": np.log((rare + 0.5) / (total + 1)),
    }
    zeros = np.zeros(barred.shape)
    return {
        kind: np.column_stack([evidence.get(kind, zeros), own.get(kind, zeros[:, 0])])
        for kind in [*evidence, *own]
    }
