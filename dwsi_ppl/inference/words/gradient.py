"""Fitting any site by stochastic variational inference (Hoffman et al. 2013), with NumPyro's SVI.

Adam climbs a one-draw estimate of the evidence lower bound, from a minibatch B of the N uses:

    ELBO = log p(z) - log q(z) + N / |B| * sum over B of log p(use | z),    z ~ q

The whole loop, with its checks for convergence, is one compiled program for each restart.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array
from numpyro.infer import ELBO, SVI
from numpyro.infer.svi import SVIState

from dwsi_ppl.arrays import EMPTY, normalised, sums
from dwsi_ppl.inference.device.batches import Batched, Job, batch_max
from dwsi_ppl.inference.device.exports import exportable
from dwsi_ppl.inference.init.alignment import first_alike
from dwsi_ppl.inference.padding import Shape, pad_rows, pad_shares, round_up, sense_mask
from dwsi_ppl.inference.problem import Problem, Stream, map_uses
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.inference.structure.traces import ModelFunction, trace_with
from dwsi_ppl.inference.words import guides
from dwsi_ppl.inference.words.collapsed import WordTask
from dwsi_ppl.models import Data, Options, Sketch
from dwsi_ppl.settings import Settings

STEPS_PER_CHECK = 25
PATIENCE = 2  # A fit has converged after so many checks in a row without a change.
PATIENCE_IF_KEEPING_BEST = 6
CHECKED_USES = 1024  # A check takes this many training uses, and as many validation uses.
HALF_LIFE = 100  # After so many steps the learning rate has halved.
ANNEALING_STEPS = 200  # After a random start, the priors' weight rises to 1 over so many steps.


@exportable
class GradientFit(NamedTuple):
    """One restart, when it stopped."""

    parameters: dict[str, Array]
    first_objective: Array  # The ELBO at the start,
    objective: Array  # and at the end.
    held_out: Array  # A lower bound on the log likelihood of the validation uses.
    steps: Array
    settled: Array

    @property
    def got_worse(self) -> Array:
        return self.settled & (self.objective < self.first_objective)

    @property
    def converged(self) -> Array:
        return self.settled & ~self.got_worse


def fit(plan: Plan, tasks: Sequence[WordTask], settings: Settings) -> list[list[GradientFit]]:
    """Each task's restarts. The share sites are fitted too, if they cannot be sampled apart."""
    runs = [_runs_of_restarts(plan, task.initial) for task in tasks]
    jobs = {
        (number, restart): job
        for number, task in enumerate(tasks)
        for restart, job in _jobs(plan, task, sorted(set(runs[number])), settings).items()
    }
    # A guide's networks are slow to optimise, and their matrix products gain little by it.
    program = Batched(_fit, (plan,), _nbytes, optimise=plan.model.guide is None)
    fits = dict(program.by_key(jobs.items()))
    return [[fits[number, run] for run in restarts] for number, restarts in enumerate(runs)]


def shape_of(problem: Problem, options: Options) -> Shape:
    """Steps take time for every padded word and period, so those axes are padded less."""
    return Shape(
        round_up(len(problem), 16_384, 8),
        round_up(problem.vocabulary_size, 1024, 2),
        round_up(problem.period_count, options.most_periods, 2),
    )


def train_and_validation(problem: Problem, options: Options) -> tuple[Problem, Problem]:
    """The split is stratified by year, and every year keeps a use for training."""
    order = np.argsort(problem.time, kind="stable")
    rank_in_year, times = np.empty(len(problem), int), problem.time[order]
    rank_in_year[order] = np.arange(len(problem)) - np.searchsorted(times, times)
    # Even spacing across the years holds out the right part, even if each year is small.
    spare = order[rank_in_year[order] > 0]
    wanted = min(round(options.validation * len(problem)), len(spare))
    held_out = np.zeros(len(problem), bool)
    held_out[spare[np.linspace(0, len(spare), wanted, endpoint=False, dtype=int)]] = True
    within_cap = rank_in_year * (1 - options.validation) < (options.uses_per_year or np.inf)
    validation = np.flatnonzero(held_out)[:CHECKED_USES]
    return problem.take(~held_out & within_cap), problem.take(validation)


