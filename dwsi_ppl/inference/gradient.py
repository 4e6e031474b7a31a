"""The general path: `numpyro.infer.SVI` with Adam, in minibatches. It fits any model."""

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

from dwsi_ppl.inference import guides
from dwsi_ppl.inference.problem import EMPTY, Effort, Numbers, Problem, Shape, map_uses, round_up
from dwsi_ppl.inference.programs import LANES, run_together
from dwsi_ppl.inference.selection import Start
from dwsi_ppl.inference.traces import Trace, indexed_noise, latents, log_density, traced
from dwsi_ppl.models import Data, Options, Sketch
from dwsi_ppl.models.contract import Model

STEPS_PER_CHECK = 25
CALM_CHECKS = 2  # in a row, to have converged
BEST_PATIENCE = 6  # checks without a better held-out likelihood, under `keep_best`
PROBE = 1024  # uses on which the fit is checked, of the training uses and of those held out
HALF_LIFE = 100  # steps after which the learning rate has halved
WARM_UP = 200  # steps over which the priors take hold, after a random start


class Fitted(NamedTuple):
    """One restart, when it stopped."""

    parameters: dict[str, Array]
    elbo: Float[Array, "2"]  # at the start and at the end
    held_out: Float[Array, ""]  # a lower bound on the log likelihood of the validation uses
    steps: Array
    converged: Array


def shape_of(problem: Problem, options: Options) -> Shape:
    """Steps cost time for every padded word and period, so those axes are cut closer."""
    return Shape(
        round_up(len(problem), 16_384, 8),
        round_up(max(problem.vocabulary_size, problem.least_shape.vocabulary), 1024, 2),
        round_up(max(problem.period_count, problem.least_shape.periods), options.most_periods, 2),
    )


def footprint(shape: Shape, senses: int) -> int:
    return 64 * shape.periods * senses * shape.vocabulary + 64 * shape.uses


def split(problem: Problem, options: Options) -> tuple[Problem, Problem]:
    """Training and validation uses, stratified by year. Every year keeps a use for training."""
    order = np.argsort(problem.year, kind="stable")
    rank = np.empty(len(problem), int)
    rank[order] = np.arange(len(problem)) - np.searchsorted(
        problem.year[order], problem.year[order]
    )
    # Counting on through the years holds out the right part even if each year is small.
    spare = order[rank[order] > 0]
    wanted = min(round(options.validation * len(problem)), len(spare))
    held = np.zeros(len(problem), bool)
    held[spare[np.linspace(0, len(spare), wanted, endpoint=False, dtype=int)]] = True
    within_cap = rank * (1 - options.validation) < (options.uses_per_year or np.inf)
    return problem.take(~held & within_cap), problem.take(np.flatnonzero(held)[:PROBE])


def fit(
    model: Model,
    problems: Sequence[Problem],
    starts: Sequence[Sequence[Start]],
    masks: Sequence[Sequence[Numbers]],
    effort: Effort,
) -> list[list[Fitted]]:
    """For each problem, each restart's fit. `masks` marks the senses that a restart may use."""
    jobs, largest = [], 0
    for problem, restarts, senses in zip(problems, starts, masks, strict=True):
        shape = shape_of(problem, model.options)
        train, validation = (
            model_data(model, problem, part.data(shape._replace(uses=size), senses[0]), shape)
            for part, size in zip(split(problem, model.options), (shape.uses, PROBE), strict=True)
        )
        for restart, (start, mask) in enumerate(zip(restarts, senses, strict=True)):
            parts = train._replace(senses=mask), validation._replace(senses=mask)
            seed = problem.rng(effort.seed, restart, 1).integers(2**31, dtype=np.int32)
            jobs.append((*parts, sketch(problem, start, mask, shape), seed, effort.max_steps))
        largest = max(largest, footprint(shape, len(senses[0])))
    results = iter(run_together(_fit, (model,), jobs, largest))
    return [[next(results) for _ in restarts] for restarts in starts]


