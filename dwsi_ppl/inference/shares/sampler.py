"""Drawing the share sites given the uses, by Metropolis-within-Gibbs on the model's own density.

Each step gives every one of the `scalars` a slice update (slices.py), and then moves all the
`paths` together by Hamiltonian Monte Carlo (hamiltonian.py). density.py defines the two.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dwsi_ppl.inference.device.batches import Batched, Job, batch_max, stack
from dwsi_ppl.inference.device.exports import exportable
from dwsi_ppl.inference.padding import AnyArray, pad_to, round_up
from dwsi_ppl.inference.problem import Problem, Stream
from dwsi_ppl.inference.shares import hamiltonian, slices
from dwsi_ppl.inference.shares.density import Density, Layout, layout, length
from dwsi_ppl.inference.shares.likelihood import Cells
from dwsi_ppl.inference.shares.preconditioner import Preconditioner, precondition
from dwsi_ppl.inference.shares.slices import PseudoTarget
from dwsi_ppl.inference.structure.plan import Plan

WARM_UP = 12  # Every run drops so many steps first.
DRAWS, PILOT_DRAWS = 100, 12  # For each chain, in the final run and in the pilot run.
_FEW_PERIODS = 20


@exportable
class SamplerState(NamedTuple):
    """Where a target's chains stand, and what they have adapted."""

    scalars: AnyArray  # [chains, numbers]
    mean_paths: AnyArray
    pseudo_target: PseudoTarget
    angle: AnyArray  # [chains]


@exportable
class ShareDraws(NamedTuple):
    state: SamplerState
    sites: dict[str, AnyArray]  # [chains, draws, ...], padded
    shares: AnyArray  # [chains, draws, periods, senses]


def initial_state(plan: Plan, problem: Problem, senses: int, chains: int) -> SamplerState:
    sites = _layout(plan, problem, senses)
    scalars, paths = (np.zeros(length(part), np.float32) for part in (sites.scalars, sites.paths))
    angle = np.full(chains, hamiltonian.WIDEST_ANGLE / 2, np.float32)
    pseudo_target = PseudoTarget(scalars, scalars + 2)
    return SamplerState(np.tile(scalars, (chains, 1)), paths, pseudo_target, angle)


def sample(
    plan: Plan,
    problems: Sequence[Problem],
    states: Sequence[SamplerState],
    cells: Sequence[Sequence[Cells]],
    seed: int,
    final: bool,
) -> list[ShareDraws]:
    """Go on from each problem's state, given the `cells` of each of its chains."""
    draws = DRAWS if final else PILOT_DRAWS

    def job(problem: Problem, state: SamplerState, chains: Sequence[Cells]) -> Job:
        periods, senses = _masks(plan, problem, chains[0].reference.shape[1])
        padded = stack([_padded(chain, len(periods), len(senses), plan.mixed) for chain in chains])
        updated = _layout(plan, problem, senses.sum()).needs_updates(senses)
        order = np.argsort(~updated, kind="stable").astype(np.int32)
        key = problem.jax_seed(seed, int(final), Stream.SHARE_MCMC)
        return periods, senses, padded, state, order, int(updated.sum()), key, draws

    def unpadded(problem: Problem, chains: Sequence[Cells], drawn: ShareDraws) -> ShareDraws:
        shares = drawn.shares[:, :draws, : problem.period_count, : chains[0].reference.shape[1]]
        if plan.roles.timeless:
            shares = shares.repeat(problem.period_count, 2)
        sites = {name: values[:, :draws] for name, values in drawn.sites.items()}
        return ShareDraws(drawn.state, sites, shares)

    results = Batched(_sample, (plan,), _nbytes, optimise=False)(map(job, problems, states, cells))
    return list(map(unpadded, problems, cells, results))


def _nbytes(periods: np.ndarray, senses: np.ndarray, cells: Cells, *_: Any) -> int:
    return 8 * DRAWS * len(cells.odds) * periods.size * senses.size + cells.odds.nbytes


def _masks(plan: Plan, problem: Problem, senses: int) -> tuple[np.ndarray, np.ndarray]:
    """Of periods and senses. A step costs the square of their product, so padding is small."""
    periods = _FEW_PERIODS if problem.period_count <= _FEW_PERIODS else problem.shape.periods
    return (
        np.arange(1 if plan.roles.timeless else periods) < problem.period_count,
        np.arange(round_up(senses, 2, 2)) < senses,
    )


def _layout(plan: Plan, problem: Problem, senses: int) -> Layout:
    return layout(plan, *map(len, _masks(plan, problem, senses)))


