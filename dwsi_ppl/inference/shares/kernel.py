"""One step of Metropolis-within-Gibbs on the share sites, under the model's own density.

A step moves all the `paths` together by Hamiltonian Monte Carlo (hamiltonian.py), gives every one
of the `scalars` a slice update (slices.py), and then tries to take both to another mode (jumps.py).
density.py defines the two.
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dwsi_ppl.inference.device.batches import stack
from dwsi_ppl.inference.device.exports import exportable
from dwsi_ppl.inference.padding import AnyArray, pad_to
from dwsi_ppl.inference.rounds import ROUND
from dwsi_ppl.inference.shares import hamiltonian, jumps, slices
from dwsi_ppl.inference.shares.density import Density, layout, length
from dwsi_ppl.inference.shares.jumps import Modes
from dwsi_ppl.inference.shares.likelihood import Cells
from dwsi_ppl.inference.shares.preconditioner import Preconditioner, precondition
from dwsi_ppl.inference.shares.slices import PseudoTarget
from dwsi_ppl.inference.shares.strata import Design, Strata
from dwsi_ppl.inference.structure.plan import Plan

WARM_UP = 12  # Every run of a program drops so many steps first.


@exportable
class SamplerState(NamedTuple):
    """Where a target's chains stand, and what they have adapted."""

    scalars: AnyArray  # [chains, numbers]
    deviation: AnyArray  # [chains, numbers]: of the paths, from the preconditioner's mean
    mean_paths: AnyArray
    pseudo_target: PseudoTarget
    angle: AnyArray  # [chains]
    recent: tuple[AnyArray, AnyArray]  # The last run's scalars and paths, [chains x ROUND, numbers]
    has_a_round: AnyArray  # Whether those are all real. Fewer draws cannot show the modes.

    @classmethod
    def initial(cls, plan: Plan, strata: Strata, chains: int) -> "SamplerState":
        sites = layout(plan, strata.design)
        scalars, paths = (np.zeros(length(part), "f4") for part in (sites.scalars, sites.paths))
        angle = np.full(chains, hamiltonian.WIDEST_ANGLE / 2, np.float32)
        first, deviation = np.tile(scalars, (chains, 1)), np.tile(paths, (chains, 1))
        recent = first.repeat(ROUND, 0), deviation.repeat(ROUND, 0)
        pseudo_target = PseudoTarget.wide(scalars)
        return cls(first, deviation, paths, pseudo_target, angle, recent, np.array(False))

    @classmethod
    def after(cls, draws: "Position", kept: Array, last: "Position") -> "SamplerState":
        """From the chains' `draws` [chains, draws, ...], of which only the `kept` are real."""
        mean_paths = draws.paths.mean((0, 1), where=kept[:, None])
        pseudo_target = PseudoTarget.like(draws.scalars, kept)
        recent = jax.lax.collapse(draws.scalars, 0, 2), jax.lax.collapse(draws.paths, 0, 2)
        adapted = mean_paths, pseudo_target, last.angle, recent, kept.all()
        return cls(last.scalars, last.deviation, *adapted)


class Setup(NamedTuple):
    """All that a program needs to make a `Kernel`."""

    design: Design
    cells: Cells  # The first axis is for the restarts.
    state: SamplerState
    moves: AnyArray  # See `Layout.moves`.

    @classmethod
    def of(cls, plan: Plan, strata: Strata, cells: Sequence[Cells], state: SamplerState) -> "Setup":
        size = len(strata.design.sizes), len(strata.senses)
        padded = stack([_padded(restart, *size, plan.mixed) for restart in cells])
        return cls(strata.design, padded, state, layout(plan, strata.design).moves(strata.senses))


def _padded(cells: Cells, strata: int, senses: int, mixed: bool) -> Cells:
    """The weights and odds get the strata as their last axis, along which the sums then run."""
    count = len(cells.offset) // (cells.reference.shape[1] + mixed) * (senses + mixed)
    return Cells(
        pad_to(cells.weights.T, (count, strata)),
        pad_to(np.moveaxis(cells.odds, 0, -1), (senses, count, strata)),
        pad_to(cells.offset, (count,)),
        pad_to(cells.reference, (strata, senses)),
        pad_to(cells.gradient, (strata, senses)),
        pad_to(cells.information, (strata, senses, senses)),
    )


