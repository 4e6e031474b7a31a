"""Drawing the share sites, given what the fitted words say of each use.

Restarts differ somewhat in that, and the bands must carry this doubt. So each step of each chain
takes the evidence of a restart at random, as in multiple imputation. All chains then have one
stationary distribution, and R-hat says whether they have reached it.
"""

from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dwsi_ppl.inference.device.batches import Batched, Job, batch_max
from dwsi_ppl.inference.draws import unpadded
from dwsi_ppl.inference.problem import Problem, Stream
from dwsi_ppl.inference.rounds import ROUND, Draws, until_mixed
from dwsi_ppl.inference.shares import slices
from dwsi_ppl.inference.shares.kernel import WARM_UP, Kernel, Position, SamplerState, Setup
from dwsi_ppl.inference.shares.likelihood import Cells
from dwsi_ppl.inference.shares.strata import Strata
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.settings import Settings

_PILOT_DRAWS = 12


class ShareTask(NamedTuple):
    uses: Problem
    senses: int  # The strata and cells may have one more. See `Plan.places`.
    strata: Strata
    cells: Sequence[Cells]  # By restart.
    state: SamplerState


def pilot(plan: Plan, tasks: Sequence[ShareTask], seed: int) -> list[tuple[SamplerState, Draws]]:
    """A brief run, which gives rough shares and a state from which to go on."""
    return _run(plan, tasks, seed, 0, _PILOT_DRAWS)


def sample(plan: Plan, tasks: Sequence[ShareTask], settings: Settings) -> list[Draws]:
    tasks = list(tasks)

    def advance(numbers: Sequence[int], round_number: int) -> list[Draws]:
        results = _run(plan, [tasks[n] for n in numbers], settings.seed, round_number, ROUND)
        for number, (state, _) in zip(numbers, results, strict=True):
            tasks[number] = tasks[number]._replace(state=state)
        return [drawn for _, drawn in results]

    return until_mixed(advance, len(tasks), settings)


def without_padding(plan: Plan, drawn: Draws, uses: Problem, senses: int) -> Draws:
    """Shares that ignore time are repeated for each period."""
    shares = drawn.shares.take(np.arange(uses.period_count), 2, mode="clip")[..., :senses]
    sites = {
        name: np.stack([unpadded(plan, name, chain, uses, np.arange(senses)) for chain in chains])
        for name, chains in drawn.sites.items()
    }
    return Draws(sites, shares, drawn.diverged)


def _run(
    plan: Plan, tasks: Sequence[ShareTask], seed: int, round_number: int, draws: int
) -> list[tuple[SamplerState, Draws]]:
    def job(task: ShareTask) -> Job:
        key = task.uses.jax_seed(seed, round_number, Stream.SHARE_MCMC)
        return Setup.of(plan, task.strata, task.cells, task.state), key, draws

    results = Batched(_sample, (plan,), _nbytes, optimise=False)(map(job, tasks))
    made = itemgetter((slice(None), slice(draws)))
    return [
        (state, without_padding(plan, jax.tree.map(made, Draws(*drawn)), task.uses, task.senses))
        for task, (state, *drawn) in zip(tasks, results, strict=True)
    ]


def _nbytes(setup: Setup, *_: int) -> int:
    return 8 * ROUND * setup.cells.reference.size + setup.cells.odds.nbytes


def _sample(plan: Plan, setup: Setup, seed: Array, draws: Array) -> tuple:
    """The program. It returns the new state, and the fields of `Draws`."""
    kernel, state = Kernel.of(plan, setup), setup.state

    def chain(noise: Array, first: Position) -> tuple[Position, Position]:
        def step(number: Array, carry: tuple[Position, Position]) -> tuple[Position, Position]:
            position, history = carry
            restart = (noise[number, 0] * len(setup.cells.odds)).astype(int)
            cells = jax.tree.map(itemgetter(restart), setup.cells)
            position = kernel.step(noise[number, 1:], position, cells, restart, number < WARM_UP)
            row = (number - WARM_UP).clip(0)
            return position, jax.tree.map(
                lambda rows, new: rows.at[row].set(new), history, position
            )

        history = jax.tree.map(lambda row: jnp.zeros((ROUND, *row.shape), row.dtype), first)
        return jax.lax.fori_loop(0, batch_max(WARM_UP + draws), step, (first, history))

    size = len(state.angle), WARM_UP + ROUND, 1 + kernel.noise_size
    noise = slices.uniforms(jax.random.key(seed), size)
    last, history = jax.vmap(chain)(noise, jax.vmap(kernel.first)(jnp.arange(len(noise))))
    sites, shares = jax.vmap(jax.vmap(kernel.density.values))(history.scalars, history.paths)
    after = SamplerState.after(history, jnp.arange(ROUND) < draws, last)
    return after, sites, shares, history.diverged
