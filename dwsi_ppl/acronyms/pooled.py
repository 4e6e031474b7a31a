"""The `encoder` method: a conditional logit whose few weights all acronyms share.

Each expansion gets a row of evidence, and its score is that row times the weights. In training an
example's evidence leaves out every example with its text, which keeps the probabilities calibrated.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from math import hypot, log

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.feature_extraction import DictVectorizer

from dwsi_ppl.acronyms.dictionary import Dictionary
from dwsi_ppl.acronyms.embedding import Embed, centre, unit
from dwsi_ppl.acronyms.examples import Example, by_acronym, labels
from dwsi_ppl.acronyms.words import stems

# The kinds of evidence, with their weights before any training.
PRIOR_WEIGHTS = {
    "like expansion": 8.0,
    "like expansion, by log count": -2.0,
    "like examples": 7.0,
    "like examples, by log count": 0.7,
    "examples' distinctness": -1.5,
    "words of expansion": 4.0,
    "words of closest example": 8.0,
    "words of all examples": 2.0,
    "log count": 0.2,
    "no example": 0.4,
}
_PRIOR_SPREAD = 0.5  # of a weight's logarithm: training scales a weight, and keeps its sign
_CENTRE_SAMPLE = 3000
_BLOCK = 512  # contexts compared at once


@dataclass
class Memory:
    """What is kept of one acronym's examples."""

    labels: np.ndarray  # [examples]
    stems: list[list[str]]  # [examples]
    sums: np.ndarray  # [expansions, dimensions], of centred context vectors


