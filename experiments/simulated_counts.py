"""Simulated targets whose number of senses is known, from easy ones to hopeless ones."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import dwsi_ppl
from dwsi_ppl.arrays import normalised

MOST_SENSES, YEARS, SLOTS = 6, np.arange(2000, 2010), 10


def of_words(targets: int, seed: int) -> pd.DataFrame:
    """Targets with 100 to 2,000 uses of invented words. Each sense has at least 2% on average."""
    rng = np.random.default_rng(seed)
    return pd.concat(_invented(rng).assign(target=f"t{n}", word=f"t{n}") for n in range(targets))


def _invented(rng: np.random.Generator) -> pd.DataFrame:
    spread = partial(_log_uniform, rng)
    senses, uses = int(rng.integers(MOST_SENSES)) + 1, round(spread(100, 2000))
    size, year = round(spread(50, 1000)), rng.integers(len(YEARS), size=uses)
    zipf = normalised(1 / np.arange(2, size + 2))
    if rng.random() < 0.5:  # The words are then as in the models' priors.
        word_probs = rng.dirichlet(np.full(size, spread(0.05, 1)), senses)
    else:  # Each sense has its telling words, and shares the common ones with all.
        own = rng.uniform(0.3, 0.9)
        word_probs = own * rng.permuted(np.tile(zipf, (senses, 1)), axis=1) + (1 - own) * zipf
    walk = rng.normal(0, rng.uniform(0, 0.4), (len(YEARS), senses)).cumsum(0)
    shares = normalised(rng.dirichlet(np.full(senses, 2)) * np.exp(walk))
    proportions = (0.02 + (1 - 0.02 * senses) * shares)[year]
    if rng.random() < 0.5:  # A use then mixes senses.
        proportions = normalised(rng.standard_gamma(spread(0.3, 3) * proportions) + 1e-30)
    else:
        proportions = rng.multinomial(1, proportions)
    tokens = rng.multinomial(SLOTS, proportions)
    of_tokens = np.stack([rng.permutation(np.arange(senses).repeat(row)) for row in tokens])
    by_sense = np.stack([rng.choice(size, of_tokens.shape, p=row) for row in word_probs])
    text = np.char.add("w", np.take_along_axis(by_sense, of_tokens[None], 0)[0].astype(str))
    left, right = ([" ".join(row) for row in side] for side in np.split(text, 2, axis=1))
    sense = tokens.argmax(1).astype(str)
    return pd.DataFrame({"year": YEARS[year], "sense": sense, "left": left, "right": right})


def of_meanings(table: Path, copies: int, seed: int) -> pd.DataFrame:
    """Each word of a table of real, labelled uses several times, with a random sample of them.

    The first copy has all the word's senses, and the others lose some at random.
    """
    rng, parts = np.random.default_rng(seed), []
    for target, uses in dwsi_ppl.read_uses(table).dropna(subset="sense").groupby("target"):
        senses = uses["sense"].unique()
        for copy in range(copies):
            kept = uses[uses["sense"].isin(senses[rng.random(len(senses)) < (0.6 if copy else 1)])]
            some = kept.sample(min(len(kept), round(_log_uniform(rng, 60, 1500))), random_state=rng)
            parts.append(some.assign(target=f"{target} {copy}").drop(columns="id"))
    return pd.concat(parts)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
