"""A small language model, learnt from the company that words keep in the user's own documents.

It stands in for a pretrained one. Words and their neighbours share a space, which is the SVD of
their positive pointwise mutual information. A slot is the sum of its neighbours' vectors, and its
substitutes are the words nearest to that.
"""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from dwsi_ppl.features.substitutes import GUESSES, Slots
from dwsi_ppl.features.tokens import LETTER, Tokeniser

FEWEST_TOKENS = 500_000
WORDS, SUBSTITUTES, DIMENSIONS = 8000, 3000, 192
# A neighbour has a vector for each of these places, and one for standing anywhere near.
PLACES = {-2: 0.5, -1: 1.0, 1: 1.0, 2: 0.5}  # with their weights in a slot
NEAR = 5  # tokens a side, in learning
REACH, FADING = 15, 6.0  # in a slot, where a word's weight falls by e per FADING tokens
FUNCTION_WEIGHT = 0.75  # of a function word in its place; merely near, it has none
FUNCTION_RATE = 0.005  # a word this frequent is a function word, listed or not
PRIOR_PAIRS = 2  # added to the seen and the expected, so that rare pairs say little
SHARPNESS = 8.0  # log odds of a substitute, per unit of cosine
_TEXTS_AT_ONCE = 4_000_000  # characters


class CorpusModel:
    """`table` has each `word`, the commonest first, its `vectors`, and whether it `is_content`.

    The vectors are of unit length in 8 bits: one for each place, one for near, and its own.
    """

    def __init__(self, table: pl.DataFrame, tokeniser: Tokeniser) -> None:
        self.table, self._tokeniser = table, tokeniser
        vectors = table["vectors"].to_numpy().reshape(len(table), len(PLACES) + 2, -1)
        self.fingerprint = hashlib.sha256(vectors.tobytes()).hexdigest()
        vectors, content = vectors / np.float32(127), table["is_content"].to_numpy()
        self._neighbours = as_neighbours(vectors, content)
        rows = np.flatnonzero(content)[:SUBSTITUTES]
        self.words, self._own = table["word"][rows].to_list(), vectors[rows, -1]

    def slots(
        self,
        lefts: Sequence[str],
        rights: Sequence[str],
        progress: Callable[[int], None] | None = None,
    ) -> Slots:
        """The slot between each left and right text."""
        sides = pl.DataFrame({"left": lefts, "right": rights}).select(
            self._tokeniser.running(pl.col("left")).list.reverse(),
            self._tokeniser.running(pl.col("right")),
        )
        vectors = np.zeros((len(sides), self._own.shape[1]), np.float32)
        for offset in (*range(-REACH, 0), *range(1, REACH + 1)):
            tokens = sides["left" if offset < 0 else "right"]
            ids = _ids(tokens.list.get(abs(offset) - 1, null_on_oob=True), self.table["word"])
            vectors += np.exp(-abs(offset) / FADING) * self._neighbours[ids, -1]
            if offset in PLACES:
                vectors += PLACES[offset] * self._neighbours[ids, list(PLACES).index(offset)]
        vectors = unit(vectors)
        cosines = vectors @ self._own.T
        guesses = np.argpartition(-cosines, GUESSES, axis=1)[:, :GUESSES]
        probabilities = softmax(SHARPNESS * np.take_along_axis(cosines, guesses, 1), axis=1)
        probabilities *= vectors.any(1, keepdims=True)
        if progress:
            progress(len(vectors))
        return Slots(vectors, guesses.astype(np.int32), probabilities, self.words, pretrained=False)


def may_suffice(texts: pl.Series) -> bool:
    return texts.str.len_bytes().sum() >= FEWEST_TOKENS


def learn(texts: pl.Series, tokeniser: Tokeniser) -> CorpusModel | None:
    """None if there is too little text, or it has too few words."""
    part = texts.str.len_chars().cum_sum() // _TEXTS_AT_ONCE
    tokens = [
        own.select(tokeniser.running(pl.col("text")).list.concat(pl.lit([""] * NEAR)))["text"]
        .explode()
        .cast(pl.Categorical(pl.Categories.random()))
        for _, own in texts.rename("text").to_frame().group_by(part, maintain_order=True)
    ]
    if sum(map(len, tokens)) - NEAR * len(texts) < FEWEST_TOKENS:
        return None
    table = _commonest(tokens, tokeniser)
    if table["is_content"].sum() < SUBSTITUTES // 3:
        return None
    ids = [_ids(own.cast(pl.String), table["word"]) for own in tokens]
    vectors = word_vectors(ids, table["is_content"].to_numpy(), DIMENSIONS)
    packed = np.round(127 * vectors).astype(np.int8).reshape(len(table), -1)
    return CorpusModel(table.with_columns(vectors=pl.Series(packed)), tokeniser)