@dataclass
class Pooled:
    context_centre: np.ndarray
    expansion_centre: np.ndarray
    documents: int
    document_counts: dict[str, int]
    memories: dict[str, Memory]
    weights: dict[str, float]

    @classmethod
    def fit(cls, examples: Sequence[Example], dictionary: Dictionary, embed: Embed) -> "Pooled":
        expansions = list(chain(*dictionary.values()))
        sample = expansions[:: len(expansions) // _CENTRE_SAMPLE + 1]
        vectors = embed([example.text for example in examples])
        contexts = stems([example.context for example in examples])
        documents = contexts + stems(sample)
        counts = Counter(stem for document in documents for stem in sorted(set(document)))
        model = cls(
            centre(vectors), centre(embed(sample)), len(documents), counts, {}, PRIOR_WEIGHTS
        )
        for acronym, rows in by_acronym(examples).items():
            own = labels([examples[row] for row in rows], dictionary)
            members = np.eye(len(dictionary[acronym]), dtype=np.float32)[own]
            sums = members.T @ (vectors[rows] - model.context_centre)
            model.memories[acronym] = Memory(own, [contexts[row] for row in rows], sums)
        blocks = list(model._evidence(examples, dictionary, embed, held_out=True))
        right = labels([examples[row] for rows, _ in blocks for row in rows], dictionary)
        model.weights = _fit_weights([evidence for _, evidence in blocks], right)
        return model

    def probabilities(
        self, examples: Sequence[Example], dictionary: Dictionary, embed: Embed
    ) -> Iterator[tuple[list[int], np.ndarray]]:
        """Blocks of rows of one acronym, with their probabilities [rows, expansions]."""
        for rows, evidence in self._evidence(examples, dictionary, embed, held_out=False):
            scores = sum(weight * evidence[kind] for kind, weight in self.weights.items())
            yield rows, softmax(scores, axis=1)

    def _evidence(
        self, examples: Sequence[Example], dictionary: Dictionary, embed: Embed, held_out: bool
    ) -> Iterator[tuple[list[int], dict[str, np.ndarray]]]:
        """Blocks of rows, with each kind of evidence as [rows, expansions]."""
        groups = by_acronym(examples)
        expansions = [expansion for acronym in groups for expansion in dictionary[acronym]]
        meanings = dict(
            zip(expansions, unit(embed(expansions) - self.expansion_centre), strict=True)
        )
        spellings = dict(zip(expansions, stems(expansions), strict=True))
        vectors = embed([example.text for example in examples]) - self.context_centre
        contexts = stems([example.context for example in examples])
        texts, _ = pd.factorize(pd.Series([example.text for example in examples]))
        for acronym, group in groups.items():
            listed = np.stack([meanings[expansion] for expansion in dictionary[acronym]])
            memory = self.memories.get(acronym) or Memory(np.empty(0, int), [], 0 * listed)
            known = [*map(spellings.__getitem__, dictionary[acronym]), *memory.stems]
            bags = self._bags([*known, *(contexts[row] for row in group)])
            known_bags, own_bags = bags[: len(known)].T, bags[len(known) :]
            for start in range(0, len(group), _BLOCK):
                rows = group[start : start + _BLOCK]
                overlaps = (own_bags[start : start + _BLOCK] @ known_bags).toarray()
                hidden = np.zeros((len(rows), len(memory.labels)))
                if held_out:
                    hidden[texts[rows, None] == texts[group]] = 1
                yield rows, _weigh_up(vectors[rows], listed, memory, overlaps, hidden)

    def _bags(self, texts: list[list[str]]) -> sparse.csr_matrix:
        """TF-IDF rows of unit length, with columns for these texts' stems alone."""
        bags = []
        for text in texts:
            bag = {stem: (1 + log(n)) * self._rarity(stem) for stem, n in Counter(text).items()}
            length = hypot(*bag.values())
            bags.append({stem: weight / length for stem, weight in bag.items()})
        return DictVectorizer().fit_transform(bags)

    def _rarity(self, stem: str) -> float:
        return 1 + log((1 + self.documents) / (1 + self.document_counts.get(stem, 0)))


def _weigh_up(
    contexts: np.ndarray,  # [rows, dimensions]
    meanings: np.ndarray,  # [expansions, dimensions]
    memory: Memory,
    overlaps: np.ndarray,  # [rows, expansions + examples], cosines of words
    hidden: np.ndarray,  # [rows, examples], 1 where the example has the row's own text
) -> dict[str, np.ndarray]:
    members = memory.labels == np.c_[: len(meanings)]  # [expansions, examples]
    counts = (1 - hidden) @ members.T
    log_counts = np.log1p(counts)
    sums = memory.sums - (hidden @ members.T)[..., None] * contexts[:, None]
    sums[counts == 0] = 0  # and not rounding error
    like_expansion = unit(contexts) @ meanings.T
    like_examples = np.einsum("rd,red->re", unit(contexts), unit(sums))
    shared = overlaps[:, len(meanings) :] * (1 - hidden)
    return {
        "like expansion": like_expansion,
        "like expansion, by log count": like_expansion * log_counts,
        "like examples": like_examples,
        "like examples, by log count": like_examples * log_counts,
        "examples' distinctness": np.linalg.norm(sums, axis=-1) / counts.clip(1),
        "words of expansion": overlaps[:, : len(meanings)],
        "words of closest example": np.stack([shared[:, m].max(1, initial=0) for m in members], 1),
        "words of all examples": shared @ members.T / counts.clip(1) ** 0.5,
        "log count": log_counts,
        "no example": counts == 0,
    }


def _fit_weights(blocks: list[dict[str, np.ndarray]], right: np.ndarray) -> dict[str, float]:
    """The most probable weights, given evidence and each row's right expansion."""
    tables = [np.stack([block[kind] for kind in PRIOR_WEIGHTS], -1) for block in blocks]
    evidence = np.concatenate([table.reshape(-1, table.shape[-1]) for table in tables])
    sizes = np.concatenate([np.full(len(table), table.shape[1]) for table in tables])
    starts, prior = sizes.cumsum() - sizes, np.array([*PRIOR_WEIGHTS.values()])
    observed = evidence[starts + right].sum(0)

    def loss(log_scales: np.ndarray) -> tuple[float, np.ndarray]:
        weights = prior * np.exp(log_scales)
        scores = evidence @ weights
        totals = np.logaddexp.reduceat(scores, starts)
        expected = np.exp(scores - totals.repeat(sizes)) @ evidence
        pull = log_scales / _PRIOR_SPREAD**2
        value = totals.sum() - observed @ weights + pull @ log_scales / 2
        return value, (expected - observed) * weights + pull

    best = minimize(loss, 0 * prior, jac=True, bounds=[(-2, 2)] * len(prior))
    return dict(zip(PRIOR_WEIGHTS, (prior * np.exp(best.x)).tolist(), strict=True))
