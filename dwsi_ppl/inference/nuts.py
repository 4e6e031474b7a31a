"""`--inference nuts`: NumPyro's NUTS (Hoffman & Gelman 2014) on all of a model's sites at once.

It starts from the fit, and is the slow, exact answer. NUTS cannot cross the jump that a start of 0
gives the density, so each of its steps is followed by slice updates of the scalar share sites.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jax.scipy.special import gammaln
from jaxtyping import Array
from numpyro.infer import MCMC, NUTS
from numpyro.primitives import Messenger

from dwsi_ppl.arrays import normalised
from dwsi_ppl.errors import InputError
from dwsi_ppl.inference import scoring
from dwsi_ppl.inference.device import programs
from dwsi_ppl.inference.device.batches import Batched
from dwsi_ppl.inference.draws import ChainDraws, scored_draws, typical_draw, unpadded
from dwsi_ppl.inference.problem import Problem, Stream, map_uses
from dwsi_ppl.inference.scoring import Point
from dwsi_ppl.inference.shares import slices
from dwsi_ppl.inference.shares.density import is_scalar
from dwsi_ppl.inference.shares.strata import mean_by_period
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.inference.structure.traces import (
    ModelFunction,
    Site,
    distribution,
    latents,
    log_density,
    prior_shares,
    trace_with,
)
from dwsi_ppl.inference.structure.unconstrained import (
    MaskedSoftmax,
    log_jacobian,
    trace_at,
    transform,
    unconstrained_shape,
)
from dwsi_ppl.models import Data, MaskedDirichlet
from dwsi_ppl.settings import Settings

MOST_USES = 4000
MOST_WORD_PARAMETERS = 20_000  # For each sense. All their draws are kept.
WARM_UP, THINNING, TREE_DEPTH = 150, 2, 7


def check_size(plan: Plan, problem: Problem) -> None:
    words = problem.vocabulary_size * (problem.period_count if plan.words_drift else 1)
    if len(problem) > MOST_USES or words > MOST_WORD_PARAMETERS:
        raise InputError(
            f"--inference nuts is for targets of up to {MOST_USES:,} uses and "
            f"{MOST_WORD_PARAMETERS:,} word probabilities a sense. '{problem.name}' has "
            f"{len(problem):,} and {words:,}: fit a sample of its uses"
        )


def resample(
    plan: Plan, uses: Problem, chains: list[ChainDraws], settings: Settings
) -> list[ChainDraws]:
    """Replace each chain's draws by those of NUTS, started from that chain."""
    mask = np.ones(len(chains[0].chain.order), bool)
    static = plan, settings.draws, plan.places(uses, len(mask), settings.max_senses)
    data = programs.upload(plan.data(uses, uses.unpadded_shape, mask))
    jobs = (
        (data, _first_values(plan, uses, chain), uses.jax_seed(settings.seed, number, Stream.NUTS))
        for number, chain in enumerate(chains)
    )
    drawn = Batched(_sample, static, most_jobs=len(chains))(jobs)
    return [_resampled(plan, uses, c, *new) for c, new in zip(chains, drawn, strict=True)]


def _resampled(
    plan: Plan,
    uses: Problem,
    fitted: ChainDraws,
    sites: dict[str, np.ndarray],
    shares: np.ndarray,
    diverged: np.ndarray,
) -> ChainDraws:
    mask = np.ones(len(fitted.chain.order), bool)
    shares = shares[..., : len(mask)]
    sites = {name: unpadded(plan, name, sites[name], uses, np.flatnonzero(mask)) for name in sites}
    by_table = not (plan.fits_jointly or plan.roles.why_by_use)
    word_draws = {n: sites[n] for n in (plan.word_sites if by_table else plan.shared_sites)}

    def mean_of(draws: slice) -> Point:
        """Share sites and discrete ones have no plausible mean, and get a typical draw."""
        values = {name: table[draws].mean(0) for name, table in word_draws.items()}
        if names := [n for n in values if n in (*plan.roles.shares, *plan.roles.discrete)]:
            values |= typical_draw({name: word_draws[name][draws] for name in names})
        return Point(mask, values, {}, shares[draws].mean(0) if by_table else None)

    chain = fitted.chain._replace(
        mean=mean_of(slice(None)),
        order=np.arange(len(mask)),
        shape=uses.unpadded_shape,
        conjugate=None,
    ).with_divergences(diverged)
    points = [mean_of(slice(n, n + 1)) for n in scored_draws(uses, len(shares))]
    return ChainDraws(
        chain, {name: sites[name] for name in fitted.sites}, shares, points, word_draws
    )