def _runs_of_restarts(plan: Plan, start: np.ndarray) -> list[int]:
    """For each restart, the one whose steps it shares. Those that start alike would end alike.

    Where the guide gives the shares, its noise is part of their bands, and so every restart runs.
    """
    guide_gives_shares = plan.fits_jointly and plan.has_period_shares
    if guide_gives_shares or not plan.starts_from_sketch:
        return list(range(len(start)))
    return first_alike(start)


def _jobs(plan: Plan, task: WordTask, restarts: list[int], settings: Settings) -> dict[int, Job]:
    shape, mask = shape_of(task.uses, plan.model.options), sense_mask(task.senses)
    train, validation = train_and_validation(task.uses, plan.model.options)
    data = (
        plan.data(train, shape, mask),
        plan.data(validation, shape._replace(uses=CHECKED_USES), mask),
    )
    return {
        restart: (
            *data,
            _sketch(task.uses, task.initial[restart], shape),
            None if plan.fits_jointly else pad_shares(task.shares[restart], shape, mask),
            task.uses.jax_seed(settings.seed, restart, Stream.GRADIENT_STEPS),
            settings.max_steps,
        )
        for restart in restarts
    }


def _sketch(problem: Problem, start: np.ndarray, shape: Shape) -> Sketch:
    """Smoothed counts under the first uses' probabilities [uses, senses]."""
    mask, first = sense_mask(start.shape[1]), problem.take(slice(len(start)))
    start = pad_rows(start.T, len(mask)).T
    uses, slots = np.nonzero(first.words != EMPTY)
    words = sums(first.words[uses, slots], start[uses], shape.vocabulary).T
    words[:, : problem.vocabulary_size] += 0.5
    shares = (start.sum(0) + 0.1) * mask
    by_period = sums(first.period, start, shape.periods) + 5 * normalised(shares)
    tables: Any = (normalised(table).astype(np.float32) for table in (words, shares, by_period))
    return Sketch(*tables)


def _nbytes(train: Data, *_: Any) -> int:
    """This allows for a model in which each sense's words drift."""
    return 8 * train.periods.size * train.senses.size * train.vocabulary.size + 5 * train.words.size


# The functions from here on run inside a program.


def _elbo_terms(
    model: ModelFunction, guide: ModelFunction, parameters: Any, data: Data, key: Array
) -> tuple[Array, Array]:
    """The ELBO's part from the shared sites, and its part from the real uses of `data`."""
    shared, per_use = guides.log_ratios(*guides.trace_guided(model, guide, parameters, data, key))
    return shared, jnp.where(data.present.any(-1), per_use, 0).sum()


class _MinibatchElbo(ELBO):
    """NumPyro's `Trace_ELBO` would compile differently under each PYTHONHASHSEED."""

    def __init__(self, uses: Array) -> None:
        super().__init__()
        self.uses = uses

    def loss(
        self, key: Array, parameters: Any, model: Any, guide: Any, data: Data, prior_weight: Array
    ) -> Array:
        shared, of_uses = _elbo_terms(model, guide, parameters, data, key)
        return -(prior_weight * shared / self.uses + of_uses / data.present.any(-1).sum())


class _SviLoop(NamedTuple):
    state: SVIState
    fit_per_word: Array  # Of the checked training uses, in nats.
    checks_unchanged: Array
    result: GradientFit


