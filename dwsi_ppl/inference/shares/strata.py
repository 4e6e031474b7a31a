"""Strata: the groups of uses that the share sites cannot tell apart.

For most models a stratum is a period. If the shares also read a covariate or a use's document, it
is each combination of those that occurs. So a step of the sampler costs the same for any number of
uses, unless a covariate is continuous.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dwsi_ppl.inference.padding import AnyArray, pad_rows, round_up
from dwsi_ppl.inference.problem import PER_USE, Problem, map_uses
from dwsi_ppl.inference.structure.plan import Plan

_FEW_PERIODS = 20


def padded_periods(uses: Problem) -> int:
    """A step costs the square of periods times senses, so a few periods are padded little."""
    return _FEW_PERIODS if uses.period_count <= _FEW_PERIODS else uses.shape.periods


class Design(NamedTuple):
    """The strata as a program takes them. Each is one use."""

    fields: dict[str, Any]  # Those of `Data` that the share sites read.
    sizes: AnyArray  # [strata]: how many uses each stands for, and 0 for padding


class Strata(NamedTuple):
    of_use: np.ndarray  # [uses]
    period: np.ndarray  # [strata], without padding
    design: Design

    @classmethod
    def of(cls, plan: Plan, uses: Problem, senses: int) -> "Strata":
        periods = padded_periods(uses)
        shape, mask = uses.shape._replace(periods=periods), np.arange(round_up(senses, 4, 2))
        names = plan.roles.share_fields | {"period", "periods", "senses"}
        names |= plan.extras & {"documents"}  # Its length may shape a site.
        if plan.roles.timeless:
            of_use, period = np.zeros_like(uses.period), np.zeros(1, int)
            data = plan.one_use_per_period(uses, shape._replace(periods=1), mask < senses)
        elif not plan.roles.why_by_use:
            of_use, period = uses.period, np.arange(uses.period_count)
            data = plan.one_use_per_period(uses, shape, mask < senses)
        else:
            data = plan.data(uses, shape._replace(uses=len(uses)), mask < senses)
            read = jax.tree.leaves([getattr(data, name) for name in PER_USE if name in names])
            _, firsts, of_use = np.unique(np.column_stack(read), True, True, axis=0)
            period, padded = uses.period[firsts], round_up(len(firsts), 64, 4)
            data = map_uses(lambda rows: pad_rows(rows[firsts], padded), data)
        sizes = np.bincount(of_use) if plan.roles.why_by_use else np.ones(len(period))
        fields = {name: getattr(data, name) for name in sorted(names)}
        return cls(
            of_use, period, Design(fields, pad_rows(sizes.astype(np.float32), len(data.period)))
        )

    @property
    def senses(self) -> np.ndarray:
        """Their mask."""
        return self.design.fields["senses"]


def mean_by_period(shares: Array, sizes: Array, period: Array, periods: int) -> Array:
    """Each period's mean of the strata's `shares`. One without uses gets the mean of all uses."""
    expected = jnp.where(sizes[:, None] > 0, sizes[:, None] * shares, 0)
    totals, uses = (jax.ops.segment_sum(x, period, periods) for x in (expected, sizes[:, None]))
    return jnp.where(uses > 0, totals / uses.clip(1), expected.sum(0) / sizes.sum())
