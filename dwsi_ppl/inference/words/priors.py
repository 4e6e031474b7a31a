"""`Priors`: the numbers that the search and the collapsed steps read from a model.

They are read by running the model at a target's own shape, so an edit to the model file, even to
the prior of one word, reaches the collapsed steps. The search, and so the number of senses, takes
only the smoothing, the slot weights, the spreads and the sticks, and the variance of the shares.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpyro import handlers
from numpyro.distributions import Beta
from scipy.special import betaln

from dwsi_ppl.inference.device.batches import Batched
from dwsi_ppl.inference.device.exports import exportable
from dwsi_ppl.inference.padding import AnyArray, pad_rows, sense_mask
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.inference.structure.traces import Trace, distribution, prior_shares, trace_with
from dwsi_ppl.inference.structure.unconstrained import at_unconstrained, trace_at
from dwsi_ppl.inference.words.minibatches import used_slots
from dwsi_ppl.models import Data

_STAND_IN_SMOOTHING = 0.5  # This serves the search, where a model has no Dirichlet for its words.


@exportable
class Sticks(NamedTuple):
    """The prior Beta(a, b) of each stick. Both are numbers, or both are arrays."""

    a: Any = 1.0
    b: Any = 1.0

    def log_partition(self, sizes: np.ndarray) -> np.ndarray:
        """The log prior of a partition into groups of `sizes` [..., groups], by Pitman (1995)."""
        sizes = -np.sort(-sizes)
        occupied, sizes = sizes > 0, np.where(sizes > 0, sizes.clip(1), 0)
        in_later_groups = sizes[..., ::-1].cumsum(-1)[..., ::-1] - sizes
        a, b = (np.resize(np.asarray(parameter, float), sizes.shape[-1]) for parameter in self)
        terms = betaln(a + (sizes - 1).clip(0), b + in_later_groups) - betaln(a, b)
        return (terms * occupied).sum(-1)


@exportable
class Priors(NamedTuple):
    """With theta ~ Dirichlet(smoothing), P(word | sense) = scale * theta + background.

    An axis of senses has length 1 where all senses have the same.
    """

    smoothing: AnyArray  # [vocabulary, senses]: 0 for padding
    scale: AnyArray = None  # [vocabulary, senses]. Without it, the words are theta itself.
    background: AnyArray = None
    slot_weights: AnyArray = None  # [slots]: how much a word counts there
    centre_mean: AnyArray = 0.0  # [features, senses], as are the spreads. They serve encodings.
    centre_spread: AnyArray = 1.0
    use_spread: AnyArray = 1.25  # These three defaults serve a model that has no `centres`.
    shares: AnyArray = None  # [periods, senses]. They sum to an urn's concentration, or else to 1.
    sticks: Sticks = Sticks()

    def for_senses(self, senses: int) -> "Priors":
        """Cut the sense axes to the padded size for so many senses."""
        tables = {name: table for name, table in self._asdict().items() if _is_table(table)}
        width = len(sense_mask(senses))
        return self._replace(**{name: table[:, :width] for name, table in tables.items()})

    def for_words(self, words: np.ndarray, length: int) -> "Priors":
        """Keep only these words, and pad them to `length`."""
        return self.map_word_tables(lambda table: pad_rows(table[words], length))

    def for_minibatches(self, problem: Problem) -> "Priors":
        """Keep only what a program needs for this problem's minibatches."""
        return self._replace(slot_weights=self.slot_weights[used_slots(problem)], sticks=Sticks())

    def map_word_tables(self, function: Callable[[AnyArray], AnyArray]) -> "Priors":
        tables = {name: getattr(self, name) for name in ("smoothing", "scale", "background")}
        return self._replace(**jax.tree.map(function, tables))

    def total_shares(self, problem: Problem) -> np.ndarray:
        """[periods, 1]: what each period's shares add up to."""
        return self.shares[: problem.period_count].sum(1, keepdims=True)


