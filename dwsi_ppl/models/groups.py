"""How groups of uses, such as parties or genres, depart from each period's shares.

Each group leans towards some senses, and its leaning wanders over time. How far groups do either
is learnt from all of them, so a small group borrows from the rest.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float
from numpyro import sample
from numpyro.distributions import HalfCauchy, Normal

from dwsi_ppl.models.distributions import TINY

KNOTS = 12  # A leaning changes linearly between so many evenly spaced times.
_BALANCING_STEPS = 8


class Grouped(NamedTuple):
    """What a model's `groups` is given. Axes are padded with zeros."""

    shares: Float[Array, "periods senses"]  # of all groups together
    parts: Float[Array, "periods groups"]  # each group's part of the period's uses
    periods: Bool[Array, "periods"]


def pooled_groups(
    data: Grouped, spread: float = 0.5, wander: float = 0.25
) -> Float[Array, "periods groups senses"]:
    """`spread` and `wander` are the prior medians of how far groups differ, in log odds."""
    size = data.parts.shape[1], data.shares.shape[1]
    group_spread = sample("group_spread", HalfCauchy(spread))
    group_wander = sample("group_wander", HalfCauchy(wander))
    leaning = sample("leaning", Normal().expand(size).to_event(2))
    steps = sample("leaning_steps", Normal().expand((KNOTS, *size)).to_event(3))

    time = jnp.arange(len(data.periods)) / jnp.maximum(data.periods.sum() - 1, 1)
    taken = (KNOTS * time[:, None] - jnp.arange(KNOTS)).clip(0, 1)
    walk = jnp.tensordot(taken - taken.mean(0, where=data.periods[:, None]), steps, 1)
    return tilted(data, group_spread * leaning + group_wander * walk / KNOTS**0.5)


def tilted(data: Grouped, log_odds: Float[Array, "periods groups senses"]) -> Array:
    """Shares with these odds between the groups, which together give each period its own.

    They are found by iterative proportional fitting. So only groups of one period are compared, and
    one that is alone there has the period's shares.
    """
    odds = jnp.exp(10 * jnp.tanh(log_odds / 10))  # The tanh keeps this from overflowing.

    def shares(weights: Array) -> Array:
        tilts = odds * weights[:, None]
        return tilts / (tilts.sum(-1, keepdims=True) + TINY**0.5)

    def balanced(weights: Array, _: None) -> tuple[Array, None]:
        together = (data.parts[..., None] * shares(weights)).sum(1)
        return weights * data.shares / (together + TINY**0.5), None

    first = data.shares * jnp.exp(-(data.parts[..., None] * jnp.log(odds)).sum(1))
    return shares(jax.lax.scan(balanced, first, length=_BALANCING_STEPS)[0])