def model_data(model: Model, fitted: Problem, data: Data, shape: Shape) -> Data:
    """`data` with the word frequencies of the whole `fitted` problem."""
    by_period = fitted.period_frequency(shape) if model.guide else None
    return data._replace(frequency=fitted.frequency(shape), period_frequency=by_period)


def sketch(problem: Problem, start: Start, senses: np.ndarray, shape: Shape) -> Sketch:
    """Smoothed counts under the labels that the search found."""
    labelled = np.flatnonzero(start.labels >= 0)
    labels, words = start.labels[labelled], problem.words[labelled]
    counts = np.zeros((len(senses), shape.vocabulary))
    np.add.at(counts, (labels[:, None], words), words != EMPTY)
    counts[:, : problem.vocabulary_size] += 0.5
    uses = np.zeros((shape.periods, len(senses)))
    np.add.at(uses, (problem.period[labelled], labels), 1)
    shares = (uses.sum(0) + 0.1) * senses
    tables: tuple[Numbers, ...] = counts, shares, uses + 5 * shares / shares.sum()
    return Sketch(*((t / t.sum(-1, keepdims=True)).astype("f4") for t in tables))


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


def _elbo_terms(*arguments: Any) -> tuple[Array, Array]:
    """The ELBO's shared part, and the sum of its real uses' parts."""
    model_trace, guide_trace = run_guided(*arguments)
    shared, per_use = jax.tree.map(jnp.subtract, log_density(model_trace), log_density(guide_trace))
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
    model: Model, train: Data, validation: Data, sketch: Sketch, seed: Array, max_steps: Array
) -> Fitted:
    options, uses = model.options, train.present.any(-1).sum()
    step_key, probe_key = jax.random.split(jax.random.key(seed))

    def batch(step: Array | int, size: int = options.batch_size) -> Data:
        seats = jnp.arange(size)
        data = map_uses(lambda rows: rows[(step * size + seats) % uses], train)
        return data._replace(present=data.present & (seats < uses)[:, None])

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

    probe = batch(0, PROBE)
    probes = jax.tree.map(lambda *rows: jnp.stack(rows), probe, validation)

    def unfinished(progress: _Progress) -> Array:
        going = ~progress.result.converged & (progress.result.steps < max_steps)
        return going & jnp.isfinite(progress.fit)

    def advance(carry: tuple[Array, _Progress]) -> tuple[Array, _Progress]:
        """The first round takes no step, and so measures the start."""
        done, before = carry
        until = jnp.minimum(done + STEPS_PER_CHECK, jax.lax.pmax(max_steps, LANES)) * (done >= 0)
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
        old, patience = before.result, BEST_PATIENCE if options.keep_best else CALM_CHECKS
        ends = jnp.stack([jnp.where(done < 0, elbo, old.elbo[0]), elbo])
        new = Fitted(parameters, ends, held_out, until, old.converged)
        change = jnp.abs(fit - before.fit)
        if options.keep_best:
            gain = (held_out - old.held_out) / validation.present.sum().clip(1)
            change = jnp.where(done < 0, jnp.inf, gain)
            new = _choose(change < 0, old, new)
        calm = (before.calm + 1) * (change < options.tolerance) * (until > warm_up)
        new = new._replace(steps=until, converged=calm >= patience)
        return until, _choose(unfinished(before), _Progress(state, fit, calm, new), before)

    def any_unfinished(carry: tuple[Array, _Progress]) -> Array:
        return jax.lax.pmax(unfinished(carry[1]).astype(int), LANES) > 0

    zero, none = jnp.zeros(()), jnp.zeros((), int)
    blank = Fitted(svi.get_params(state), jnp.zeros(2), zero, none, jnp.array(False))
    begun = none - 1, _Progress(state, zero, none, blank)
    return jax.lax.while_loop(any_unfinished, advance, begun)[1].result


def _choose(condition: Array, first: Any, second: Any) -> Any:
    return jax.tree.map(lambda a, b: jax.lax.select(condition, a, b), first, second)
