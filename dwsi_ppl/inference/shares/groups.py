"""Drawing each group's shares, by NumPyro's NUTS (Hoffman & Gelman 2014) on a model's `groups`.

    log p(sites | uses) = their log prior + sum over cells of weight * log(group's shares @ odds)

A model's groups add up to its overall shares, so those keep their posterior. NUTS runs at the mean
of the overall shares, and each of its draws is then paired with one draw of them.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpyro import factor, handlers
from numpyro.infer import MCMC, NUTS, init_to_feasible

from dwsi_ppl.arrays import normalised
from dwsi_ppl.errors import InputError
from dwsi_ppl.inference.device.batches import Batched, Job
from dwsi_ppl.inference.device.programs import Template
from dwsi_ppl.inference.padding import USUAL_PERIODS, AnyArray, pad_rows, pad_to, round_up
from dwsi_ppl.inference.shares import likelihood
from dwsi_ppl.inference.structure import digests
from dwsi_ppl.inference.structure.traces import latents, log_density
from dwsi_ppl.inference.structure.unconstrained import at_unconstrained
from dwsi_ppl.models import Grouped
from dwsi_ppl.models.contract import ModelFile
from dwsi_ppl.models.distributions import TINY

WARM_UP, TREE_DEPTH = 120, 6
GroupModel = Callable[[Grouped], Array]


class GroupedUses(NamedTuple):
    """One target's uses."""

    probabilities: np.ndarray  # [uses, senses], under the mean of the `shares`
    shares: np.ndarray  # [chains, draws, periods, senses], of all groups together
    period: np.ndarray
    group: np.ndarray
    document: np.ndarray
    seed: int


class GroupDraws(NamedTuple):
    shares: np.ndarray  # [chains, draws, periods, groups, senses]
    sites: dict[str, np.ndarray]  # [chains, draws], of the sites that are one number


class _SparseCells(NamedTuple):
    """Those of `likelihood.Cells` that hold any use."""

    weights: AnyArray  # [cells]
    place: AnyArray  # [cells]: an index into the flattened [periods, groups]
    odds: AnyArray  # [cells, senses]


def sample(model: ModelFile, targets: Sequence[GroupedUses]) -> list[GroupDraws]:
    """With one group or one sense there is nothing to draw."""
    jobs = {n: _job(t) for n, t in enumerate(targets) if t.group.any() and t.shares.shape[-1] > 1}
    drawn = dict(Batched(_sample, (_code(model),), _nbytes).by_key(jobs.items()))

    def result(number: int, uses: GroupedUses) -> GroupDraws:
        (periods, senses), groups = uses.shares.shape[2:], uses.group.max() + 1
        shares, sites = drawn.get(number) or (uses.shares[..., None, :].repeat(groups, -2), {})
        return GroupDraws(shares[:, :, :periods, :groups, :senses], sites)

    return [result(*pair) for pair in enumerate(targets)]


def fingerprint(model: GroupModel) -> str:
    """Raises if the model breaks the contract."""
    return digests.computation_digest(partial(_run_on_blanks, model))


def _run_on_blanks(model: GroupModel) -> tuple[Array, Array]:
    data = Grouped(jnp.ones((5, 2)), jnp.ones((5, 3)), jnp.ones(5, bool))
    with handlers.trace() as trace:
        shares = at_unconstrained(model, {})(data)
    if jnp.shape(shares) != (5, 3, 2):
        raise InputError("groups(data) must return shares as [periods, groups, senses]")
    return shares, log_density(trace)[0]


class _Code(NamedTuple):
    """A model's `groups`, as a static argument of a program. See `programs.Templated`."""

    groups: GroupModel
    template: Template | None
    facts: None = None


@cache
def _code(model: ModelFile) -> _Code:
    run = partial(_run_on_blanks, model.groups)
    return _Code(model.groups, digests.template(model.constants, run))


def _job(uses: GroupedUses) -> Job:
    (periods, senses), mean_shares = uses.shares.shape[2:], uses.shares.mean((0, 1))
    length = round_up(periods, 1, 20) if periods <= 20 else round_up(periods, USUAL_PERIODS, 2)
    shape, groups = (length, round_up(senses, 2, 2)), round_up(uses.group.max() + 1, 2, 2)

    # To the likelihood, each pair of a period and a group is a period of its own.
    place = uses.period * groups + uses.group
    weights = likelihood.use_weights(uses.probabilities, place, uses.document)
    dense = likelihood.of_one_sense(
        uses.probabilities, mean_shares.repeat(groups, 0), place, weights
    )
    rows, columns = np.nonzero(dense.weights)
    size = round_up(len(rows), 256, 4)
    cells = _SparseCells(
        pad_to(dense.weights[rows, columns], (size,)),
        pad_rows(rows.astype(np.int32), size),
        pad_to(dense.odds[rows, :, columns], (size, shape[1])),
    )

    counts = np.bincount(place, minlength=periods * groups).reshape(periods, groups)
    parts = normalised(counts + 1e-3 * normalised(counts.sum(0)))  # An empty period has some too.
    is_real = np.arange(length) < periods
    fields: AnyArray = pad_to(mean_shares, shape), pad_to(parts, (length, groups)), is_real
    share_draws = pad_to(uses.shares, (*uses.shares.shape[:2], *shape))
    return Grouped(*fields), cells, share_draws, np.int32(uses.seed)


def _nbytes(data: Grouped, cells: _SparseCells, share_draws: np.ndarray, _: int) -> int:
    return share_draws.nbytes * (1 + data.parts.shape[1])


def _sample(
    code: _Code, data: Grouped, cells: _SparseCells, share_draws: Array, seed: Array
) -> tuple[Any, Any]:
    def with_uses() -> None:
        shares = code.groups(data)
        mixture = (shares.reshape(-1, shares.shape[-1])[cells.place] * cells.odds).sum(-1)
        factor("uses", cells.weights @ jnp.log(mixture + TINY**0.5))

    def paired(sites: dict[str, Array], overall: Array) -> tuple[Array, dict[str, Array]]:
        with handlers.trace() as trace:
            shares = handlers.substitute(code.groups, sites)(data._replace(shares=overall))
        return shares, {name: sites[name] for name in latents(trace) if not sites[name].shape}

    def chain(key: Array, overall: Array) -> tuple[Array, dict[str, Array]]:
        nuts = NUTS(
            with_uses, step_size=0.1, max_tree_depth=TREE_DEPTH, init_strategy=init_to_feasible
        )
        mcmc = MCMC(nuts, num_warmup=WARM_UP, num_samples=len(overall), progress_bar=False)
        mcmc.run(key)
        return jax.vmap(paired)(mcmc.get_samples(), overall)

    return jax.vmap(chain)(jax.random.split(jax.random.key(seed), len(share_draws)), share_draws)