class Position(NamedTuple):
    """Where one chain stands."""

    scalars: Array
    paths: Array
    deviation: Array
    z: Array  # That deviation, as the preconditioner standardises it.
    angle: Array
    diverged: Array  # Whether the step that led here did.


class Kernel(NamedTuple):
    """It lives inside a program. A step takes its `noise` as an array of `slices.uniforms`.

    They are drawn for all steps at once, since each call for random numbers is slow to compile.
    """

    setup: Setup
    density: Density
    laplace: Preconditioner  # It has the mean of the restarts' centres.
    centres: Array  # [restarts, numbers]: each one's own, as a value of z
    modes: Modes

    @classmethod
    def of(cls, plan: Plan, setup: Setup) -> "Kernel":
        density, state = Density(layout(plan, setup.design), setup.design), setup.state
        laplace = precondition(density, state.scalars[0], state.mean_paths, setup.cells)
        centre = laplace.centre.mean(0)
        centres = jax.vmap(laplace.standardise)(laplace.centre - centre)
        laplace, (scalars, paths) = laplace._replace(centre=centre), state.recent
        z = jax.vmap(lambda x, y: laplace.standardise(y - laplace.mean(density, x)))(scalars, paths)
        return cls(setup, density, laplace, centres, Modes.fitted(scalars, z, setup.moves.any(0)))

    @property
    def noise_size(self) -> int:
        of_paths = self._proposals * (len(self.laplace.anchor) + 2)
        return prod(jumps.NOISE) + self._slice_noise + of_paths

    @property
    def _slice_noise(self) -> int:
        return len(self.setup.moves) * (slices.TRIES + 1)

    @property
    def _proposals(self) -> int:
        """Without scalars that keep the paths moving, a rejected proposal would repeat a draw."""
        return 1 if len(self.setup.moves) >= len(self.density.senses) else 2

    def first(self, chain: Array | int = 0) -> Position:
        """Where this chain of the setup's state stands."""
        state, laplace = self.setup.state, self.laplace
        scalars, deviation, angle = (
            x[chain] for x in (state.scalars, state.deviation, state.angle)
        )
        z, paths = laplace.standardise(deviation), laplace.mean(self.density, scalars) + deviation
        return Position(scalars, paths, deviation, z, angle, jnp.array(False))

    def step(
        self, noise: Array, at: Position, cells: Cells, restart: Array | int, adapting: Array
    ) -> Position:
        """The `cells` must be near this `restart`'s in the setup, about whose centre paths turn."""
        density, laplace, centre = self.density, self.laplace, self.centres[restart]
        ends = np.cumsum([prod(jumps.NOISE), self._slice_noise])
        for_jumps, for_scalars, for_paths = jnp.split(noise, ends)
        mean = at.paths - at.deviation

        def update_paths(proposal: int, at: Position) -> Position:
            z, acceptance = hamiltonian.step(
                for_paths.reshape(self._proposals, -1)[proposal],
                lambda z: density.log_posterior(
                    at.scalars, mean + laplace.scale(z + centre), cells
                ),
                at.z - centre,
                at.angle,
                hamiltonian.steps_for(at.angle) if laplace.is_dense else 60,
            )
            angle = jnp.where(adapting, hamiltonian.adapted(at.angle, acceptance), at.angle)
            return at._replace(z=z + centre, angle=angle, diverged=at.diverged | (acceptance == 0))

        at = at._replace(diverged=jnp.array(False))
        if len(at.z):
            at = jax.lax.fori_loop(0, self._proposals, update_paths, at)
        scalars, z, deviation = at.scalars, at.z, laplace.scale(at.z)
        if len(scalars):
            scalars = slices.step(
                for_scalars.reshape(len(self.setup.moves), -1),
                lambda x: density.log_posterior(x, laplace.mean(density, x) + deviation, cells),
                scalars,
                self.setup.state.pseudo_target,
                self.setup.moves,
            )
            scalars, z = jumps.step(
                for_jumps.reshape(jumps.NOISE),
                lambda x, z: density.log_posterior(
                    x, laplace.mean(density, x) + laplace.scale(z), cells
                ),
                scalars,
                z,
                self.modes,
                jumps.NOISE[0] * self.setup.state.has_a_round,
            )
            deviation = laplace.scale(z)
        paths = laplace.mean(density, scalars) + deviation
        return at._replace(scalars=scalars, paths=paths, deviation=deviation, z=z)