def _fit(
    plan: Plan,
    train: Data,
    validation: Data,
    sketch: Sketch,
    shares: Array | None,
    seed: Array,
    max_steps: Array,
) -> GradientFit:
    model, options, uses = (
        plan.given_shares(shares),
        plan.model.options,
        train.present.any(-1).sum(),
    )
    step_key, check_key = jax.random.split(jax.random.key(seed))

    def minibatch(step: Array | int, size: int = options.batch_size) -> Data:
        places = jnp.arange(size)
        data = map_uses(lambda rows: rows[(step * size + places) % uses], train)
        return data._replace(present=data.present & (places < uses)[:, None])

    start, sites = plan.model.start(minibatch(0), sketch), trace_with(model, minibatch(0), {})
    guide = guides.complete_guide(model, plan.model.guide, minibatch(0), start)
    optimiser = optax.chain(
        optax.add_decayed_weights(options.weight_decay),
        optax.adam(lambda step: options.learning_rate / (1 + step / HALF_LIFE), b2=0.99),
    )
    svi = SVI(model, guide, optimiser, _MinibatchElbo(uses))
    first = {name: start[name] for name in start if sites.get(name, {}).get("type") == "param"}
    state = svi.init(step_key, minibatch(0), init_params=first)
    # From a random start, priors in full force would fold all senses into one before they differ.
    annealing = 0 if plan.model.guide or start.keys() & sites.keys() else ANNEALING_STEPS

    def step(number: Array, carry: tuple[SVIState, Any]) -> tuple[SVIState, Any]:
        state, total = carry
        prior_weight = jnp.minimum((number + 1) / (annealing + 1), 1)
        state, _ = svi.update(state, minibatch(number), prior_weight)
        return state, jax.tree.map(jnp.add, total, svi.get_params(state))

    checked = minibatch(0, CHECKED_USES)

    def check(parameters: Any) -> tuple[Array, Array, Array]:
        """Every check has the same noise, so a change is a change in the parameters."""
        both = jax.tree.map(lambda *rows: jnp.stack(rows), checked, validation)
        shared, (of_checked, held_out) = jax.lax.map(
            lambda data: _elbo_terms(model, guide, parameters, data, check_key), both
        )
        elbo = shared[0] + of_checked * uses / checked.present.any(-1).sum()
        per_word = jnp.where(jnp.isfinite(elbo), of_checked / checked.present.sum(), jnp.nan)
        return elbo, per_word, held_out

    def is_active(loop: _SviLoop) -> Array:
        unsettled = ~loop.result.settled & (loop.result.steps < max_steps)
        return unsettled & jnp.isfinite(loop.fit_per_word)

    def steps_and_check(carry: tuple[Array, _SviLoop]) -> tuple[Array, _SviLoop]:
        """In the first round `done` is -1. It takes no step, and so measures the start."""
        done, before = carry
        until = jnp.minimum(done + STEPS_PER_CHECK, batch_max(max_steps)) * (done >= 0)
        first = before.state, svi.get_params(before.state)
        state, total = jax.lax.fori_loop(done.clip(0), until, step, first)
        # The mean of the round's parameters is far less noisy than the last of them.
        parameters = jax.tree.map(lambda total: total / (until - done.clip(0) + 1), total)
        elbo, fit_per_word, held_out = check(parameters)

        old = before.result
        first_elbo = jnp.where(done < 0, elbo, old.first_objective)
        new = GradientFit(parameters, first_elbo, elbo, held_out, until, old.settled)
        change, patience = jnp.abs(fit_per_word - before.fit_per_word), PATIENCE
        if options.keep_best:
            gain = (held_out - old.held_out) / validation.present.sum().clip(1)
            change, patience = jnp.where(done < 0, jnp.inf, gain), PATIENCE_IF_KEEPING_BEST
            new = _select(change < 0, old, new)
        unchanged = (
            (before.checks_unchanged + 1) * (change < options.tolerance) * (until > annealing)
        )
        new = new._replace(steps=until, settled=unchanged >= patience)
        after = _SviLoop(state, fit_per_word, unchanged, new)
        return until, _select(is_active(before), after, before)

    zero, no_steps = jnp.zeros(()), jnp.zeros((), int)
    blank = GradientFit(svi.get_params(state), zero, zero, zero, no_steps, jnp.array(False))
    carry = no_steps - 1, _SviLoop(state, zero, no_steps, blank)
    _, loop = jax.lax.while_loop(lambda c: batch_max(is_active(c[1])), steps_and_check, carry)
    return loop.result


def _select(condition: Array, first: Any, second: Any) -> Any:
    return jax.tree.map(lambda a, b: jax.lax.select(condition, a, b), first, second)
