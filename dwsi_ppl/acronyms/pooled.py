"""The `encoder` method: a conditional logit (see `logit.py`) whose weights all acronyms share.

    P(expansion e | use u) ∝ exp(Σₖ weightₖ · evidenceₖ[u, e])

The weights are fitted to the examples, each of which is left out when it is scored. That keeps
the probabilities calibrated. An open model has one more choice, "none of these". A closed model
instead draws on the topics of neighbouring texts (see `neighbours.py`).
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from math import hypot, log
from pathlib import Path

import msgspec
import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer

from dwsi_ppl.acronyms import logit
from dwsi_ppl.acronyms.dictionary import Dictionary
from dwsi_ppl.acronyms.embedding import Embed, centre, unit
from dwsi_ppl.acronyms.evidence import (
    ExpansionVectors,
    KeptExamples,
    RidgeRegression,
    UseBlock,
    context_evidence,
    with_none,
)
from dwsi_ppl.acronyms.examples import Example, by_acronym, labels
from dwsi_ppl.acronyms.neighbours import TextGraph, averaged_with_neighbours, with_shared_doubt
from dwsi_ppl.acronyms.words import spelt_out, stem, stems

# The prior means of the weights. `experiments/acronym_priors.py` refits them.
PRIOR_WEIGHTS = json.loads(Path(__file__).with_name("pooled_weights.json").read_bytes())
KEPT_IF_CLOSED, KEPT_IF_OPEN = 400, 50  # the most examples that are kept of one expansion
RARITY_POWER, RARITY_CAP = 0.7, 50  # See `rarity_bonus`. Cross-validation chose them.
CENTRE_SAMPLE = 3000  # the most expansions that count towards their centre and the word counts
BLOCK = 512  # the uses of an acronym that are compared with each other


class Pooled(msgspec.Struct, tag="pooled"):
    context_centre: np.ndarray
    expansion_centre: np.ndarray
    documents: int  # the texts from which `document_counts` were taken
    document_counts: dict[str, int]  # by stem
    examples: dict[str, KeptExamples]  # by acronym
    weights: dict[str, float]  # by kind of evidence
    reads_wider_text: bool  # whether a use's words come from `_wider_stems`
    rarity_power: float
    rarity_cap: int | None

    def check(self, dictionary: Dictionary) -> None:
        """Raise an error if the parts of a loaded model do not fit together."""
        (dimensions,) = {*self.context_centre.shape, *self.expansion_centre.shape}
        if not self.weights or self.weights.keys() - set(chain(*PRIOR_WEIGHTS.values())):
            raise ValueError("the weights are not of known kinds")
        for acronym, kept in self.examples.items():
            size, expansions = len(kept.stems), len(dictionary[acronym])
            arrays = kept.sums, kept.vectors, kept.labels, kept.weights, kept.years
            shapes = (expansions, dimensions), (size, dimensions), (size,), (size,), (size,)
            if tuple(array.shape for array in arrays) != shapes:
                raise ValueError(f"the arrays of {acronym} have the wrong shapes")

    @property
    def is_open(self) -> bool:
        """Whether "none of these" is a choice."""
        return "none" in self.weights

    @property
    def _uses_topics(self) -> bool:
        return "topic like expansion" in self.weights

    @classmethod
    def fit(
        cls, examples: Sequence[Example], dictionary: Dictionary, embed: Embed, is_open: bool
    ) -> "Pooled":
        examples, stand_for = _subsample(examples, KEPT_IF_OPEN if is_open else KEPT_IF_CLOSED)
        expansions = list(chain(*dictionary.values()))
        expansions = expansions[:: len(expansions) // CENTRE_SAMPLE + 1]
        vectors, words = embed([example.text for example in examples]), _wider_stems(examples)
        documents = words + stems(expansions)
        model = cls(
            context_centre=centre(vectors),
            expansion_centre=centre(embed(expansions)),
            documents=len(documents),
            document_counts=Counter(word for text in documents for word in sorted(set(text))),
            examples={},
            weights=PRIOR_WEIGHTS["always"] | PRIOR_WEIGHTS["open" if is_open else "closed"],
            reads_wider_text=True,
            rarity_power=RARITY_POWER,
            rarity_cap=RARITY_CAP,
        )
        years, groups = _years(examples), by_acronym(examples)
        embed(list(groups))  # One batch is faster than a call for each acronym.
        for acronym, rows in groups.items():
            right = labels([examples[row] for row in rows], dictionary)
            centred = model._less_acronym(acronym, vectors[rows] - model.context_centre, embed)
            model.examples[acronym] = KeptExamples(
                labels=right,
                stems=[words[row] for row in rows],
                sums=np.eye(len(dictionary[acronym]), dtype=np.float32)[right].T @ centred,
                vectors=centred.astype(np.float16),
                weights=stand_for[rows],
                years=years[rows],
            )
        if examples:
            model.weights = model._fit_weights(examples, dictionary, embed)
        return model

    def _fit_weights(
        self, examples: Sequence[Example], dictionary: Dictionary, embed: Embed
    ) -> dict[str, float]:
        """An open model learns "none of these" from each expansion that has only one example."""
        blocks, answers, barred = [], [], []
        for rows, _, evidence in self._evidence(examples, dictionary, embed, training=True):
            right = labels([examples[row] for row in rows], dictionary)
            if self.is_open:
                none = evidence["no example"].shape[1]
                withheld = np.eye(none, dtype=bool)[right] & evidence["no example"]
                evidence = with_none(evidence, withheld)
                right = np.where(withheld.any(1), none, right)
                barred.append(np.pad(withheld, ((0, 0), (0, 1))))
            blocks.append(evidence)
            answers.append(right)
        return logit.fit_weights(blocks, np.concatenate(answers), self.weights, barred)

    def probabilities(
        self, examples: Sequence[Example], dictionary: Dictionary, embed: Embed
    ) -> Iterator[tuple[list[int], np.ndarray]]:
        """Blocks of rows of one acronym, with their probabilities [rows, choices]."""
        for rows, uses, evidence in self._evidence(examples, dictionary, embed, training=False):
            if self.is_open:
                choices = with_none(evidence, barred=np.zeros_like(evidence["no example"]))
                table = logit.probabilities(choices, self.weights)
                closest = evidence["like closest example"].max(1)
                table = with_shared_doubt(table, unit(uses.vectors), closest)
            else:
                table = logit.probabilities(evidence, self.weights)
            if self._uses_topics:
                vectors = unit(uses.vectors)
                table = averaged_with_neighbours(table, vectors, uses.use_words, uses.years)
            yield rows, table

    def rarity_bonus(self, counts: np.ndarray) -> np.ndarray:
        """What a closed model multiplies its probabilities by, before it chooses.

        A near tie then goes to the expansion with fewer examples, which raises the official F1.
        """
        return (counts.clip(0, self.rarity_cap) + 1) ** -self.rarity_power

    def _evidence(
        self, examples: Sequence[Example], dictionary: Dictionary, embed: Embed, training: bool
    ) -> Iterator[tuple[list[int], UseBlock, logit.Evidence]]:
        """Blocks of rows of one acronym. In `training`, the examples are those that were kept."""
        groups = by_acronym(examples)
        all_expansions = [expansion for acronym in groups for expansion in dictionary[acronym]]
        embed(all_expansions)  # One batch is faster than a call for each acronym.
        spellings = dict(zip(all_expansions, stems(all_expansions), strict=True))
        meanings = {word: unit(embed(dictionary[word]) - self.expansion_centre) for word in groups}
        vectors = embed([example.text for example in examples]) - self.context_centre
        acronym_vectors = unit(embed(list(groups)) - self.expansion_centre)
        years = _years(examples)
        if self.reads_wider_text:
            words = _wider_stems(examples)
        else:
            words = stems([example.context for example in examples])
        new = 0 if training else len(examples)
        graph = self._graph(examples[:new], vectors[:new], words[:new])
        subjects = graph.subjects(meanings)

        for (acronym, group), acronym_vector in zip(groups.items(), acronym_vectors, strict=True):
            listed = meanings[acronym]
            expansions = ExpansionVectors(listed, listed @ acronym_vector, subjects[acronym])
            kept = self.examples.get(acronym) or _no_examples(listed)
            spelt = [spellings[expansion] for expansion in dictionary[acronym]]
            bags = self._tf_idf([*spelt, *kept.stems, *(words[row] for row in group)])
            expansion_bags, example_bags = bags[: len(spelt)], bags[len(spelt) : -len(group)]
            use_bags = bags[-len(group) :]
            ridge = RidgeRegression(kept, (example_bags @ example_bags.T).toarray())
            topics = graph.topics(acronym) if self._uses_topics else None
            for start in range(0, len(group), BLOCK):
                block = slice(start, start + BLOCK)
                rows, bags = group[block], use_bags[block]
                uses = UseBlock(
                    vectors=self._less_acronym(acronym, vectors[rows], embed),
                    expansion_words=(bags @ expansion_bags.T).toarray(),
                    example_words=(bags @ example_bags.T).toarray(),
                    use_words=(bags @ bags.T).toarray(),
                    spelt_out=spelt_out([words[row] for row in rows], spelt),
                    years=years[rows],
                    left_out=np.eye(len(rows), len(kept.stems), start) * training,
                )
                evidence = context_evidence(uses, expansions, kept, ridge.scores(uses))
                if topics is not None:  # Those of the examples come first, and the uses' last.
                    use_topics = topics[-len(group) :][block]
                    cosines = use_topics @ topics[: len(kept.stems)].T * (1 - uses.left_out)
                    evidence["topic like expansion"] = use_topics @ listed.T
                    evidence["topic like closest example's"] = kept.highest(cosines)
                yield rows, uses, evidence

    def _less_acronym(self, acronym: str, vectors: np.ndarray, embed: Embed) -> np.ndarray:
        """An open model projects out the acronym's vector, which makes all its uses look alike."""
        if not self.is_open:
            return vectors
        direction = unit(embed([acronym]) - self.context_centre)
        return vectors - vectors @ direction.T * direction

    def _graph(
        self, uses: Sequence[Example], vectors: np.ndarray, words: list[list[str]]
    ) -> TextGraph:
        """The kept examples of all acronyms, followed by these uses."""
        acronyms = [acronym for acronym, kept in self.examples.items() for _ in kept.stems]
        texts = [text for kept in self.examples.values() for text in kept.stems]
        return TextGraph(
            acronyms + [use.acronym for use in uses],
            np.vstack([*(kept.vectors for kept in self.examples.values()), vectors], dtype="f4"),
            lambda: self._tf_idf(texts + words),
        )

    def _tf_idf(self, texts: list[list[str]]) -> sparse.csr_matrix:
        """Rows of unit length, with a column for each stem of these texts, known or not."""
        bags = []
        for text in texts:
            bag = {word: (1 + log(n)) * self.idf(word) for word, n in Counter(text).items()}
            length = hypot(*bag.values())
            bags.append({word: weight / length for word, weight in bag.items()})
        return DictVectorizer().fit_transform(bags)

    def idf(self, stem: str) -> float:
        return 1 + log((1 + self.documents) / (1 + self.document_counts.get(stem, 0)))


