"""The `encoder` method: a conditional logit whose few weights all acronyms share.

In training, an example's evidence leaves it out, which keeps the probabilities calibrated.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from math import hypot, log

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer

from dwsi_ppl.acronyms import logit
from dwsi_ppl.acronyms.dictionary import Dictionary
from dwsi_ppl.acronyms.embedding import Embed, centre, unit
from dwsi_ppl.acronyms.evidence import (
    Classifier,
    Contexts,
    Meanings,
    Memory,
    weigh_topics,
    weigh_up,
    with_none,
)
from dwsi_ppl.acronyms.examples import Example, by_acronym, labels
from dwsi_ppl.acronyms.neighbours import Texts, with_company, with_votes
from dwsi_ppl.acronyms.words import stem, stems

# The kinds of evidence, with their weights before any training.
PRIOR_WEIGHTS = {
    "like expansion": 8.0,
    "like expansion, by log count": -2.0,
    "like examples": 4.0,
    "like examples, by log count": 0.7,
    "examples' distinctness": -1.5,
    "words of expansion": 4.0,
    "words of closest example": 2.0,
    "words of all examples": 2.0,
    "log count": 0.2,
    "no example": 0.4,
    "like closest example": 1.0,
    "spelt out": 2.0,
    "log count of its time": 0.5,
    "root of words of closest example": 2.0,
    "like acronym": -2.5,
    "like acronym, by log count": 0.8,
    "like texts of its subject": 4.0,
    "like texts of its subject, by log count": -0.8,
    "classifier": 2.0,
    "log of classifier, by log count": 0.3,
    "like closest example, by log count": 0.5,
    "unlike its examples": -2.0,
}
# A mined use has its whole document, and needs no neighbours to tell its topic.
TOPIC_WEIGHTS = {"topic like expansion": 4.0, "topic like closest example's": 4.0}
NONE_WEIGHTS = {"none": 3.0, "none, by log count": 0.5, "none, by rare expansions": 0.5}
# The examples that are kept of an expansion, and of one that was mined.
_MOST, _MOST_MINED = 400, 50
_FAVOUR_RARE, _PLENTY = 0.7, 50
_CENTRE_SAMPLE = 3000
_BLOCK = 512  # contexts compared at once


@dataclass
class Pooled:
    context_centre: np.ndarray
    expansion_centre: np.ndarray
    documents: int
    document_counts: dict[str, int]
    memories: dict[str, Memory]
    weights: dict[str, float]

    @property
    def is_open(self) -> bool:
        """Whether "none of these" is a choice."""
        return "none" in self.weights

    @property
    def _has_topics(self) -> bool:
        return self.weights.keys() >= TOPIC_WEIGHTS.keys()

    def favours(self, counts: np.ndarray) -> np.ndarray:
        """What to multiply probabilities by before choosing, given each expansion's examples.

        A near tie then goes to the rarer, which in cross-validation raised the official F1.
        """
        if self.is_open:
            return np.ones(len(counts) + 1)
        if "classifier" not in self.weights:  # format 1
            return (counts + 1) ** -0.3
        return (counts.clip(max=_PLENTY) + 1) ** -_FAVOUR_RARE

    @classmethod
    def fit(
        cls, examples: Sequence[Example], dictionary: Dictionary, embed: Embed, is_open: bool
    ) -> "Pooled":
        examples, stand_for = _sampled(examples, _MOST_MINED if is_open else _MOST)
        expansions = list(chain(*dictionary.values()))
        sample = expansions[:: len(expansions) // _CENTRE_SAMPLE + 1]
        vectors, words = embed([example.text for example in examples]), _words(examples)
        documents = words + stems(sample)
        counts = Counter(stem for document in documents for stem in sorted(set(document)))
        prior = PRIOR_WEIGHTS | (NONE_WEIGHTS if is_open else TOPIC_WEIGHTS)
        model = cls(centre(vectors), centre(embed(sample)), len(documents), counts, {}, prior)
        years, groups = _years(examples), by_acronym(examples)
        embed(list(groups))  # all at once
        for acronym, rows in groups.items():
            own = labels([examples[row] for row in rows], dictionary)
            centred = model._without(acronym, vectors[rows] - model.context_centre, embed)
            sums = np.eye(len(dictionary[acronym]), dtype=np.float32)[own].T @ centred
            kept = centred.astype(np.float16), stand_for[rows], years[rows]
            model.memories[acronym] = Memory(own, [words[row] for row in rows], sums, *kept)
        if examples:
            model.weights = model._fitted(examples, dictionary, embed)
        return model

    def _fitted(
        self, examples: Sequence[Example], dictionary: Dictionary, embed: Embed
    ) -> dict[str, float]:
        """An expansion's only example shows what one is like that the dictionary lacks."""
        blocks, barred, right = [], [], []
        for rows, _, evidence in self._evidence(examples, dictionary, embed, held_out=True):
            own = labels([examples[row] for row in rows], dictionary)
            is_own = np.eye(evidence["log count"].shape[1], dtype=bool)[own]
            unseen = is_own & evidence["no example"] & self.is_open
            if self.is_open:
                evidence, own = with_none(evidence, unseen), np.where(unseen.any(1), -1, own)
                unseen = np.pad(unseen, ((0, 0), (0, 1)))
            blocks.append(evidence)
            barred.append(unseen)
            right.append(own % unseen.shape[1])
        return logit.fit_weights(blocks, np.concatenate(right), self.weights, barred)

    def _without(self, acronym: str, vectors: np.ndarray, embed: Embed) -> np.ndarray:
        """All its uses are alike in holding it, and that would hide one with a new meaning."""
        if not self.is_open:
            return vectors
        own = unit(embed([acronym]) - self.context_centre)
        return vectors - vectors @ own.T * own

    def probabilities(
        self, examples: Sequence[Example], dictionary: Dictionary, embed: Embed
    ) -> Iterator[tuple[list[int], np.ndarray]]:
        """Blocks of rows of one acronym, with their probabilities [rows, expansions and none]."""
        for rows, uses, evidence in self._evidence(examples, dictionary, embed, held_out=False):
            if self.is_open:
                choices = with_none(evidence, np.zeros(evidence["log count"].shape, bool))
                table = logit.probabilities(choices, self.weights)
                closest = evidence["like closest example"].max(1)
                table = with_company(table, unit(uses.vectors), closest)
            else:
                table = logit.probabilities(evidence, self.weights)
            if self._has_topics:
                table = with_votes(table, unit(uses.vectors), uses.like_each_other, uses.years)
            yield rows, table

    def _evidence(
        self, examples: Sequence[Example], dictionary: Dictionary, embed: Embed, held_out: bool
    ) -> Iterator[tuple[list[int], Contexts, dict[str, np.ndarray]]]:
        """Blocks of rows. If they are `held_out`, they are the very examples that were kept."""
        groups, is_new = by_acronym(examples), "classifier" in self.weights
        expansions = [expansion for acronym in groups for expansion in dictionary[acronym]]
        embed(expansions)  # all at once
        meanings = {own: unit(embed(dictionary[own]) - self.expansion_centre) for own in groups}
        spellings = dict(zip(expansions, stems(expansions), strict=True))
        vectors = embed([example.text for example in examples]) - self.context_centre
        words = _words(examples) if is_new else stems([example.context for example in examples])
        years, names = _years(examples), unit(embed(list(groups)) - self.expansion_centre)
        asked = slice(0 if held_out else None)
        texts = self._texts(examples[asked], vectors[asked], words[asked]) if is_new else None
        subjects = texts.subjects(meanings) if texts else {}
        for (acronym, group), name in zip(groups.items(), names, strict=True):
            listed = meanings[acronym]
            spelt = [spellings[expansion] for expansion in dictionary[acronym]]
            none = np.empty(0)
            blank = Memory(none.astype(int), [], 0 * listed, listed[:0], none, none)
            memory = self.memories.get(acronym, blank)
            bags = self._bags([*spelt, *memory.stems, *(words[row] for row in group)])
            ends = len(spelt), len(spelt) + len(memory.stems)
            of_expansions, of_examples, own = bags[: ends[0]], bags[slice(*ends)], bags[ends[1] :]
            classifier = is_new and Classifier(memory, (of_examples @ of_examples.T).toarray())
            known = Meanings(listed, listed @ name, subjects.get(acronym, 0 * listed))
            topics = texts.topics(acronym) if texts and self._has_topics else None
            for start in range(0, len(group), _BLOCK):
                rows, block = group[start : start + _BLOCK], own[start : start + _BLOCK]
                contexts = Contexts(
                    self._without(acronym, vectors[rows], embed),
                    (block @ of_expansions.T).toarray(),
                    (block @ of_examples.T).toarray(),
                    np.array([_spelt_out(words[row], spelt) for row in rows]),
                    years[rows],
                    np.eye(len(rows), len(memory.stems), start) * held_out,
                    (block @ block.T).toarray(),
                )
                scores = classifier.scores(contexts) if classifier else None
                evidence = weigh_up(contexts, known, memory, scores)
                if topics is not None:
                    pair = topics[start - len(group) :][:_BLOCK], topics[: len(memory.stems)]
                    evidence |= weigh_topics(*pair, contexts.own, known, memory)
                yield rows, contexts, evidence

    def _texts(
        self, asked: Sequence[Example], vectors: np.ndarray, words: list[list[str]]
    ) -> Texts:
        kept = self.memories
        theirs = [own.vectors for own in kept.values() if own.vectors is not None]
        return Texts(
            [name for name, own in kept.items() for _ in own.stems] + [e.acronym for e in asked],
            np.concatenate([*theirs, vectors], dtype="f4"),
            lambda: self._bags([*chain(*(own.stems for own in kept.values())), *words]),
        )

    def _bags(self, texts: list[list[str]]) -> sparse.csr_matrix:
        """TF-IDF rows of unit length, with columns for these texts' stems alone."""
        bags = []
        for text in texts:
            bag = {stem: (1 + log(n)) * self.rarity(stem) for stem, n in Counter(text).items()}
            length = hypot(*bag.values())
            bags.append({stem: weight / length for stem, weight in bag.items()})
        return DictVectorizer().fit_transform(bags)

    def rarity(self, stem: str) -> float:
        return 1 + log((1 + self.documents) / (1 + self.document_counts.get(stem, 0)))