def _commonest(tokens: list[pl.Series], tokeniser: Tokeniser) -> pl.DataFrame:
    word, count = pl.col("word"), pl.col("count")
    counts = pl.concat(
        own.rename("word").value_counts().cast({"word": pl.String}) for own in tokens
    )
    counts = counts.remove(word == "").group_by("word").sum()
    is_function = tokeniser.is_stop_word(word) | (count > FUNCTION_RATE * count.sum())
    counts = counts.with_columns(is_content=word.str.contains(LETTER) & ~is_function)
    return counts.sort(count, word, descending=True).head(WORDS).drop("count")


def _ids(tokens: pl.Series, words: pl.Series) -> np.ndarray:
    """Any other token gets the number after the last word's."""
    codes = tokens.cast(pl.Enum(words), strict=False).to_physical()
    return codes.cast(pl.Int32).fill_null(len(words)).to_numpy()


def _associations(ids: list[np.ndarray], content: np.ndarray) -> sparse.csr_array:
    """[words, kinds of neighbour x words]: rows of unit length for content words, else empty."""
    after = {offset: _pairs(ids, offset, len(content)) for offset in range(1, NEAR + 1)}
    pairs = after | {-offset: counts.T for offset, counts in after.items()}
    only_content = sparse.diags_array(content.astype(np.float32))
    kinds = [*(pairs[place] for place in PLACES), sum(pairs.values()) @ only_content]
    rows = only_content @ sparse.hstack(list(map(_ppmi, kinds)), "csr")
    return sparse.diags_array(rows.power(2).sum(1).clip(1e-12) ** -0.5) @ rows


def _pairs(ids: list[np.ndarray], offset: int, words: int) -> sparse.csr_array:
    """[words, words]: how often the column's word stands so far after the row's."""
    size = words + 1
    cells = np.concatenate([own[:-offset] * size + own[offset:] for own in ids])
    cells, counts = np.unique(cells, return_counts=True)
    return sparse.csr_array((counts.astype(np.float32), divmod(cells, size)), (size, size))[
        :-1, :-1
    ]


def _ppmi(counts: sparse.csr_array) -> sparse.coo_array:
    """With the neighbours' frequencies smoothed, as by Levy, Goldberg & Dagan (2015)."""
    pairs, neighbours = counts.tocoo(), counts.sum(0) ** 0.75
    expected = counts.sum(1)[pairs.row] * (neighbours / neighbours.sum())[pairs.col]
    values = np.log((pairs.data + PRIOR_PAIRS) / (expected + PRIOR_PAIRS)).clip(0)
    return sparse.coo_array((values, pairs.coords), pairs.shape)


def word_vectors(ids: list[np.ndarray], content: np.ndarray, dimensions: int) -> np.ndarray:
    """[words, kinds of neighbour + 1, dimensions]. The first axis tells only of frequency."""
    from sklearn.utils.extmath import randomized_svd  # slow to import

    with threadpool_limits(1):  # rounding would depend on the number of cores
        own, scales, neighbours = randomized_svd(
            _associations(ids, content).tocsc(), dimensions + 1, n_iter=2, random_state=0
        )
    kinds = np.vstack([neighbours.T, own]).reshape(-1, len(own), len(scales))
    return unit((kinds.swapaxes(0, 1) * np.sqrt(scales))[..., 1:])


def as_neighbours(vectors: np.ndarray, content: np.ndarray) -> np.ndarray:
    """What each of `word_vectors` adds to a slot. A last row of zeros serves unknown words."""
    weighted = np.pad(vectors[:, :-1], ((0, 1), (0, 0), (0, 0))).astype(np.float32)
    weighted[np.append(~content, False), : len(PLACES)] *= FUNCTION_WEIGHT
    return weighted


def unit(vectors: np.ndarray) -> np.ndarray:
    """Those of no length, but for rounding, stay so."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 1e-5, lengths, np.inf)