def _no_examples(expansions: np.ndarray) -> KeptExamples:
    empty = np.empty(0)
    return KeptExamples(empty, [], np.zeros_like(expansions), expansions[:0], empty, empty)


def _subsample(examples: Sequence[Example], most: int) -> tuple[list[Example], np.ndarray]:
    """Up to `most` distinct texts of each expansion, spread over time, and the weight of each."""
    distinct = {(e.acronym, e.text): e for e in reversed(examples)}
    groups: dict[tuple[str, str | None], list[Example]] = {}
    for example in sorted(distinct.values(), key=lambda e: e.year or 0):
        groups.setdefault((example.acronym, example.expansion), []).append(example)
    kept, weights = [], []
    for group in groups.values():
        count = min(len(group), most)
        kept += [group[row] for row in np.linspace(0, len(group) - 1, count).astype(int)]
        weights += [len(group) / count] * count
    return kept, np.array(weights)


def _wider_stems(examples: Sequence[Example]) -> list[list[str]]:
    """The stems of each wider text, less the acronym, and the two words that stand beside it."""
    texts = stems([example.wider or example.context for example in examples])
    for text, example in zip(texts, examples, strict=True):
        acronym = stem([example.acronym.lower(), example.word.lower()])
        text[:] = [word for word in text if word not in acronym]
        text += [f"<{word}" for word in example.left.lower().split()[-1:]]
        text += [f">{word}" for word in example.right.lower().split()[:1]]
    return texts


def _years(examples: Sequence[Example]) -> np.ndarray:
    return np.array([example.year for example in examples], float)