def _sampled(examples: Sequence[Example], most: int) -> tuple[list[Example], np.ndarray]:
    """Each text once, and of an expansion so many, spread over time. Each stands for some more."""
    firsts = {(e.acronym, e.text): e for e in reversed(examples)}
    groups: dict[tuple[str, str | None], list[Example]] = {}
    for example in sorted(firsts.values(), key=lambda e: e.year or 0):
        groups.setdefault((example.acronym, example.expansion), []).append(example)
    kept, weights = [], []
    for own in groups.values():
        rows = np.linspace(0, len(own) - 1, count := min(len(own), most)).astype(int)
        kept += [own[row] for row in rows]
        weights += [len(own) / count] * count
    return kept, np.array(weights)


def _words(examples: Sequence[Example]) -> list[list[str]]:
    """The stems of the wider text, and the very words that stand next to the acronym."""
    found = stems([example.wider or example.context for example in examples])
    for own, example in zip(found, examples, strict=True):
        itself = stem([example.acronym.lower(), example.word.lower()])
        own[:] = [word for word in own if word not in itself]
        own += [f"<{word}" for word in example.left.lower().split()[-1:]]
        own += [f">{word}" for word in example.right.lower().split()[:1]]
    return found


def _spelt_out(words: list[str], expansions: list[list[str]]) -> list[bool]:
    text = f" {' '.join(words)} "
    return [bool(own) and f" {' '.join(own)} " in text for own in expansions]


def _years(examples: Sequence[Example]) -> np.ndarray:
    return np.array([example.year for example in examples], float)
