"""Draws of the share sites given the uses' evidence, by MCMC on the model's own density.

A step gives each of the `few` numbers a slice update, and then moves the `many` together.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dwsi_ppl.inference import curvature, hamiltonian, slices
from dwsi_ppl.inference.batches import Batched, Job, most, stack
from dwsi_ppl.inference.evidence import Evidence, of_one_sense, of_urn
from dwsi_ppl.inference.exports import returned
from dwsi_ppl.inference.plan import Plan
from dwsi_ppl.inference.problem import Numbers, Problem, padded_to, round_up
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
    jobs = [_job(plan, *row, seed, final) for row in zip(problems, states, evidence, strict=True)]

    def trimmed(problem: Problem, job: Job, drawn: Drawn) -> Drawn:
        senses, kept = job[1].sum(), job[-1]
        sites = {name: values[:, :kept] for name, values in drawn.sites.items()}
        mixture = drawn.mixture[:, :kept, : problem.period_count, :senses]
        if plan.roles.timeless:
            mixture = mixture.repeat(problem.period_count, 2)
        return Drawn(drawn.state, sites, mixture)

    return list(map(trimmed, problems, jobs, _program(plan)(jobs)))


def compile_ahead(plan: Plan, problem: Problem, chains: int) -> None:
    """This is the slowest program to compile, and needs nothing but the number of senses."""
    senses, no_uses = problem.senses or 2, np.zeros(0, int)
    shares = np.ones((1, senses))
    if plan.mixed:
        nothing = of_urn(shares[:0], shares[:0], shares, no_uses, no_uses, problem.words.shape[1])
    else:
        nothing = of_one_sense(shares[:0], shares, no_uses, no_uses)
    state = init(plan, problem, senses, chains)
    _program(plan).compile(_job(plan, problem, state, [nothing] * chains, 0, False))


def _program(plan: Plan) -> Batched:
    return Batched(_sample, (plan,), _moved, hasty=True, abreast=_abreast)


def _abreast(periods: np.ndarray, senses: np.ndarray, *_: Any) -> int:
    """On few shares, starting each operation costs more than its arithmetic."""
    return 4 if (len(periods), len(senses)) == (_FEW_PERIODS, 2) else 1


def _moved(
    periods: np.ndarray, senses: np.ndarray, evidence: Evidence, state: State, *_: Any
) -> int:
    return 8 * DRAWS * len(state.few) * periods.size * senses.size + evidence.odds.nbytes


def _job(
    plan: Plan, problem: Problem, state: State, chains: Sequence[Evidence], seed: int, final: bool
) -> Job:
    periods, senses = _masks(plan, problem, chains[0].reference.shape[1])
    live = _layout(plan, problem, senses.sum()).live(senses)
    padded = stack([_padded(own, len(periods), len(senses), plan.mixed) for own in chains])
    key = problem.rng(seed, int(final), 5).integers(2**31, dtype=np.int32)
    order = np.argsort(~live, kind="stable").astype(np.int32)
    steps = (_SETTLING, DRAWS) if final else _WARM_UP
    return periods, senses, padded, state, order, int(live.sum()), key, *steps


def _masks(plan: Plan, problem: Problem, senses: int) -> tuple[np.ndarray, np.ndarray]:
    """Of periods and senses. A step costs the square of their product, so both are cut close."""
    periods = _FEW_PERIODS if problem.period_count <= _FEW_PERIODS else problem.shape.periods
    return (
        np.arange(1 if plan.roles.timeless else periods) < problem.period_count,
        np.arange(round_up(senses, 2, 2)) < senses,
    )


def _layout(plan: Plan, problem: Problem, senses: int) -> Layout:
    return layout(plan, *map(len, _masks(plan, problem, senses)))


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
    return Evidence(*map(padded_to, turned, shapes))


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

    def chain(noise: Array, own: Evidence, centre: Array, few: Array, angle: Array) -> tuple:
        local = frame._replace(centre=centre)

        def step(number: Array, carry: tuple[Array, ...]) -> tuple[Array, ...]:
            few, standard, angle, fews, manys = carry
            for_few, for_many = jnp.split(noise[number], [len(few) * (slices.TRIES + 1)])
            if len(few):
                offset = local.spread(standard)
                few = slices.step(
                    for_few.reshape(len(few), -1),
                    lambda few: density.log_posterior(few, local.shift(density, few) + offset, own),
                    few,
                    state.guess,
                    order,
                    count,
                )
            shift = local.shift(density, few)

            def move(repeat: int, carry: tuple[Array, Array]) -> tuple[Array, Array]:
                standard, acceptance = hamiltonian.step(
                    for_many.reshape(repeats, -1)[repeat],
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

        rows = jnp.zeros((DRAWS, len(few))), jnp.zeros((DRAWS, len(centre)))
        begun = few, hamiltonian.normal(noise[-1, : len(centre)]) * (leaps == 3), angle, *rows
        few, _, angle, fews, manys = jax.lax.fori_loop(0, most(dropped + kept), step, begun)
        return few, angle, fews, manys

    # All at once, since each call for random numbers is slow to compile.
    per_step = len(order) * (slices.TRIES + 1) + repeats * (len(state.anchor) + 2)
    noise = slices.noise(jax.random.key(seed), (len(state.few), _SETTLING + DRAWS + 1, per_step))
    few, angle, fews, manys = jax.vmap(chain)(noise, evidence, frame.centre, state.few, state.angle)
    real = (jnp.arange(DRAWS) < kept)[:, None]
    guess = Guess(fews.mean((0, 1), where=real), fews.std((0, 1), where=real).clip(0.25))
    after = State(few, manys.mean((0, 1), where=real), guess, angle)
    return Drawn(after, *jax.vmap(jax.vmap(density.values))(fews, manys))
