"""Gradient steps: `numpyro.infer.SVI` with Adam, in minibatches. They fit any site."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float
from numpyro import handlers
from numpyro.infer import ELBO, SVI
from numpyro.infer.svi import SVIState

from dwsi_ppl.arrays import EMPTY, normalised, sums
from dwsi_ppl.inference import guides
from dwsi_ppl.inference.alignment import forerunners
from dwsi_ppl.inference.batches import Batched, most
from dwsi_ppl.inference.exports import returned
from dwsi_ppl.inference.plan import Plan
from dwsi_ppl.inference.problem import (
    Controls,
    Problem,
    Shape,
    map_uses,
    pad,
    padded_shares,
    round_up,
    sense_mask,
)
from dwsi_ppl.inference.traces import Trace, indexed_noise, latents, log_density, traced
from dwsi_ppl.models import Data, Options, Sketch
from dwsi_ppl.models.contract import Model

STEPS_PER_CHECK = 25
CALM_CHECKS = 2  # in a row, to have converged
BEST_PATIENCE = 6  # checks without a better held-out likelihood, under `keep_best`
PROBE = 1024  # uses on which the fit is checked, of the training uses and of those held out
HALF_LIFE = 100  # steps after which the learning rate has halved
WARM_UP = 200  # steps over which the priors take hold, after a random start


@returned
class Fitted(NamedTuple):
    """One restart, when it stopped."""

    parameters: dict[str, Array]
    elbo: Float[Array, "2"]  # at the start and at the end
    held_out: Float[Array, ""]  # a lower bound on the log likelihood of the validation uses
    steps: Array
    at_rest: Array

    @property
    def got_worse(self) -> Array:
        return self.at_rest & (self.elbo[1] < self.elbo[0])

    @property
    def converged(self) -> Array:
        return self.at_rest & ~self.got_worse


def shape_of(problem: Problem, options: Options) -> Shape:
    """Steps cost time for every padded word and period, so those axes are cut closer."""
    return Shape(
        round_up(len(problem), 16_384, 8),
        round_up(problem.vocabulary_size, 1024, 2),
        round_up(problem.period_count, options.most_periods, 2),
    )


def _moved(train: Data, *_: Any) -> int:
    """As if each sense's words drifted."""
    return 8 * train.periods.size * train.senses.size * train.vocabulary.size + 5 * train.words.size


def split(problem: Problem, options: Options) -> tuple[Problem, Problem]:
    """Training and validation uses, stratified by year. Every year keeps a use for training."""
    order = np.argsort(problem.time, kind="stable")
    rank = np.empty(len(problem), int)
    rank[order] = np.arange(len(problem)) - np.searchsorted(
        problem.time[order], problem.time[order]
    )
    # Counting on through the years holds out the right part even if each year is small.
    spare = order[rank[order] > 0]
    wanted = min(round(options.validation * len(problem)), len(spare))
    held = np.zeros(len(problem), bool)
    held[spare[np.linspace(0, len(spare), wanted, endpoint=False, dtype=int)]] = True
    within_cap = rank * (1 - options.validation) < (options.uses_per_year or np.inf)
    return problem.take(~held & within_cap), problem.take(np.flatnonzero(held)[:PROBE])


def fit(
    plan: Plan,
    problems: Sequence[Problem],
    starts: Sequence[np.ndarray],
    shares: Sequence[np.ndarray | None],
    controls: Controls,
) -> list[list[Fitted]]:
    """For each problem, each restart's fit.

    `starts` are the first uses' probabilities, [restarts, uses, senses]. Where `shares` are given,
    as [restarts, periods, senses], they stand in for the share sites.
    """
    jobs, options = {}, plan.model.options
    leaders = [_leaders(plan, restarts) for restarts in starts]
    for number, (problem, restarts, tables) in enumerate(
        zip(problems, starts, shares, strict=True)
    ):
        shape, senses = shape_of(problem, options), sense_mask(restarts.shape[-1])
        parts = [
            model_data(plan.model, part, shape._replace(uses=size), senses)
            for part, size in zip(split(problem, options), (shape.uses, PROBE), strict=True)
        ]
        for restart in sorted({*leaders[number]}):
            seed = problem.rng(controls.seed, restart, 1).integers(2**31, dtype=np.int32)
            table = None if tables is None else padded_shares(tables[restart], shape, senses)
            start = sketch(problem, restarts[restart], shape)
            jobs[number, restart] = *parts, start, table, seed, controls.max_steps
    # A guide's networks are slow to compile, and their matrix products gain little by it.
    program = Batched(_fit, (plan,), _moved, hasty=plan.model.guide is not None)
    fits = dict(program.each(jobs.items()))
    return [[fits[number, restart] for restart in own] for number, own in enumerate(leaders)]