def read_priors(plan: Plan, problems: Sequence[Problem], senses: int) -> list[Priors]:
    """Each problem's priors, for up to `senses`. Sites that are not conjugate get stand-ins."""

    def job(problem: Problem) -> tuple[Data]:
        mask = sense_mask(max(senses, problem.senses_wanted or 0))
        return (plan.one_use_per_period(problem, problem.shape, mask),)

    def nbytes(data: Data) -> int:
        return 12 * data.senses.size * data.vocabulary.size

    program = Batched(_read, (plan,), nbytes, optimise=False)
    return [priors.map_word_tables(_one_column_if_alike) for priors in program(map(job, problems))]


def _is_table(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 2


def _one_column_if_alike(table: np.ndarray) -> np.ndarray:
    return table[:, :1].copy() if (table == table[:, :1]).all() else table


def _read(plan: Plan, data: Data) -> Priors:
    trace = trace_at(plan.model.model, data, {})
    priors = word_priors(plan, data, {}, plan.roles.dirichlet_words)
    return priors._replace(shares=prior_shares(trace), sticks=_sticks(plan, trace, data))


def word_priors(
    plan: Plan, data: Data, hyperparameters: dict[str, Array], is_dirichlet: bool = True
) -> Priors:
    """Those of the word sites, at these unconstrained `hyperparameters`. Call it in a program."""
    model = at_unconstrained(plan.model.model, hyperparameters)
    trace = trace_with(model, data, {})
    size, words = (len(data.senses), len(data.vocabulary)), distribution(trace["words"])

    def by_column(array: Array | float, shape: tuple[int, ...] = size) -> Array:
        return jnp.broadcast_to(jnp.asarray(array, float), shape).T

    def word_probs_at(theta: float) -> Array:
        at_theta = trace_with(model, data, {"word_probs": jnp.full(size, theta)})
        return by_column(distribution(at_theta["words"]).word_probs)

    smoothing = (
        distribution(trace["word_probs"]).concentration if is_dirichlet else _STAND_IN_SMOOTHING
    )
    priors = Priors(
        smoothing=by_column(smoothing) * data.vocabulary[:, None],
        slot_weights=words.weights.max(0)
        if hasattr(words, "weights")
        else jnp.ones(data.distance.shape),
    )
    if is_dirichlet and words.word_probs is not trace["word_probs"]["value"]:
        # The words are affine in theta, so two values of theta give the scale and background.
        background = word_probs_at(0.0)
        priors = priors._replace(scale=word_probs_at(1.0) - background, background=background)
    if "centres" in trace and "encodings" in trace and not plan.roles.why_not_gibbs:
        prior, shape = distribution(trace["centres"]), trace["centres"]["value"].shape
        priors = priors._replace(
            centre_mean=by_column(prior.loc, shape),
            centre_spread=by_column(prior.scale, shape),
            use_spread=by_column(distribution(trace["encodings"]).spread, shape),
        )
    return priors


def _sticks(plan: Plan, trace: Trace, data: Data) -> Sticks:
    """Sticks of another family, or under a hyperprior, get the Beta with their moments."""
    site = trace.get("sticks")
    if site is None or jnp.shape(site["value"]) != data.senses.shape:
        return Sticks()
    if "sticks" in plan.roles.roots and type(prior := distribution(site)) is Beta:
        return Sticks(prior.concentration1, prior.concentration0)

    def draw(key: Array) -> Array:
        return trace_with(handlers.seed(plan.model.model, key), data, {})["sticks"]["value"]

    draws = jax.vmap(draw)(jax.random.split(jax.random.key(0), 2000))
    mean = draws.mean(0).clip(1e-6, 1 - 1e-6)
    total = (mean * (1 - mean) / (draws.var(0) + 1e-12) - 1).clip(1e-6)
    return Sticks(mean * total, (1 - mean) * total)
