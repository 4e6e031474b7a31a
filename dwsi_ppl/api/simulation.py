"""`simulate`: uses drawn from a model's prior."""

from typing import Any

import jax
import numpy as np
import pandas as pd
from jaxtyping import Array
from numpyro import handlers

from dwsi_ppl.arrays import normalised, sums
from dwsi_ppl.inference.device import programs
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.inference.structure.traces import distribution
from dwsi_ppl.models import Data
from dwsi_ppl.models.contract import ModelFile
from dwsi_ppl.runtime.model_source import find_model
from dwsi_ppl.settings import MOST_SENSES, Settings, whole_number

FIRST_YEAR = 2000


def simulate(
    model: Any = "onset",
    *,
    uses: int = 1000,
    senses: int = 3,
    periods: int = 10,
    vocabulary: int = 200,
    seed: int = 0,
) -> pd.DataFrame:
    """Draw a table of uses of one made-up word from a model's prior.

    Args:
        model: As for `fit`.
        uses: How many, spread evenly over the periods.
        senses: How many the word may have. The prior may leave some unused.
        periods: How many. Each is one year, from 2000.
        vocabulary: How many context words there are. A use has 5 a side.
        seed: Decides the draw.

    Returns:
        A table of uses. `sense` is the sense of most of a use's words, and `share` is that
        sense's true share of the period.
    """
    for name, size in {"uses": uses, "periods": periods, "vocabulary": vocabulary}.items():
        whole_number(name, size, 1, 10**7)
    whole_number("senses", senses, 1, MOST_SENSES)
    source = find_model(model)
    source.plan(Settings())  # This checks the contract.

    period = np.arange(uses) % periods
    blank = Problem("", np.zeros((uses, 10), np.int32), period, period, vocabulary, periods)
    data = blank.data(blank.unpadded_shape, np.ones(senses, bool))
    data = data._replace(frequency=jax.numpy.full(vocabulary, 1 / vocabulary))
    words, token_senses, mixture = programs.run(_draw, (source.model,), data, seed)

    sense = np.eye(senses)[token_senses].sum(1).argmax(1)
    text = np.char.add("w", words.astype(str))
    return pd.DataFrame(
        {
            "id": np.arange(1, uses + 1).astype(str),
            "target": "simulated",
            "year": FIRST_YEAR + period,
            "sense": (sense + 1).astype(str),
            "left": [" ".join(row) for row in text[:, 4::-1]],
            "word": "simulated",
            "right": [" ".join(row) for row in text[:, 5:]],
            "share": normalised(sums(period, mixture, periods))[period, sense],
        }
    )


def _draw(model: ModelFile, data: Data, seed: Array) -> tuple[Array, ...]:
    prior_key, word_key = jax.random.split(jax.random.key(seed))
    trace = handlers.trace(handlers.seed(model.model, prior_key)).get_trace(data)
    likelihood = distribution(trace["words"])
    return *likelihood.sample_with_senses(word_key), likelihood.mixture
