"""`simulate`: uses drawn from a model's prior."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from jaxtyping import Array
from numpyro import handlers
from numpyro.distributions import Unit

from dwsi_ppl.arrays import normalised, sums, word_counts
from dwsi_ppl.inference.device import programs
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.inference.structure.traces import ModelFunction, distribution, is_per_use
from dwsi_ppl.models import Data
from dwsi_ppl.runtime.model_source import ModelSource, find_model
from dwsi_ppl.settings import MOST_SENSES, Settings, whole_number

FIRST_YEAR = 2000
_USES_OF_A_DOCUMENT = 5
_MOST_TRIES = 100
_FIXED_POINT_STEPS = 3


class PriorDraw(NamedTuple):
    problem: Problem
    sites: dict[str, np.ndarray]  # Those that all uses share.
    senses: np.ndarray  # [uses]: that of most of a use's words
    mixture: np.ndarray  # [uses, senses]: the shares or proportions from which they were drawn
    concentration: np.ndarray | None  # [uses, senses]: that of the proportions' Dirichlet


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
        sense's true share of the period. Any covariate that the model reads is 0 or 1 at random.
    """
    for name, size in {"uses": uses, "periods": periods, "vocabulary": vocabulary}.items():
        whole_number(name, size, 1, 10**7)
    whole_number("senses", senses, 1, MOST_SENSES)
    drawn = prior_draw(find_model(model), blank_problem(uses, periods, vocabulary), senses, seed)
    problem, sense = drawn.problem, drawn.senses
    documents = {} if problem.document is None else {"document": problem.document.astype(str)}
    period, words = problem.period, problem.words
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
            "share": normalised(sums(period, drawn.mixture, periods))[period, sense],
            **documents,
            **problem.covariates,
        }
    )


def blank_problem(uses: int, periods: int, vocabulary: int) -> Problem:
    period, words = np.arange(uses) % periods, [f"w{number}" for number in range(vocabulary)]
    blank = Problem("", np.zeros((uses, 10), np.int32), period, period, vocabulary, periods)
    return replace(blank, vocabulary=words, first_year=FIRST_YEAR)


def prior_draw(source: ModelSource, blank: Problem, senses: int, seed: int) -> PriorDraw:
    """The `blank` uses with words that are drawn from the model's prior."""
    plan, rng = source.plan(Settings()), np.random.default_rng(seed)
    covariates = {
        name: rng.integers(2, size=len(blank), dtype="i4") for name in plan.sizes.covariates
    }
    blank = replace(blank, covariates=covariates)
    if "document" in plan.extras:
        within_period = np.arange(len(blank)) // (_USES_OF_A_DOCUMENT * blank.period_count)
        blank = replace(blank, document=within_period * blank.period_count + blank.period)
    data = plan.data(blank, blank.unpadded_shape, np.ones(senses, bool))
    # A model may read the words' own frequencies. The same seed brings those to a fixed point.
    frequency: Any = np.full(blank.vocabulary_size, 1 / blank.vocabulary_size, np.float32)

    def draw(seed: int) -> tuple[Any, ...]:
        return programs.run(_draw, (source.model.model,), data._replace(frequency=frequency), seed)

    # A `factor` is part of the prior, and draws are accepted by it. The last try always is.
    for _ in range(_MOST_TRIES):
        if np.log(rng.random()) < draw(seed)[0]:
            break
        seed = int(rng.integers(2**31))
    for _ in range(_FIXED_POINT_STEPS):
        _, words, of_tokens, sites, *mixture = draw(seed)
        frequency = normalised(word_counts(words, len(frequency))).astype(np.float32)
    main = np.eye(senses)[of_tokens].sum(1).argmax(1)
    return PriorDraw(replace(blank, words=words), sites, main, *mixture)


def _draw(model: ModelFunction, data: Data, seed: Array) -> tuple[Any, ...]:
    prior_key, word_key = jax.random.split(jax.random.key(seed))
    trace = handlers.trace(handlers.seed(model, prior_key)).get_trace(data)
    likelihood, proportions = distribution(trace["words"]), trace.get("proportions")
    sites = {n: s["value"] for n, s in trace.items() if s["type"] != "plate" and not is_per_use(s)}
    concentration = getattr(proportions and distribution(proportions), "concentration", None)
    if concentration is not None:
        concentration = jax.numpy.broadcast_to(concentration, likelihood.mixture.shape)
    factors = [distribution(s) for s in trace.values() if s.get("is_observed")]
    log_weight = sum(fn.log_factor.sum() for fn in factors if isinstance(fn, Unit))
    words = likelihood.sample_with_senses(word_key)
    return log_weight, *words, sites, likelihood.mixture, concentration