def _leaders(plan: Plan, restarts: np.ndarray) -> list[int]:
    """For each restart, the one whose steps it takes. Those that start alike would end alike.

    Where the guide gives the shares, its own noise is part of their bands, and so each is fitted.
    """
    guided_shares = plan.roles.entangled and plan.has_period_shares
    if guided_shares or not plan.starts_from_sketch:
        return list(range(len(restarts)))
    return forerunners(restarts)


def model_data(model: Model, problem: Problem, shape: Shape, senses: np.ndarray | None) -> Data:
    """The first uses, with all that a model's own guide may read."""
    by_period = problem.period_frequency(shape) if model.guide else None
    return problem.data(shape, senses, slice(shape.uses))._replace(period_frequency=by_period)


def sketch(problem: Problem, start: np.ndarray, shape: Shape) -> Sketch:
    """Smoothed counts under the first uses' probabilities [uses, senses]."""
    senses, first = sense_mask(start.shape[1]), problem.take(slice(len(start)))
    start = pad(start.T, len(senses)).T
    uses, slots = np.nonzero(first.words != EMPTY)
    counts = sums(first.words[uses, slots], start[uses], shape.vocabulary).T
    counts[:, : problem.vocabulary_size] += 0.5
    shares = (start.sum(0) + 0.1) * senses
    by_period = sums(first.period, start, shape.periods) + 5 * normalised(shares)
    return Sketch(*(np.float32(normalised(table)) for table in (counts, shares, by_period)))  # type: ignore[arg-type]


def run_guided(
    model: Callable[[Data], Any],
    guide: Callable[[Data], Any],
    parameters: dict[str, Array],
    data: Data,
    key: Array,
    noise: Array | float = 1.0,
) -> tuple[Trace, Trace]:
    """The traces of the model and the guide, at one draw from the guide."""
    noisy = handlers.seed(indexed_noise(guide, key, noise), key)
    drawn = traced(noisy, data, parameters)
    values = {name: site["value"] for name, site in latents(drawn).items()}
    return traced(model, data, parameters | values), drawn


def log_ratios(model_trace: Trace, guide_trace: Trace) -> tuple[Array, Array]:
    """The model's log density less the guide's: of the shared sites, and of each use."""
    return jax.tree.map(jnp.subtract, log_density(model_trace), log_density(guide_trace))


def _elbo_terms(*arguments: Any) -> tuple[Array, Array]:
    """The ELBO's shared part, and the sum of its real uses' parts."""
    shared, per_use = log_ratios(*run_guided(*arguments))
    return shared, jnp.where(arguments[3].present.any(-1), per_use, 0).sum()


class _MinibatchElbo(ELBO):
    """Built on log densities: `Trace_ELBO` compiles differently under each PYTHONHASHSEED."""

    def __init__(self, uses: Array) -> None:
        super().__init__()
        self.uses = uses

    def loss(
        self, key: Array, parameters: Any, model: Any, guide: Any, data: Data, hold: Array
    ) -> Array:
        """`hold` is the weight of the shared sites' priors."""
        shared, per_use = _elbo_terms(model, guide, parameters, data, key)
        return -(hold * shared / self.uses + per_use / data.present.any(-1).sum())


class _Progress(NamedTuple):
    state: SVIState
    fit: Array  # nats per word on the probe
    calm: Array  # checks in a row without a change
    result: Fitted


