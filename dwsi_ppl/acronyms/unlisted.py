"""Uses that fit none of the expansions, grouped into those that the dictionary may lack."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn.cluster import AgglomerativeClustering

from dwsi_ppl.acronyms.embedding import unit
from dwsi_ppl.acronyms.examples import Example, by_acronym
from dwsi_ppl.acronyms.pooled import Pooled
from dwsi_ppl.acronyms.words import content_words, stem

_APART = 0.7  # the mean cosine distance at which two clusters stay apart
_FEWEST, _MOST = 3, 4000  # texts
_WORDS = 5


def clusters(examples: Sequence[Example], vectors: np.ndarray, scorer: Pooled) -> list[str | None]:
    """For each example, the telling words of its cluster, if it is in one."""
    names: list[str | None] = [None] * len(examples)
    for acronym, own in by_acronym(examples).items():
        if len(rows := np.array(own[:: len(own) // _MOST + 1])) < _FEWEST:
            continue
        centred = unit(vectors[rows] - scorer.context_centre)
        method = AgglomerativeClustering(
            None, metric="precomputed", linkage="average", distance_threshold=_APART
        )
        labels = method.fit_predict((1 - centred @ centred.T).clip(0))
        for label in np.flatnonzero(np.bincount(labels) >= _FEWEST):
            members = rows[labels == label]
            name = _telling_words(acronym, [examples[row] for row in members], scorer)
            for row in members:
                names[row] = name
    return names


def _telling_words(acronym: str, examples: list[Example], scorer: Pooled) -> str:
    texts = content_words([example.wider or example.context for example in examples])
    counts = Counter(word for text in texts for word in sorted({*text}) if word.isalpha())
    itself = {acronym.lower(), f"{acronym.lower()}s"}
    rarities = dict(zip(counts, map(scorer.rarity, stem(list(counts))), strict=True))
    ranked = sorted(counts.keys() - itself, key=lambda word: (-counts[word] * rarities[word], word))
    return " ".join(ranked[:_WORDS])
