"""Average-linkage clustering of the uses that fit no expansion, to find what the dictionary lacks.

Two clusters are joined while the mean cosine distance between their uses is under `APART`.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn.cluster import AgglomerativeClustering

from dwsi_ppl.acronyms.embedding import Embed, unit
from dwsi_ppl.acronyms.examples import Example, by_acronym
from dwsi_ppl.acronyms.pooled import Pooled
from dwsi_ppl.acronyms.words import content_words, stem

APART = 0.7
SMALLEST = 3  # the texts that a cluster needs
MOST_TEXTS = 4000  # Of an acronym with more, an even sample is clustered.
NAME_LENGTH = 5  # words


def cluster_names(examples: Sequence[Example], embed: Embed, scorer: Pooled) -> list[str | None]:
    """For each example, the name of its cluster, if it is in one."""
    names: list[str | None] = [None] * len(examples)
    vectors = unit(embed([example.text for example in examples]) - scorer.context_centre)
    linkage = AgglomerativeClustering(
        None, metric="precomputed", linkage="average", distance_threshold=APART
    )
    for acronym, group in by_acronym(examples).items():
        rows = np.array(group[:: len(group) // MOST_TEXTS + 1])
        if len(rows) < SMALLEST:
            continue
        labels = linkage.fit_predict((1 - vectors[rows] @ vectors[rows].T).clip(0))
        for label in np.flatnonzero(np.bincount(labels) >= SMALLEST):
            members = rows[labels == label]
            name = _name(acronym, [examples[row] for row in members], scorer)
            for row in members:
                names[row] = name
    return names


def _name(acronym: str, examples: list[Example], scorer: Pooled) -> str:
    """The cluster's words of highest TF-IDF, other than the acronym."""
    texts = content_words([example.wider or example.context for example in examples])
    counts = Counter(word for text in texts for word in set(text) if word.isalpha())
    words = sorted(counts.keys() - {acronym.lower(), f"{acronym.lower()}s"})
    idf = dict(zip(words, map(scorer.idf, stem(words)), strict=True))
    return " ".join(sorted(words, key=lambda word: -counts[word] * idf[word])[:NAME_LENGTH])