def _fit(
    plan: Plan,
    train: Data,
    validation: Data,
    sketch: Sketch,
    shares: Array | None,
    seed: Array,
    max_steps: Array,
) -> Fitted:
    model = plan.model._replace(model=plan.holding(shares))
    options, uses = model.options, train.present.any(-1).sum()
    step_key, probe_key = jax.random.split(jax.random.key(seed))

    def batch(step: Array | int, size: int = options.batch_size) -> Data:
        places = jnp.arange(size)
        data = map_uses(lambda rows: rows[(step * size + places) % uses], train)
        return data._replace(present=data.present & (places < uses)[:, None])

    start = model.start(batch(0), sketch)
    guide = guides.completed(model.model, model.guide, batch(0), start)
    optimiser = optax.chain(
        optax.add_decayed_weights(options.weight_decay),
        optax.adam(lambda step: options.learning_rate / (1 + step / HALF_LIFE), b2=0.99),
    )
    svi = SVI(model.model, guide, optimiser, _MinibatchElbo(uses))
    sites = traced(model.model, batch(0), {})
    first = {n: v for n, v in start.items() if n in sites and sites[n]["type"] == "param"}
    state = svi.init(step_key, batch(0), init_params=first)
    # From a random start, priors in full force would fold all senses into one before they differ.
    warm_up = 0 if model.guide or start.keys() & sites.keys() else WARM_UP

    def step(number: Array, carry: tuple[SVIState, Any]) -> tuple[SVIState, Any]:
        state, total = carry
        state, _ = svi.update(state, batch(number), jnp.minimum((number + 1) / (warm_up + 1), 1))
        return state, jax.tree.map(jnp.add, total, svi.get_params(state))

    patience = BEST_PATIENCE if options.keep_best else CALM_CHECKS
    probe = batch(0, PROBE)
    probes = jax.tree.map(lambda *rows: jnp.stack(rows), probe, validation)

    def unfinished(progress: _Progress) -> Array:
        going = ~progress.result.at_rest & (progress.result.steps < max_steps)
        return going & jnp.isfinite(progress.fit)

    def advance(carry: tuple[Array, _Progress]) -> tuple[Array, _Progress]:
        """The first round takes no step, and so measures the start."""
        done, before = carry
        until = jnp.minimum(done + STEPS_PER_CHECK, most(max_steps)) * (done >= 0)
        begun = before.state, svi.get_params(before.state)
        state, total = jax.lax.fori_loop(done.clip(0), until, step, begun)
        # The mean of the round's parameters is far less noisy than its last.
        parameters = jax.tree.map(lambda total: total / (until - done.clip(0) + 1), total)
        # The same noise at every check, so that a change is a change in the parameters.
        shared, (seen, held_out) = jax.lax.map(
            lambda data: _elbo_terms(model.model, guide, parameters, data, probe_key), probes
        )
        elbo = shared[0] + seen * uses / probe.present.any(-1).sum()
        fit = jnp.where(jnp.isfinite(elbo), seen / probe.present.sum(), jnp.nan)
        old = before.result
        ends = jnp.stack([jnp.where(done < 0, elbo, old.elbo[0]), elbo])
        new = Fitted(parameters, ends, held_out, until, old.at_rest)
        change = jnp.abs(fit - before.fit)
        if options.keep_best:
            gain = (held_out - old.held_out) / validation.present.sum().clip(1)
            change = jnp.where(done < 0, jnp.inf, gain)
            new = _choose(change < 0, old, new)
        calm = (before.calm + 1) * (change < options.tolerance) * (until > warm_up)
        new = new._replace(steps=until, at_rest=calm >= patience)
        return until, _choose(unfinished(before), _Progress(state, fit, calm, new), before)

    def any_unfinished(carry: tuple[Array, _Progress]) -> Array:
        return most(unfinished(carry[1]))

    zero, none = jnp.zeros(()), jnp.zeros((), int)
    blank = Fitted(svi.get_params(state), jnp.zeros(2), zero, none, jnp.array(False))
    begun = none - 1, _Progress(state, zero, none, blank)
    return jax.lax.while_loop(any_unfinished, advance, begun)[1].result


def _choose(condition: Array, first: Any, second: Any) -> Any:
    return jax.tree.map(lambda a, b: jax.lax.select(condition, a, b), first, second)
