"""The terms to rank, and vectors for the words around them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.discovery import phrases
from dwsi_ppl.discovery.phrases import Phrases
from dwsi_ppl.discovery.spool import GAP, TokenBatch, TokenSpool
from dwsi_ppl.errors import InputError
from dwsi_ppl.features import corpus_model
from dwsi_ppl.features.tokens import Tokeniser

FEWEST_USES = 20  # of a word or a phrase
FEWEST_WORDS, MOST_WORDS = 10, 30_000
DIMENSIONS = 128
LEARNT_FROM = 6_000_000  # the tokens that are sampled for the vectors and phrases
RUN = 500  # They are sampled in runs of this length.
FUNCTION_WORD = 20  # A function word is at least this many times as common as the mean neighbour.


class Lexicon(NamedTuple):
    terms: list[str]  # the words, and then the phrases
    term: np.ndarray  # for each id of the spool, or -1
    phrases: Phrases
    neighbours: list[str]
    neighbour: np.ndarray  # for each id of the spool; a rare word gets the number after the last
    is_content: np.ndarray  # [neighbours + 1]
    vectors: np.ndarray  # [neighbours + 1, places + 1, dimensions]

    def find(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each use's term, and its first and last token."""
        places = np.flatnonzero((terms := self.term[ids]) >= 0)
        phrase, first, last = self.phrases.find(ids)
        phrase += len(self.terms) - len(self.phrases.keys)
        return np.append(terms[places], phrase), np.append(places, first), np.append(places, last)


def learn(spool: TokenSpool, batches: Iterable[TokenBatch], tokeniser: Tokeniser) -> Lexicon:
    words, counts = spool.words, spool.counts()
    word = pl.col("word")
    is_term = word.str.contains(r"\p{L}") & ~tokeniser.is_stop_word(word)
    is_content = words.to_frame().select(is_term).to_series().to_numpy()
    commonest = np.lexsort((words.rank("ordinal").to_numpy(), -counts))[: np.count_nonzero(counts)]
    chosen = commonest[(is_content & (counts >= FEWEST_USES))[commonest]][:MOST_WORDS]
    if len(chosen) < FEWEST_WORDS:
        raise InputError(
            f"too little text: {len(chosen)} words have {FEWEST_USES} uses, and a ranking needs "
            f"{FEWEST_WORDS} such words"
        )
    rng = np.random.default_rng(0)
    sample = [_thinned(batch.ids, LEARNT_FROM / counts.sum(), rng) for batch in batches]
    found = phrases.learn(sample, words, is_content, FEWEST_USES)

    near = commonest[: corpus_model.WORDS]
    neighbour = _numbers(near, len(words), len(near))
    function_rate = max(corpus_model.FUNCTION_RATE, FUNCTION_WORD / len(near))
    is_informative = is_content[near] & (counts[near] / counts.sum() <= function_rate)
    dimensions = min(DIMENSIONS, max(is_informative.sum() // 2, 1))
    vectors = corpus_model.word_vectors(
        [neighbour[ids] for ids in sample], is_informative, dimensions
    )
    return Lexicon(
        [*words.gather(chosen), *found.names(words)],
        _numbers(chosen, len(words), -1),
        found,
        words.gather(near).to_list(),
        neighbour,
        np.append(is_content[near], False),
        corpus_model.as_neighbours(vectors, is_informative),
    )


def _thinned(ids: np.ndarray, part: float, rng: np.random.Generator) -> np.ndarray:
    """About this `part` of the tokens, in runs, with a gap for each cut."""
    kept = (rng.random(len(ids) // RUN + 1) < part).repeat(RUN)[: len(ids)]
    return np.where(kept, ids, GAP)[kept | np.roll(kept, corpus_model.NEAR)]


def _numbers(chosen: np.ndarray, size: int, others: int) -> np.ndarray:
    """For each id, its place among the `chosen` ones, or else `others`."""
    numbers = np.full(size, others, np.int32)
    numbers[chosen] = range(len(chosen))
    return numbers
