"""The tokens that our models see, for programs that should not wait for JAX."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.corpus.gather import gather
from dwsi_ppl.corpus.options import FilePath, ReadOptions

WINDOW = 5


class Contexts(NamedTuple):
    """One target, with no label but the number of its gold senses."""

    vocabulary: list[str]
    words: np.ndarray  # [uses, slots]
    years: np.ndarray  # [uses]
    senses: int


def read_contexts(path: FilePath, most_words: int) -> Iterator[tuple[str, Contexts]]:
    """Each target in which two uses share a word, the largest first."""
    options = ReadOptions()
    with gather(path, options) as corpus:
        for name in sorted(corpus.sizes, key=lambda name: -corpus.sizes[name]):
            uses = corpus.uses(name)
            tokens = options.tokeniser.contexts(uses, WINDOW)
            if known := tokens.vocabulary(most_words):
                words = tokens.ids(known)
                years = uses["year"].fill_null(0).cast(pl.Int64).to_numpy()
                senses = max(uses["sense"].drop_nulls().n_unique(), 1)
                yield name, Contexts(known, words, years, senses)
