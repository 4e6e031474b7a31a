"""Draws of each group's shares, by NUTS on a model's `groups`, given the uses' evidence.

A model's groups add up to its shares, so those keep their posterior. Each draw is paired with one
of theirs.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpyro import handlers
from numpyro.infer.hmc import hmc

from dwsi_ppl.arrays import normalised
from dwsi_ppl.errors import InputError
from dwsi_ppl.inference import evidence
from dwsi_ppl.inference.batches import Batched, Job
from dwsi_ppl.inference.plan import digest
from dwsi_ppl.inference.problem import USUAL_PERIODS, Numbers, pad, padded_to, round_up
from dwsi_ppl.inference.supports import free_shape, log_jacobian, placed
from dwsi_ppl.inference.traces import Trace, latents, log_density
from dwsi_ppl.models import Grouped
from dwsi_ppl.models.distributions import TINY

WARM_UP, DEPTH = 120, 6  # at most 63 leaps for a draw
Story = Callable[[Grouped], Array]


class Uses(NamedTuple):
    """One target's."""

    probabilities: np.ndarray  # [uses, senses], under the mean of the `shares`
    shares: np.ndarray  # [chains, draws, periods, senses]
    period: np.ndarray
    group: np.ndarray
    document: np.ndarray
    seed: int


class Cells(NamedTuple):
    """Uses of one period and group that say much the same of their sense."""

    weights: Numbers  # [cells]
    place: Numbers  # [cells]: in the flattened [periods, groups]
    odds: Numbers  # [cells, senses]


def sample(story: Story, targets: Sequence[Uses]) -> list[tuple[np.ndarray, dict[str, np.ndarray]]]:
    """Each target's [chains, draws, periods, groups, senses], and its sites of one number."""
    drawn = Batched(_sample, (story,), _moved)(map(_job, targets))
    return [
        (shares[:, :, : own.shares.shape[2], : own.group.max() + 1, : own.shares.shape[3]], sites)
        for own, (shares, sites) in zip(targets, drawn, strict=True)
    ]


def fingerprint(story: Story) -> str:
    """Raises if the story breaks the contract."""

    def everything() -> tuple[Array, Array]:
        shares, trace = _run(
            story, Grouped(jnp.ones((5, 2)), jnp.ones((5, 3)), jnp.ones(5, bool)), {}
        )
        if jnp.shape(shares) != (5, 3, 2):
            raise InputError("groups(data) must return shares as [periods, groups, senses]")
        return shares, log_density(trace)[0]

    return digest(everything)


def _job(uses: Uses) -> Job:
    (periods, senses), groups = uses.shares.shape[2:], uses.group.max() + 1
    length = round_up(periods, 1, 20) if periods <= 20 else round_up(periods, USUAL_PERIODS, 2)
    shape = length, round_up(senses, 2, 2)
    width, shares = round_up(groups, 2, 2), uses.shares.mean((0, 1))
    place = uses.period * width + uses.group
    weights = evidence.independence(uses.probabilities, place, uses.document)
    seen = evidence.of_one_sense(uses.probabilities, shares.repeat(width, 0), place, weights)
    rows, columns = np.nonzero(seen.weights)
    size = round_up(len(rows), 256, 4)
    cells = Cells(
        padded_to(seen.weights[rows, columns], (size,)),
        pad(rows.astype(np.int32), size),
        padded_to(seen.odds[rows, :, columns], (size, shape[1])),
    )
    counts = np.bincount(place, minlength=periods * width).reshape(periods, width)
    parts = normalised(counts + 1e-3 * normalised(counts.sum(0)))  # also where there is no use
    is_real = np.arange(length) < periods
    fields: Numbers = padded_to(shares, shape), padded_to(parts, (length, width)), is_real
    draws = padded_to(uses.shares, (*uses.shares.shape[:2], *shape))
    return Grouped(*fields), cells, draws, np.int32(uses.seed)


def _moved(data: Grouped, cells: Cells, draws: np.ndarray, _: int) -> int:
    return draws.nbytes * (1 + data.parts.shape[1])


def _run(story: Story, data: Grouped, free: dict[str, Array]) -> tuple[Array, Trace]:
    with handlers.trace() as trace:
        return placed(story, free)(data), trace  # type: ignore[arg-type]


def _sample(
    story: Story, data: Grouped, cells: Cells, draws: Array, seed: Array
) -> tuple[Any, Any]:
    def energy(free: dict[str, Array]) -> Array:
        shares, trace = _run(story, data, free)
        fit = (shares.reshape(-1, shares.shape[-1])[cells.place] * cells.odds).sum(-1)
        jacobian = sum(log_jacobian(trace[n], free[n], trace[n]["value"]) for n in free)
        return -(cells.weights @ jnp.log(fit + TINY**0.5) + log_density(trace)[0] + jacobian)

    def values(free: dict[str, Array], overall: Array) -> tuple[Array, dict[str, Array]]:
        shares, trace = _run(story, data._replace(shares=overall), free)
        return shares, {name: trace[name]["value"] for name in free if not free[name].shape}

    def chain(key: Array, overall: Array) -> tuple[Array, dict[str, Array]]:
        sites = latents(_run(story, data, {})[1])
        init, step = hmc(energy, algo="NUTS")
        zeros = {name: jnp.zeros(free_shape(site)) for name, site in sites.items()}
        state = init(zeros, WARM_UP, step_size=0.1, max_tree_depth=DEPTH, rng_key=key)

        def advance(state: Any, _: None) -> tuple[Any, dict[str, Array]]:
            return (state := step(state)), state.z

        free = jax.lax.scan(advance, state, length=WARM_UP + len(overall))[1]
        return jax.vmap(values)(jax.tree.map(lambda rows: rows[WARM_UP:], free), overall)

    return jax.vmap(chain)(jax.random.split(jax.random.key(seed), len(draws)), draws)
