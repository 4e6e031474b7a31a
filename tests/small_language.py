"""Simulated documents with two classes of words, which only the order of their neighbours tells."""

import numpy as np
import pandas as pd

from dwsi_ppl.features import corpus_model

FUNCTION_WORDS = ("of", "the")
_FRAMES = {"kind": "of {} the", "sort": "the {} of"}
_NAMES = [first + second for first in "abcdefgh" for second in "abcdefgh"]


def documents(seed=0):
    """`word` is of the first class, and from 2010 on also of the second."""
    rng = np.random.default_rng(seed)

    def sentence(year):
        stem, before, after = rng.choice(list(_FRAMES)), *rng.choice(_NAMES, (2, 3))
        is_target = rng.random() < 0.1 and (stem == "kind" or year >= 2010)
        middle = _FRAMES[stem].format("word" if is_target else stem + rng.choice(_NAMES))
        return " ".join([*(f"pad{name}" for name in before), middle, *(f"pad{n}" for n in after)])

    years = np.repeat(range(2000, 2020), 10)
    texts = [" ".join(sentence(year) for _ in range(40)) for year in years]
    return pd.DataFrame({"document": range(len(years)), "year": years, "text": texts})


def scale_down(monkeypatch):
    for name, value in {
        "FEWEST_TOKENS": 20_000,
        "SUBSTITUTES": 300,
        "DIMENSIONS": 40,
        "FUNCTION_RATE": 0.05,
    }.items():
        monkeypatch.setattr(corpus_model, name, value)
