"""The words of each sense: P(W|S) and P(W|S,Y)."""

import numpy as np
import polars as pl
from scipy.sparse import coo_array

from dwsi_ppl.arrays import EMPTY, normalised, sums
from dwsi_ppl.findings.target import Target


def sense_words(target: Target) -> np.ndarray:
    """P(W|S) as [senses, vocabulary]. Words that drift are averaged over the sense's uses."""
    senses = target.senses
    if len(senses.word_probs) == 1:
        return senses.word_probs[0]
    weights = normalised(sums(target.period, senses.probabilities, target.periods.size).T)
    return np.einsum("st,tsw->sw", weights, senses.word_probs)


def distinctive(target: Target, top: int) -> list[np.ndarray]:
    """For each sense, the words that do most to set it apart. A lone sense has its commonest."""
    probs = sense_words(target).astype(float)
    others = normalised((1 - np.eye(len(probs))) * target.senses.probabilities.sum(0)) @ probs
    # The root favours a telling word over one that is merely frequent.
    lift = np.log((probs + 1e-12) / (others + 1e-12)) if len(probs) > 1 else 1
    scores = np.where(target.describing, np.sqrt(probs) * lift, -np.inf)
    return list(np.argsort(-scores, kind="stable")[:, :top])


def overall(target: Target, top: int) -> pl.DataFrame:
    """Columns `sense word probability`, the most distinctive words first."""
    probs, vocabulary = sense_words(target), pl.Series(target.vocabulary)
    return pl.concat(
        pl.DataFrame({"sense": sense, "word": vocabulary.gather(words), "probability": row[words]})
        for sense, words, row in zip(
            target.senses.ids, distinctive(target, top), probs, strict=True
        )
    )


def by_period(target: Target, top: int) -> pl.DataFrame:
    """Columns `sense year word probability`, the likeliest first.

    Only words that a period saw in that sense are listed. Where the model's words do not drift,
    a probability is the word's part of the sense's tokens in that period.
    """
    senses, size = target.senses, len(target.vocabulary)
    uses, slots = np.nonzero(target.words != EMPTY)
    words, period = target.words[uses, slots], target.period[uses]
    weights = senses.probabilities[uses]
    if senses.model.mixed:
        weights = normalised(weights * sense_words(target).T[words])
    frames = []
    for index, sense in enumerate(senses.ids):
        counts = coo_array((weights[:, index], (period, words)), (target.periods.size, size))
        counts.sum_duplicates()
        rows, columns = counts.coords
        if len(senses.word_probs) > 1:
            probability = senses.word_probs[rows, index, columns]
        else:
            probability = counts.data / counts.sum(1).clip(1e-30)[rows]
        year = (
            target.periods.starts[rows]
            if target.dated
            else pl.Series([None] * len(rows), dtype=pl.Int64)
        )
        frame = pl.DataFrame(
            {"sense": sense, "year": year, "word": columns, "probability": probability}
        )
        ranked = frame.filter(counts.data >= 0.5).sort(
            "year", "probability", "word", descending=[False, True, False]
        )
        frames.append(ranked.filter(pl.int_range(pl.len()).over("year") < top))
    listed = pl.concat(frames)
    return listed.with_columns(word=pl.Series(target.vocabulary).gather(listed["word"]))
