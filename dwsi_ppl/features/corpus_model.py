"""The corpus model: word vectors learnt from the user's documents, in place of a pretrained model.

The method is the SVD of positive pointwise mutual information (Levy, Goldberg & Dagan 2015):

    PPMI[w, c] = max(0, log((n(w, c) + a) / (n(w) p(c) + a))),    p(c) ∝ n(c) ** 0.75

Here w is a word, c is a neighbour at a certain position, and a is PRIOR_PAIRS. The SVD puts words
and neighbours in one space. A slot, the place where a target stood, is the weighted sum of its
neighbours' vectors, and its substitutes are the words nearest to that sum.
"""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from dwsi_ppl.arrays import unit
from dwsi_ppl.features.substitutes import GUESSES, Slots
from dwsi_ppl.features.tokens import LETTER, Tokeniser

FEWEST_TOKENS = 500_000
WORDS, SUBSTITUTES, DIMENSIONS = 8000, 3000, 192
# A neighbour has a vector for each of these places, and one for standing anywhere near.
PLACES = {-2: 0.5, -1: 1.0, 1: 1.0, 2: 0.5}  # with their weights in a slot
NEAR = 5  # tokens on each side that count as near, in learning
REACH, FADING = 15, 6.0  # A slot sums REACH tokens a side, weighted by exp(-distance / FADING).
FUNCTION_WEIGHT = 0.75  # of a function word at one of the PLACES. Elsewhere it has no weight.
FUNCTION_RATE = 0.005  # A word this frequent is a function word, whether it is listed or not.
PRIOR_PAIRS = 2  # added to the seen and the expected, so that rare pairs say little
SHARPNESS = 8.0  # log odds of a substitute, per unit of cosine
_TEXTS_AT_ONCE = 4_000_000  # characters


class CorpusModel:
    """`table` has each `word`, the commonest first, its `vectors`, and whether it `is_content`.

    A word has a unit vector as a neighbour at each of the PLACES, one as a neighbour anywhere near,
    and one as a substitute. They are stored in 8 bits.
    """

    def __init__(self, table: pl.DataFrame, tokeniser: Tokeniser) -> None:
        self.table, self._tokeniser = table, tokeniser
        vectors = table["vectors"].to_numpy().reshape(len(table), len(PLACES) + 2, -1)
        self.fingerprint = hashlib.sha256(vectors.tobytes()).hexdigest()
        vectors, content = vectors / np.float32(127), table["is_content"].to_numpy()
        self._neighbours = as_neighbours(vectors, content)
        rows = np.flatnonzero(content)[:SUBSTITUTES]
        self.words, self._substitutes = table["word"][rows].to_list(), vectors[rows, -1]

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
        vectors = np.zeros((len(sides), self._substitutes.shape[1]), np.float32)
        for offset in (*range(-REACH, 0), *range(1, REACH + 1)):
            tokens = sides["left" if offset < 0 else "right"]
            ids = _ids(tokens.list.get(abs(offset) - 1, null_on_oob=True), self.table["word"])
            vectors += np.exp(-abs(offset) / FADING) * self._neighbours[ids, -1]
            if offset in PLACES:
                vectors += PLACES[offset] * self._neighbours[ids, list(PLACES).index(offset)]
        vectors = unit(vectors)
        cosines = vectors @ self._substitutes.T
        guesses = np.argpartition(-cosines, GUESSES, axis=1)[:, :GUESSES]
        probabilities = softmax(SHARPNESS * np.take_along_axis(cosines, guesses, 1), axis=1)
        probabilities *= vectors.any(1, keepdims=True)
        if progress:
            progress(len(vectors))
        return Slots(vectors, guesses.astype(np.int32), probabilities, self.words, pretrained=False)


def may_suffice(texts: pl.Series) -> bool:
    """A quick test: with fewer bytes than FEWEST_TOKENS, `learn` would return None."""
    return texts.str.len_bytes().sum() >= FEWEST_TOKENS


def learn(texts: pl.Series, tokeniser: Tokeniser) -> CorpusModel | None:
    """Learn the model, or return None if there is too little text or it has too few words."""
    part_number = texts.str.len_chars().cum_sum() // _TEXTS_AT_ONCE
    tokens = [
        part.select(tokeniser.running(pl.col("text")).list.concat(pl.lit([""] * NEAR)))["text"]
        .explode()
        .cast(pl.Categorical(pl.Categories.random()))
        for _, part in texts.rename("text").to_frame().group_by(part_number, maintain_order=True)
    ]
    if sum(map(len, tokens)) - NEAR * len(texts) < FEWEST_TOKENS:
        return None
    table = _commonest(tokens, tokeniser)
    if table["is_content"].sum() < SUBSTITUTES // 3:
        return None
    ids = [_ids(part.cast(pl.String), table["word"]) for part in tokens]
    vectors = word_vectors(ids, table["is_content"].to_numpy(), DIMENSIONS)
    packed = np.round(127 * vectors).astype(np.int8).reshape(len(table), -1)
    return CorpusModel(table.with_columns(vectors=pl.Series(packed)), tokeniser)


def _commonest(tokens: list[pl.Series], tokeniser: Tokeniser) -> pl.DataFrame:
    word, count = pl.col("word"), pl.col("count")
    counts = pl.concat(
        part.rename("word").value_counts().cast({"word": pl.String}) for part in tokens
    )
    counts = counts.remove(word == "").group_by("word").sum()
    is_function = tokeniser.is_stop_word(word) | (count > FUNCTION_RATE * count.sum())
    counts = counts.with_columns(is_content=word.str.contains(LETTER) & ~is_function)
    return counts.sort(count, word, descending=True).head(WORDS).drop("count")


def _ids(tokens: pl.Series, words: pl.Series) -> np.ndarray:
    """Each token's position among the `words`. An unknown token gets `len(words)`."""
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
    cells = np.concatenate([part[:-offset] * size + part[offset:] for part in ids])
    cells, counts = np.unique(cells, return_counts=True)
    table = sparse.csr_array((counts.astype(np.float32), divmod(cells, size)), (size, size))
    return table[:-1, :-1]


def _ppmi(counts: sparse.csr_array) -> sparse.coo_array:
    pairs, neighbours = counts.tocoo(), counts.sum(0) ** 0.75
    expected = counts.sum(1)[pairs.row] * (neighbours / neighbours.sum())[pairs.col]
    values = np.log((pairs.data + PRIOR_PAIRS) / (expected + PRIOR_PAIRS)).clip(0)
    return sparse.coo_array((values, pairs.coords), pairs.shape)


def word_vectors(ids: list[np.ndarray], content: np.ndarray, dimensions: int) -> np.ndarray:
    """[words, kinds of neighbour + 1, dimensions]. Drops the SVD's first axis, of frequency."""
    from sklearn.utils.extmath import randomized_svd  # slow to import

    with threadpool_limits(1):  # rounding would depend on the number of cores
        words, scales, neighbours = randomized_svd(
            _associations(ids, content).tocsc(), dimensions + 1, n_iter=2, random_state=0
        )
    kinds = np.vstack([neighbours.T, words]).reshape(-1, len(words), len(scales))
    return unit((kinds.swapaxes(0, 1) * np.sqrt(scales))[..., 1:])


def as_neighbours(vectors: np.ndarray, content: np.ndarray) -> np.ndarray:
    """What each of `word_vectors` adds to a slot. A last row of zeros serves unknown words."""
    weighted = np.pad(vectors[:, :-1], ((0, 1), (0, 0), (0, 0))).astype(np.float32)
    weighted[np.append(~content, False), : len(PLACES)] *= FUNCTION_WEIGHT
    return weighted