def _first_values(plan: Plan, uses: Problem, fitted: ChainDraws) -> dict[str, np.ndarray]:
    """The mean of the chain's word sites, and the last draw of its share sites."""
    chain, one_seed = fitted.chain, np.zeros(1, np.int32)
    means, _ = scoring.site_draws(plan, plan.word_sites, chain.mean, one_seed, uses, chain.shape)
    first = {name: unpadded(plan, name, means[name], uses, chain.order)[0] for name in means}
    first |= {
        name: draws[-1]
        for name, draws in fitted.sites.items()
        if name in plan.shared_sites and (name not in first or name in plan.roles.discrete)
    }
    if plan.has_urn:
        first["proportions"] = normalised(chain.probabilities + 0.1)
    return first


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
            slices.PseudoTarget.wide(jnp.zeros_like(x)),
        )
        energy, gradient = jax.value_and_grad(self.potential)(z := state.z | unravel(x))
        return state._replace(z=z, potential_energy=energy, z_grad=gradient, rng_key=next_key)


class _without_empty_place(Messenger):
    """Integrate the empty place out of a use's `proportions`, since it is too tiny to sample."""

    def __init__(self, fn: ModelFunction, has_uses: Array) -> None:
        super().__init__(fn)
        self.has_uses = has_uses

    def process_message(self, msg: Site) -> None:
        if msg.get("name") == "proportions":
            concentration = jnp.broadcast_to(distribution(msg).concentration, msg["fn"].shape())
            msg["fn"] = MaskedDirichlet(concentration, self.has_uses)
            self.of_all, self.of_used = concentration.sum(-1), concentration @ self.has_uses

    def log_prob(self, tokens: Array) -> Array:
        """That none of each use's `tokens` falls into the slot."""
        of_used, of_all = (gammaln(c + tokens) - gammaln(c) for c in (self.of_used, self.of_all))
        return of_used - of_all


def _sample(
    plan: Plan, draws: int, places: int, data: Data, first: dict[str, Array], seed: Array
) -> tuple[Any, ...]:
    """The program. It returns each draw's sites and shares, and whether it diverged."""
    model, periods = plan.with_proportions, jnp.arange(len(data.periods))
    at_first, has_uses = trace_with(model, data, first), jnp.arange(places) < len(data.senses)
    data = data._replace(senses=jnp.ones(places, bool))
    if plan.has_urn:
        model = _without_empty_place(model, has_uses)
    one_use_per_period = map_uses(lambda rows: rows[0 * periods], data)._replace(period=periods)

    def potential(free: dict[str, Array]) -> Array:
        trace = trace_at(model, data, free)
        words = distribution(trace["words"])
        words.word_probs *= has_uses[:, None]  # An empty place gives no word.
        shared, per_use = log_density(trace)
        if isinstance(model, _without_empty_place):
            per_use += model.log_prob(data.present.sum(1))
        return -(shared + per_use.sum() + log_jacobian(trace, free))

    def values(free: dict[str, Array]) -> tuple[dict[str, Array], Array]:
        shared = {name: free[name] for name in plan.shared_sites}
        trace = trace_at(plan.model.model, one_use_per_period, shared)
        sites = {name: trace[name]["value"] for name in (*shared, *plan.roles.derived)}
        if not plan.roles.why_by_use:
            return sites, prior_shares(trace)
        of_uses = prior_shares(trace_at(plan.model.model, data, shared))
        return sites, mean_by_period(of_uses, jnp.ones(len(of_uses)), data.period, len(periods))

    def unconstrained(site: Site) -> Array:
        free = transform(site).inv(site["value"]).clip(-15, 15)
        is_logits = isinstance(transform(site), MaskedSoftmax)
        return free - free.mean(-1, keepdims=True) if is_logits else free

    def with_empty_place(free: Array, site: Site) -> Array:
        return jnp.zeros(unconstrained_shape(site)).at[tuple(map(slice, free.shape))].set(free)

    sites = latents(trace_at(model, data, {}))
    start = {n: with_empty_place(unconstrained(at_first[n]), site) for n, site in sites.items()}
    sliced = [n for n in (*plan.roles.shares, *plan.roles.discrete) if is_scalar(plan, n)]
    kernel = _NutsThenSlices(potential, sorted({*sliced}))
    mcmc = MCMC(
        kernel,
        num_warmup=WARM_UP,
        num_samples=THINNING * draws,
        thinning=THINNING,
        progress_bar=False,
    )
    mcmc.run(jax.random.key(seed), init_params=start)
    return *jax.lax.map(values, mcmc.get_samples()), mcmc.get_extra_fields()["diverging"]
