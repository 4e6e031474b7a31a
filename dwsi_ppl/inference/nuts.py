"""NUTS on all of a model's sites at once, started from the fit: the slow, exact answer.

NUTS cannot climb the cliff that a start of 0 gives the density. So each of its steps is followed by
slice updates of the share sites that have at most a number for each sense.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jaxtyping import Array
from numpyro.infer.hmc import hmc

from dwsi_ppl.errors import InputError
from dwsi_ppl.inference import gradient, predictor, slices
from dwsi_ppl.inference.chains import Chain
from dwsi_ppl.inference.plan import Plan
from dwsi_ppl.inference.posterior import Sampled, draws_for_uses, trimmed
from dwsi_ppl.inference.predictor import Point
from dwsi_ppl.inference.problem import Problem, Shape, map_uses
from dwsi_ppl.inference.programs import run
from dwsi_ppl.inference.share_density import layout
from dwsi_ppl.inference.supports import log_jacobian, on_simplex, traced_at, unconstrained
from dwsi_ppl.inference.traces import Site, latents, log_density, prior_mixture, traced
from dwsi_ppl.models import Data

MOST_USES = 4000
MOST_WORD_PARAMETERS = 20_000  # of each sense; all their draws are kept
WARM_UP, DRAWS = 150, 150
DEPTH = 7  # of a tree: at most 127 leaps for a draw


def check_size(plan: Plan, problem: Problem) -> None:
    words = problem.vocabulary_size * (problem.period_count if plan.words_drift else 1)
    if len(problem) > MOST_USES or words > MOST_WORD_PARAMETERS:
        raise InputError(
            f"--inference nuts is for targets of up to {MOST_USES:,} uses and "
            f"{MOST_WORD_PARAMETERS:,} word probabilities a sense. '{problem.name}' has "
            f"{len(problem):,} and {words:,}: fit a sample of its uses"
        )


def sample(plan: Plan, problem: Problem, fitted: Sampled, seed: int) -> Sampled:
    senses = np.ones(fitted.mixture.shape[-1], bool)
    shape = Shape(len(problem), problem.vocabulary_size, problem.period_count)
    data = gradient.model_data(plan.model, problem, shape, senses)
    runs = []
    for number in range(len(fitted.chains)):
        key = problem.rng(seed, number, 7).integers(2**31, dtype=np.int32)
        first = _first_values(plan, problem, fitted, number)
        runs.append(run(_chain, (plan,), data, first, key))
    sites, mixture, diverged = jax.tree.map(lambda *rows: np.stack(rows), *runs)
    words = {name: sites[name] for name in plan.shared if name not in plan.roles.shares}

    def point(chain: int, draws: slice) -> Point:
        values = {name: own[chain, draws].mean(0) for name, own in words.items()}
        shares = None if plan.roles.entangled else mixture[chain, draws].mean(0)
        return Point(senses, values, {}, shares=shares)

    def chain(number: int, old: Chain) -> Chain:
        report = old.report | {"divergences": int(diverged[number].sum())}
        order = np.arange(len(senses))
        return old._replace(
            point=point(number, slice(None)), shape=shape, words=None, order=order, report=report
        )

    some = np.linspace(0, DRAWS - 1, draws_for_uses(problem), dtype=int)
    return Sampled(
        [chain(*pair) for pair in enumerate(fitted.chains)],
        {name: sites[name] for name in fitted.sites},
        mixture,
        [[point(number, slice(n, n + 1)) for n in some] for number in range(len(runs))],
        {"word_draws": words},
    )


def _first_values(plan: Plan, problem: Problem, fitted: Sampled, number: int) -> dict[str, Any]:
    """The chain's last draw of the share sites, and the mean of its word sites."""
    chain, names = fitted.chains[number], [n for n in plan.shared if n not in plan.roles.shares]
    values = predictor.at_periods(
        plan, names, chain.point, np.zeros(1, np.int32), problem, chain.shape
    )[0]
    return {
        **{name: trimmed(plan, name, values[name], problem, chain.order)[0] for name in names},
        **{name: fitted.sites[name][number, -1] for name in plan.roles.shares},
    }


def _chain(plan: Plan, data: Data, first: dict[str, Array], seed: Array) -> tuple[Any, ...]:
    model = plan.model.model

    def energy(free: dict[str, Array]) -> Array:
        trace = traced_at(model, data, free)
        shared, per_use = log_density(trace)
        jacobian = sum(log_jacobian(trace[n], free[n], trace[n]["value"]) for n in free)
        return -(shared + per_use.sum() + jacobian)

    def values(free: dict[str, Array]) -> tuple[dict[str, Array], Array]:
        periods = jnp.arange(len(data.periods))
        one_each = map_uses(lambda rows: rows[0 * periods], data)._replace(period=periods)
        trace = traced_at(model, one_each, free)
        return {n: trace[n]["value"] for n in (*free, *plan.roles.derived)}, prior_mixture(trace)

    def centred(site: Site) -> Array:
        free = unconstrained(site, site["value"]).clip(-15, 15)
        return free - free.mean(-1, keepdims=True) if on_simplex(site) else free

    free = {name: centred(site) for name, site in latents(traced(model, data, first)).items()}
    nuts_key, slice_key = jax.random.split(jax.random.key(seed))
    init, step = hmc(energy, algo="NUTS")
    state = init(free, WARM_UP, step_size=0.1, max_tree_depth=DEPTH, rng_key=nuts_key)

    names = [name for name, _ in layout(plan, len(data.periods), len(data.senses)).few]

    def sliced(key: Array, state: Any) -> Any:
        few, unravel = ravel_pytree({name: state.z[name] for name in names})
        guess, order = slices.Guess(0 * few, 0 * few + 2), jnp.arange(len(few))
        uniforms = slices.noise(key, (len(few), slices.TRIES + 1))
        few = slices.step(
            uniforms, lambda few: -energy(state.z | unravel(few)), few, guess, order, len(few)
        )
        potential, slope = jax.value_and_grad(energy)(z := state.z | unravel(few))
        return state._replace(z=z, potential_energy=potential, z_grad=slope)

    def advance(state: Any, key: Array) -> tuple[Any, Any]:
        state = sliced(key, step(state)) if names else step(state)
        return state, (*values(state.z), state.diverging)

    drawn = jax.lax.scan(advance, state, jax.random.split(slice_key, WARM_UP + DRAWS))[1]
    return jax.tree.map(lambda rows: rows[WARM_UP:], drawn)
