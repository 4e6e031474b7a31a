"""Running a fitted model on uses, for their sense probabilities."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dwsi_ppl.inference import gradient, guides
from dwsi_ppl.inference.problem import BLOCK, Numbers, Problem, Shape
from dwsi_ppl.inference.programs import run
from dwsi_ppl.inference.traces import bare, latents, traced
from dwsi_ppl.models import Data
from dwsi_ppl.models.contract import Model


class Point(NamedTuple):
    """Where to run a model: at the sites' `values`, or else at a draw from a fitted guide."""

    senses: Numbers
    values: dict[str, Any]
    parameters: dict[str, Any]
    seed: int = 0
    noise: float = 0.0  # 0 for the guide's means, 1 for a draw


class Outcome(NamedTuple):
    probabilities: Array  # [uses, senses]
    expected: Array  # the same before the words are seen
    word_probs: Array
    scalars: dict[str, Array]


def outcomes(
    model: Model, points: Sequence[Point], uses: Problem, fitted: Problem, shape: Shape
) -> Iterator[Outcome]:
    """Each point's outcome for `uses`. `fitted` is the problem that the model was fitted to."""
    shape = shape._replace(uses=1024 if shape.vocabulary <= BLOCK else BLOCK)
    whole = gradient.model_data(model, fitted, uses.data(shape, points[0].senses, slice(0)), shape)
    shared = jax.device_put({name: getattr(whole, name) for name in _SHARED})
    blocks = [
        jax.device_put(
            uses.data(shape, whole.senses, slice(first, first + shape.uses))._replace(**shared)
        )
        for first in range(0, len(uses), shape.uses)
    ]
    for point in map(jax.device_put, points):
        rows = []
        for block in blocks:
            outcome = run(_outcome, (model,), point, block)
            rows.append(outcome[:2])
        probabilities, expected = (
            np.concatenate(part)[: len(uses)] for part in zip(*rows, strict=True)
        )
        yield outcome._replace(probabilities=probabilities, expected=expected)


_SHARED = ("vocabulary", "frequency", "period_frequency", "vectors")


def _outcome(model: Model, point: Point, data: Data) -> Outcome:
    data = data._replace(senses=point.senses)
    if point.values:
        trace = traced(model.model, data, point.values)
    else:
        guide = guides.completed(model.model, model.guide, data, {})
        key = jax.random.key(point.seed)
        trace, _ = gradient.run_guided(model.model, guide, point.parameters, data, key, point.noise)
    words = bare(trace["words"]["fn"])
    scalars = {
        n: site["value"] for n, site in latents(trace).items() if not jnp.ndim(site["value"])
    }
    return Outcome(words.sense_probs(data.words), words.mixture, words.word_probs, scalars)
