"""Draws of the share sites given the uses' evidence, by MCMC on the model's own density.

A step gives each of the `few` numbers a slice update, and then moves the `many` together.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dwsi_ppl.inference import curvature, hamiltonian, slices
from dwsi_ppl.inference.evidence import Evidence
from dwsi_ppl.inference.exports import returned
from dwsi_ppl.inference.plan import Plan
from dwsi_ppl.inference.problem import Numbers, Problem, sense_mask
from dwsi_ppl.inference.programs import run_together, stack
from dwsi_ppl.inference.share_density import Density, Layout, layout, size
from dwsi_ppl.inference.slices import Guess

DRAWS = 100  # for each chain
_FEW_PERIODS = 20
_WARM_UP = 12, 12  # steps dropped, and steps kept, when only a first idea is wanted
_SETTLING = 12  # steps dropped before the draws


@returned
class State(NamedTuple):
    """Where a target's chains stand."""

    few: Numbers  # [chains, numbers]
    anchor: Numbers  # the mean of the `many`
    guess: Guess
    angle: Numbers  # [chains]


@returned
class Drawn(NamedTuple):
    state: State
    sites: dict[str, Numbers]  # [chains, draws, ...], padded
    mixture: Numbers  # [chains, draws, periods, senses]


def init(plan: Plan, problem: Problem, senses: int, chains: int) -> State:
    sites = _layout(plan, problem, senses)
    few, many = (np.zeros(size(shapes), np.float32) for shapes in (sites.few, sites.many))
    angle = np.full(chains, hamiltonian.WIDEST / 2, np.float32)
    return State(np.tile(few, (chains, 1)), many, Guess(few, few + 2), angle)


def sample(
    plan: Plan,
    problems: Sequence[Problem],
    states: Sequence[State],
    evidence: Sequence[Sequence[Evidence]],
    seed: int,
    final: bool,
) -> list[Drawn]:
    """For each problem, draws given each chain's evidence. Few, unless they are `final`."""
    dropped, kept = (_SETTLING, DRAWS) if final else _WARM_UP
    jobs, largest = [], 0
    for problem, state, chains in zip(problems, states, evidence, strict=True):
        senses = sense_mask(chains[0].reference.shape[1])
        sites = _layout(plan, problem, senses.sum())
        periods = np.arange(_padded_periods(problem)) < problem.period_count
        live = sites.live(senses)
        padded = stack([_padded(own, len(periods), len(senses), plan.mixed) for own in chains])
        key = problem.rng(seed, int(final), 5).integers(2**31, dtype=np.int32)
        order = np.argsort(~live, kind="stable").astype(np.int32)
        jobs.append((periods, senses, padded, state, order, int(live.sum()), key, dropped, kept))
        largest = max(largest, 64 * min(len(state.anchor), curvature.MOST_DENSE) ** 2 + (4 << 20))

    def trimmed(problem: Problem, senses: np.ndarray, drawn: Drawn) -> Drawn:
        sites = {name: values[:, :kept] for name, values in drawn.sites.items()}
        mixture = drawn.mixture[:, :kept, : problem.period_count, : senses.sum()]
        return Drawn(drawn.state, sites, mixture)

    results = run_together(_sample, (plan,), jobs, largest)
    return list(map(trimmed, problems, (job[1] for job in jobs), results))


def _padded_periods(problem: Problem) -> int:
    """A step costs up to the square of this, so a short span is worth a program of its own."""
    return _FEW_PERIODS if problem.period_count <= _FEW_PERIODS else problem.shape.periods


def _layout(plan: Plan, problem: Problem, senses: int) -> Layout:
    return layout(plan, _padded_periods(problem), len(sense_mask(senses)))


def _padded(evidence: Evidence, periods: int, senses: int, mixed: bool) -> Evidence:
    """With the periods of the weights and odds last."""
    cells = len(evidence.offset) // (evidence.reference.shape[1] + mixed) * (senses + mixed)
    shapes = (
        (cells, periods),
        (senses, cells, periods),
        (cells,),
        (periods, senses),
        (periods, senses),
        (periods, senses, senses),
    )
    turned = evidence._replace(weights=evidence.weights.T, odds=np.moveaxis(evidence.odds, 0, -1))
    return Evidence(
        *(
            np.pad(np.float32(array), [(0, n - m) for n, m in zip(shape, array.shape, strict=True)])
            for array, shape in zip(turned, shapes, strict=True)
        )
    )


def _sample(
    plan: Plan,
    periods: Array,
    senses: Array,
    evidence: Evidence,
    state: State,
    order: Array,
    count: Array,
    seed: Array,
    dropped: Array,
    kept: Array,
) -> Drawn:
    density = Density(layout(plan, len(periods), len(senses)), periods, senses)
    frame = curvature.frame(density, state.few[0], state.anchor, evidence)
    # Where the `few` do not keep the `many` moving, a rejected step would repeat a draw.
    repeats = 1 if len(order) >= len(senses) else 4
    leaps = 3 if frame.root.ndim == 2 else 60

    def chain(key: Array, own: Evidence, centre: Array, few: Array, angle: Array) -> tuple:
        local = frame._replace(centre=centre)

        def step(number: Array, carry: tuple[Array, ...]) -> tuple[Array, ...]:
            few, standard, angle, fews, manys = carry
            keys = jax.random.split(jax.random.fold_in(key, number), repeats + 1)
            if len(few):
                offset = local.spread(standard)
                few = slices.step(
                    keys[-1],
                    lambda few: density.log_posterior(few, local.shift(density, few) + offset, own),
                    few,
                    state.guess,
                    order,
                    count,
                )
            shift = local.shift(density, few)

            def move(repeat: int, carry: tuple[Array, Array]) -> tuple[Array, Array]:
                standard, acceptance = hamiltonian.step(
                    keys[repeat],
                    lambda z: density.log_posterior(few, shift + local.spread(z), own),
                    *carry,
                    leaps,
                )
                adapted = hamiltonian.adapted(carry[1], acceptance)
                return standard, jnp.where(number < dropped, adapted, carry[1])

            if len(standard):
                standard, angle = jax.lax.fori_loop(0, repeats, move, (standard, angle))
            row, many = (number - dropped).clip(0), shift + local.spread(standard)
            return few, standard, angle, fews.at[row].set(few), manys.at[row].set(many)

        key, first_key = jax.random.split(key)
        rows = jnp.zeros((DRAWS, len(few))), jnp.zeros((DRAWS, len(centre)))
        begun = few, jax.random.normal(first_key, centre.shape) * (leaps == 3), angle, *rows
        few, _, angle, fews, manys = jax.lax.fori_loop(0, dropped + kept, step, begun)
        return few, angle, fews, manys

    keys = jax.random.split(jax.random.key(seed), len(state.few))
    few, angle, fews, manys = jax.vmap(chain)(keys, evidence, frame.centre, state.few, state.angle)
    real = (jnp.arange(DRAWS) < kept)[:, None]
    guess = Guess(fews.mean((0, 1), where=real), fews.std((0, 1), where=real).clip(0.25))
    after = State(few, manys.mean((0, 1), where=real), guess, angle)
    return Drawn(after, *jax.vmap(jax.vmap(density.values))(fews, manys))
