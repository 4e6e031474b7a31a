"""The search's quick estimate of shares over time: an exponential kernel smoother.

Suppose that the log odds of two senses take a random walk with variance q over the whole span, and
that N uses observe them. The Kalman smoother then weighs a use at a distance d by

    exp(-d / bandwidth),    bandwidth = span / sqrt(q * N * p * (1 - p)),

where p is the share of one of the two. The variance q is measured on draws from the model's prior.
"""

from functools import cache
from statistics import NormalDist

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpyro import handlers

from dwsi_ppl.inference.device.batches import map_first
from dwsi_ppl.inference.device.programs import run
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.inference.structure.probes import with_blanks
from dwsi_ppl.inference.structure.traces import prior_shares, trace_with
from dwsi_ppl.inference.words.step import Alive, PerPeriod
from dwsi_ppl.models import stick_breaking
from dwsi_ppl.models.distributions import TINY
from dwsi_ppl.models.likelihoods import normalised

TIME_STEPS = 40  # The search divides a target's span into so many.
_TYPICAL_VARIANCE = 0.2  # This is p * (1 - p).
_PRIOR_USES = 2  # Each time is pulled towards the overall shares by so many uses.
_PRIOR_DRAWS = 500


@cache
def walk_variance(plan: Plan) -> np.float32:
    """The variance q, to one significant digit.

    The steps' upper quartile ignores both jumps, as at a start, and the lull of an absent sense.
    """
    log_shares = np.log(run(_prior_draws, (plan,), optimise=False) + TINY)
    steps = np.diff(log_shares[..., 0] - log_shares[..., 1])
    variance = TIME_STEPS * (np.quantile(np.abs(steps), 0.75) / NormalDist().inv_cdf(0.875)) ** 2
    return np.float32(f"{max(variance, 1e-6):.0e}")


def _prior_draws(plan: Plan) -> Float[Array, "draws times 2"]:
    steps = jnp.arange(TIME_STEPS)
    fields = {"period": steps, "periods": steps >= 0, "senses": jnp.ones(2, bool)}
    data = with_blanks(fields, plan.sizes)

    def draw(key: Array) -> Array:
        return prior_shares(trace_with(handlers.seed(plan.model.model, key), data, {}))

    return map_first(draw, _PRIOR_DRAWS, jax.random.split(jax.random.key(0), _PRIOR_DRAWS))


def overall_shares(uses: PerPeriod, alive: Alive) -> Float[Array, "chains senses"]:
    """The posterior mean under uniform sticks. The model's own sticks count in sense_count.py."""
    totals = uses.sum(0) * alive
    from_here_on = totals @ np.tri(alive.shape[1], dtype=np.float32)
    return jax.vmap(stick_breaking)((1 + totals) / (2 + from_here_on), alive)


def shares_by_time(uses: PerPeriod, alive: Alive, walk_variance: Array) -> PerPeriod:
    total = jnp.nanmax(uses.sum((0, 2)))  # It is the same in all chains that have not finished.
    bandwidth = TIME_STEPS / jnp.sqrt(walk_variance * _TYPICAL_VARIANCE * total.clip(1))
    steps = jnp.arange(TIME_STEPS)
    nearby = jnp.tensordot(jnp.exp(-jnp.abs(steps[:, None] - steps) / bandwidth), uses, 1)
    return normalised(alive * nearby + _PRIOR_USES * overall_shares(uses, alive))
