"""`--inference nuts`: NumPyro's NUTS (Hoffman & Gelman 2014) on all of a model's sites at once.

It starts from the fit, and is the slow, exact answer. NUTS cannot cross the jump that a start of 0
gives the density, so each of its steps is followed by slice updates of the scalar share sites.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jaxtyping import Array
from numpyro.infer import MCMC, NUTS

from dwsi_ppl.errors import InputError
from dwsi_ppl.inference import scoring
from dwsi_ppl.inference.device.programs import run
from dwsi_ppl.inference.draws import ChainDraws, point_count, unpadded
from dwsi_ppl.inference.problem import Problem, Stream, map_uses
from dwsi_ppl.inference.scoring import Point
from dwsi_ppl.inference.shares import slices
from dwsi_ppl.inference.shares.density import is_scalar
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.inference.structure.traces import Site, latents, log_density, prior_shares, trace_with
from dwsi_ppl.inference.structure.unconstrained import (
    MaskedSoftmax,
    log_jacobian,
    trace_at,
    transform,
)
from dwsi_ppl.models import Data

MOST_USES = 4000
MOST_WORD_PARAMETERS = 20_000  # For each sense. All their draws are kept.
WARM_UP, DRAWS, TREE_DEPTH = 150, 150, 7


def check_size(plan: Plan, problem: Problem) -> None:
    words = problem.vocabulary_size * (problem.period_count if plan.words_drift else 1)
    if len(problem) > MOST_USES or words > MOST_WORD_PARAMETERS:
        raise InputError(
            f"--inference nuts is for targets of up to {MOST_USES:,} uses and "
            f"{MOST_WORD_PARAMETERS:,} word probabilities a sense. '{problem.name}' has "
            f"{len(problem):,} and {words:,}: fit a sample of its uses"
        )


def resample(plan: Plan, uses: Problem, chains: list[ChainDraws], seed: int) -> list[ChainDraws]:
    """Replace each chain's draws by those of NUTS, started from that chain."""
    return [
        _resampled(plan, uses, chain, uses.jax_seed(seed, number, Stream.NUTS))
        for number, chain in enumerate(chains)
    ]


def _resampled(plan: Plan, uses: Problem, fitted: ChainDraws, seed: np.int32) -> ChainDraws:
    mask = np.ones(len(fitted.chain.order), bool)
    data, first = plan.data(uses, uses.unpadded_shape, mask), _first_values(plan, uses, fitted)
    sites, shares, diverged = run(_sample, (plan,), data, first, seed)
    word_draws = {name: sites[name] for name in plan.word_sites}

    def mean_of(draws: slice) -> Point:
        values = {name: table[draws].mean(0) for name, table in word_draws.items()}
        return Point(mask, values, {}, None if plan.fits_jointly else shares[draws].mean(0))

    chain = fitted.chain._replace(
        mean=mean_of(slice(None)),
        order=np.arange(len(mask)),
        shape=uses.unpadded_shape,
        conjugate=None,
        convergence=replace(fitted.chain.convergence, divergences=int(diverged.sum())),
    )
    points = [
        mean_of(slice(n, n + 1)) for n in np.linspace(0, DRAWS - 1, point_count(uses), dtype=int)
    ]
    return ChainDraws(
        chain, {name: sites[name] for name in fitted.sites}, shares, points, word_draws
    )


def _first_values(plan: Plan, uses: Problem, fitted: ChainDraws) -> dict[str, np.ndarray]:
    """The mean of the chain's word sites, and the last draw of its share sites."""
    chain, one_seed = fitted.chain, np.zeros(1, np.int32)
    means, _ = scoring.site_draws(plan, plan.word_sites, chain.mean, one_seed, uses, chain.shape)
    words = {name: unpadded(plan, name, means[name], uses, chain.order)[0] for name in means}
    return words | {name: fitted.sites[name][-1] for name in plan.roles.shares}


class _NutsThenSlices(NUTS):
    def __init__(self, potential: Callable[..., Array], sliced_sites: list[str]) -> None:
        super().__init__(potential_fn=potential, step_size=0.1, max_tree_depth=TREE_DEPTH)
        self.potential, self.sliced_sites = potential, sliced_sites

    def sample(self, state: Any, model_args: Any, model_kwargs: Any) -> Any:
        state = super().sample(state, model_args, model_kwargs)
        if not self.sliced_sites:
            return state
        next_key, key = jax.random.split(state.rng_key)
        x, unravel = ravel_pytree({name: state.z[name] for name in self.sliced_sites})
        x = slices.step(
            slices.uniforms(key, (len(x), slices.TRIES + 1)),
            lambda x: -self.potential(state.z | unravel(x)),
            x,
            slices.PseudoTarget(jnp.zeros_like(x), jnp.full_like(x, 2)),
            jnp.arange(len(x)),
            len(x),
        )
        energy, gradient = jax.value_and_grad(self.potential)(z := state.z | unravel(x))
        return state._replace(z=z, potential_energy=energy, z_grad=gradient, rng_key=next_key)


def _sample(plan: Plan, data: Data, first: dict[str, Array], seed: Array) -> tuple[Any, ...]:
    """The program. It returns each draw's sites and shares, and whether it diverged."""
    model, periods = plan.model.model, jnp.arange(len(data.periods))
    one_use_per_period = map_uses(lambda rows: rows[0 * periods], data)._replace(period=periods)

    def potential(free: dict[str, Array]) -> Array:
        trace = trace_at(model, data, free)
        shared, per_use = log_density(trace)
        return -(shared + per_use.sum() + log_jacobian(trace, free))

    def values(free: dict[str, Array]) -> tuple[dict[str, Array], Array]:
        trace = trace_at(model, one_use_per_period, free)
        return {n: trace[n]["value"] for n in (*free, *plan.roles.derived)}, prior_shares(trace)

    def unconstrained(site: Site) -> Array:
        free = transform(site).inv(site["value"]).clip(-15, 15)
        is_logits = isinstance(transform(site), MaskedSoftmax)
        return free - free.mean(-1, keepdims=True) if is_logits else free

    start = {n: unconstrained(site) for n, site in latents(trace_with(model, data, first)).items()}
    kernel = _NutsThenSlices(potential, [n for n in plan.roles.shares if is_scalar(plan, n)])
    mcmc = MCMC(kernel, num_warmup=WARM_UP, num_samples=DRAWS, progress_bar=False)
    mcmc.run(jax.random.key(seed), init_params=start)
    return *jax.lax.map(values, mcmc.get_samples()), mcmc.get_extra_fields()["diverging"]
