"""The words and stems by which contexts and expansions are compared."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import Stemmer

from dwsi_ppl.features.tokens import WORD, Tokeniser

_TOKENISER = Tokeniser(normal_form=False)  # Saved models depend on this setting.


def all_words(texts: Sequence[str]) -> list[list[str]]:
    """Each text's words as written, without special characters."""
    return pl.Series(texts, dtype=pl.String).str.normalize("NFC").str.extract_all(WORD).to_list()


def content_words(texts: Sequence[str]) -> list[list[str]]:
    """Each text's lower-cased words, without stop words."""
    frame = pl.DataFrame({"text": texts}, schema={"text": pl.String})
    return frame.select(_TOKENISER.words(pl.col("text"))).to_series().to_list()


def stem(words: Sequence[str]) -> list[str]:
    # Porter's rules are frozen, so a saved model's stems keep their meaning.
    return list(Stemmer.Stemmer("porter", 0).stemWords(words))


def stems(texts: Sequence[str]) -> list[list[str]]:
    return [stem(words) for words in content_words(texts)]


def spelt_out(texts: list[list[str]], phrases: list[list[str]]) -> np.ndarray:
    """[texts, phrases]: whether the text holds the phrase's words in a row."""
    lines = [f" {' '.join(words)} " for words in texts]
    runs = [f" {' '.join(words)} " for words in phrases]
    return np.array([[run in line and not run.isspace() for run in runs] for line in lines])