def _padded(cells: Cells, periods: int, senses: int, mixed: bool) -> Cells:
    """The weights and odds get the periods as their last axis, along which the sums then run."""
    count = len(cells.offset) // (cells.reference.shape[1] + mixed) * (senses + mixed)
    return Cells(
        pad_to(cells.weights.T, (count, periods)),
        pad_to(np.moveaxis(cells.odds, 0, -1), (senses, count, periods)),
        pad_to(cells.offset, (count,)),
        pad_to(cells.reference, (periods, senses)),
        pad_to(cells.gradient, (periods, senses)),
        pad_to(cells.information, (periods, senses, senses)),
    )


def _sample(
    plan: Plan,
    periods: Array,
    senses: Array,
    cells: Cells,
    state: SamplerState,
    order: Array,
    count: Array,
    seed: Array,
    draws: Array,
) -> ShareDraws:
    """The program. Slice updates go to the first `count` scalars in `order`."""
    density = Density(layout(plan, len(periods), len(senses)), periods, senses)
    shared = precondition(density, state.scalars[0], state.mean_paths, cells)
    # Without scalars that keep the paths moving, a rejected proposal would repeat a draw.
    has_a_scalar_for_each_sense = len(order) >= len(senses)
    proposals = 1 if has_a_scalar_for_each_sense else 4
    leapfrog_steps = 3 if shared.is_dense else 60
    slice_noise = len(order) * (slices.TRIES + 1)

    def chain(noise: Array, cells: Cells, centre: Array, scalars: Array, angle: Array) -> tuple:
        laplace: Preconditioner = shared._replace(centre=centre)

        def update_scalars(noise: Array, scalars: Array, z: Array) -> Array:
            deviation = laplace.scale(z)

            def log_density(x: Array) -> Array:
                return density.log_posterior(x, laplace.mean(density, x) + deviation, cells)

            noise = noise.reshape(len(scalars), -1)
            return slices.step(noise, log_density, scalars, state.pseudo_target, order, count)

        def step(number: Array, carry: tuple[Array, ...]) -> tuple[Array, ...]:
            scalars, z, angle, scalar_draws, path_draws = carry
            for_scalars, for_paths = jnp.split(noise[number], [slice_noise])
            if len(scalars):
                scalars = update_scalars(for_scalars, scalars, z)
            mean = laplace.mean(density, scalars)

            def log_density(z: Array) -> Array:
                return density.log_posterior(scalars, mean + laplace.scale(z), cells)

            def update_paths(proposal: int, carry: tuple[Array, Array]) -> tuple[Array, Array]:
                (z, angle), noise = carry, for_paths.reshape(proposals, -1)[proposal]
                z, acceptance = hamiltonian.step(noise, log_density, z, angle, leapfrog_steps)
                return z, jnp.where(number < WARM_UP, hamiltonian.adapted(angle, acceptance), angle)

            if len(z):
                z, angle = jax.lax.fori_loop(0, proposals, update_paths, (z, angle))
            row, paths = (number - WARM_UP).clip(0), mean + laplace.scale(z)
            return (
                scalars,
                z,
                angle,
                scalar_draws.at[row].set(scalars),
                path_draws.at[row].set(paths),
            )

        # A diagonal approximation is too rough to draw a first point from.
        z = hamiltonian.to_normal(noise[-1, : len(centre)]) * shared.is_dense
        first = scalars, z, angle, jnp.zeros((DRAWS, len(scalars))), jnp.zeros((DRAWS, len(z)))
        return jax.lax.fori_loop(0, batch_max(WARM_UP + draws), step, first)

    # The noise is drawn all at once, since each call for random numbers is slow to compile.
    per_step = slice_noise + proposals * (len(state.mean_paths) + 2)
    noise = slices.uniforms(jax.random.key(seed), (len(state.angle), WARM_UP + DRAWS + 1, per_step))
    scalars, _, angle, scalar_draws, path_draws = jax.vmap(chain)(
        noise, cells, shared.centre, state.scalars, state.angle
    )
    kept = (jnp.arange(DRAWS) < draws)[:, None]
    pseudo_target = PseudoTarget(
        scalar_draws.mean((0, 1), where=kept), scalar_draws.std((0, 1), where=kept).clip(0.25)
    )
    after = SamplerState(scalars, path_draws.mean((0, 1), where=kept), pseudo_target, angle)
    return ShareDraws(after, *jax.vmap(jax.vmap(density.values))(scalar_draws, path_draws))
