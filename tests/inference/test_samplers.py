"""The parts of inference, against closed forms and enumeration."""

import math
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpyro.infer import Predictive
from scipy import stats
from scipy.special import expit, gammaln

from dwsi_ppl.arrays import normalised, sums
from dwsi_ppl.inference.device import hardware
from dwsi_ppl.inference.device.batches import unstack
from dwsi_ppl.inference.init import smoother
from dwsi_ppl.inference.padding import Shape
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.inference.shares import hamiltonian, likelihood, preconditioner, sampler, slices
from dwsi_ppl.inference.shares.density import Density, layout
from dwsi_ppl.inference.shares.kernel import SamplerState, Setup
from dwsi_ppl.inference.shares.strata import Strata
from dwsi_ppl.inference.words import token_senses
from dwsi_ppl.inference.words.priors import Sticks
from dwsi_ppl.models.registry import MODELS
from dwsi_ppl.settings import Settings
from tests.edits import edited
from tests.inference.arrays import plan


def chain(step, first, draws=4000):
    keys = jax.random.split(jax.random.key(0), draws)
    return np.asarray(jax.lax.scan(lambda x, key: (step(key, x),) * 2, first, keys)[1])


def test_slices_cross_a_cliff_between_flat_stretches():
    def log_density(x):
        height = jnp.where(
            (x[0] > -3) & (x[0] < -1), 1.0, jnp.where((x[0] > 2) & (x[0] < 2.5), 12.0, 0.0)
        )
        return jnp.log(height) - (x[1] - 5) ** 2 / 2

    guess = slices.PseudoTarget(jnp.zeros(3), jnp.ones(3))
    draws = chain(
        lambda key, x: slices.step(
            slices.uniforms(key, (3, slices.TRIES + 1)),
            log_density,
            x,
            guess,
            jnp.diag(jnp.arange(3) < 2),
        ),
        jnp.array([-2.0, 0, 7]),
    )
    assert (draws[:, 0] > 0).mean() == pytest.approx(0.75, abs=0.05)
    assert (draws[:, 1].mean(), draws[:, 1].std()) == pytest.approx((5, 1), abs=0.1)
    assert (draws[:, 2] == 7).all() and len(np.unique(draws[:, 1])) > 3900


def test_tries_side_by_side_give_the_draws_of_tries_in_turn(monkeypatch):
    def step(key, x):
        noise, guess = slices.uniforms(key, (2, slices.TRIES + 1)), jnp.ones(2)
        return slices.step(noise, lambda z: -50 * z @ z, x, slices.PseudoTarget(guess, guess))

    in_turn = chain(step, jnp.zeros(2), 50)
    monkeypatch.setattr(hardware, "side_by_side", lambda: 8)
    np.testing.assert_allclose(chain(step, jnp.zeros(2), 50), in_turn, atol=1e-4)
    assert len(np.unique(in_turn)) > 95


def test_hamiltonian_steps_keep_a_skewed_density():
    def step(key, x):
        return hamiltonian.step(
            slices.uniforms(key, (7,)), lambda z: (2 * z - jnp.exp(z)).sum(), x, 0.6, 3
        )[0]

    draws = np.exp(chain(step, jnp.zeros(5))).ravel()
    assert np.quantile(draws, [0.05, 0.5, 0.95]) == pytest.approx(
        stats.gamma(2).ppf([0.05, 0.5, 0.95]), rel=0.06
    )


@pytest.mark.parametrize(("discount", "strength"), [(0, 1.0), (0, 7.0), (0.4, 0.5)])
def test_the_prior_of_the_partitions_of_four_uses_sums_to_one(discount, strength):
    sticks = Sticks(1 - discount, strength + discount * np.arange(1, 5))
    ways = {(4, 0, 0, 0): 1, (3, 1, 0, 0): 4, (2, 2, 0, 0): 3, (1, 2, 1, 0): 6, (1, 1, 1, 1): 1}
    priors = np.exp(sticks.log_partition(np.array(list(ways), float)))
    assert priors @ list(ways.values()) == pytest.approx(1)
    seatings = math.prod((strength + discount * n) / (strength + n) for n in (1, 2, 3))
    assert priors[-1] == pytest.approx(seatings)


def log_likelihood(cells, mixture):
    return (
        cells.weights * np.log(np.einsum("tk,tkc->tc", mixture, cells.odds) + cells.offset)
    ).sum()


@pytest.mark.parametrize("seed", range(3))
def test_cells_keep_the_likelihood_of_the_uses(seed):
    rng, period = np.random.default_rng(seed), np.arange(6000) % 2
    odds = np.exp(
        2 * (rng.normal(size=(6000, 3)) + 2 * np.eye(3)[rng.choice(3, 6000, p=[0.6, 0.3, 0.1])])
    )
    table = np.tile([0.5, 0.35, 0.15], (2, 1))
    cells = likelihood.of_one_sense(normalised(odds * table[period]), table, period, np.ones(6000))
    nearby = normalised(cells.reference * np.exp(rng.normal(0, 0.05, (2, 3))))
    exact = np.log((odds * nearby[period]).sum(1) / (odds * cells.reference[period]).sum(1)).sum()
    assert log_likelihood(cells, nearby) == pytest.approx(exact, rel=0.06, abs=0.05)


def test_an_urns_cells_give_the_dirichlet_multinomial():
    counts = np.random.default_rng(0).multinomial(10, [0.8, 0.15, 0.05], 50).astype(float)
    cells = likelihood.of_urn(counts, np.ones((1, 3)), np.zeros(50, int), np.ones(50), 10)
    some = np.array([[0.7, 2.0, 0.1]])
    exact = (gammaln(some + counts) - gammaln(some)).sum() + 50 * (gammaln(2.8) - gammaln(12.8))
    assert log_likelihood(cells, some) == pytest.approx(exact)


def test_drawn_tokens_have_the_counts_that_enumeration_gives():
    concentration, probs = np.array([0.7, 0.3]), np.array([[0.1, 0.3], [0.2, 0.2], [0.4, 0.1]])
    exact = np.zeros(4)
    for senses in product((0, 1), repeat=3):
        counts = np.bincount(senses, minlength=2)
        of_urn = np.exp(gammaln(concentration + counts).sum())
        exact[counts[1]] += of_urn * probs[range(3), senses].prod()
    many = np.tile(np.vstack([probs, [1, 1]])[:, None], (20_000, 1))
    present, main = np.tile([[True], [True], [True], [False]], 20_000), np.zeros(20_000, int)
    drawn = token_senses.counts(jax.random.key(0), concentration, many, present, main)
    assert (drawn.sum(1) == 3).all()
    seen = np.bincount(drawn[:, 1].astype(int))
    assert normalised(seen) == pytest.approx(normalised(exact), abs=0.03)


def test_a_document_that_keeps_to_one_sense_counts_once():
    labels = np.eye(2)[np.repeat([0, 1], [60, 40])]
    period = np.zeros(100, int)
    assert likelihood.use_weights(labels, period, np.arange(100) // 10) == pytest.approx(0.1)
    assert likelihood.use_weights(labels, period, np.arange(100) % 10) == pytest.approx(1)


@pytest.mark.parametrize("correlation", [0.001, 0.3])
def test_what_a_period_explains_is_not_held_against_its_documents(correlation):
    rng, documents = np.random.default_rng(0), np.arange(20_000) // 10
    means = np.tile([0.1, 0.9], 1000)
    shares = rng.beta(*(np.stack([means, 1 - means]) * (1 / correlation - 1)))
    labels = np.eye(2)[(rng.random(20_000) < shares[documents]) * 1]
    weights = likelihood.use_weights(labels, documents % 2, documents)
    assert weights == pytest.approx(1 / (1 + 9 * correlation), rel=0.12)


def share_draws(name, labels, period, sureness=1e4):
    """Draws of a model's share sites, for uses whose senses are all but known."""
    model, periods, senses = plan(name), period.max() + 1, labels.max() + 1
    problem = Problem("", np.zeros((len(labels), 2), int), period, period, 1, periods)
    strata, table = Strata.of(model, problem, senses), np.full((periods, senses), 1 / senses)

    def task(table, state):
        probabilities = normalised((1 + sureness * np.eye(senses)[labels]) * table[period])
        cells = likelihood.of_one_sense(probabilities, table, period, np.ones(len(labels)))
        return sampler.ShareTask(problem, senses, strata, [cells] * 4, state)

    ((state, drawn),) = sampler.pilot(
        model, [task(table, SamplerState.initial(model, strata, 4))], 0
    )
    return sampler.sample(model, [task(drawn.shares.mean((0, 1)), state)], Settings())[0]


@pytest.mark.parametrize("dense", [True, False])
def test_shares_have_their_conjugate_posterior_at_any_size(dense):
    counts = np.array([[3, 0], [30, 20], [300, 100], [14_000, 6000]])
    if not dense:  # the same problem, among so many periods that the curvature is not kept whole
        counts = np.vstack([counts, np.ones((preconditioner.MOST_DENSE // 3, 2), int)])
    period, labels = np.indices(counts.shape).reshape(2, -1).repeat(counts.ravel(), axis=1)
    drawn = share_draws("neo", labels, period)
    draws = drawn.shares[..., :4, 0].reshape(-1, 4)
    levels = stats.beta(*(counts[:4] + 1).T).cdf(draws)
    assert levels.mean(0) == pytest.approx(0.5, abs=0.08)
    assert levels.std(0) == pytest.approx(12**-0.5, abs=0.04)


@pytest.mark.parametrize("name", ["neo", "hdp"])
def test_the_density_keeps_its_digits_at_a_million_uses(name):
    """Differences between nearby points, against the same sum in 64 bits."""
    model, rng, period = plan(name), np.random.default_rng(0), np.arange(1000) % 4
    strata = Strata.of(model, Problem("", np.zeros((1000, 2), int), period, period, 1, 4), 2)
    shares, weights = np.tile([0.7, 0.3], (len(strata.period), 1)), np.full(1000, 1000.0)
    if model.mixed:
        tokens = 1.0 * rng.multinomial(10, rng.dirichlet([0.7, 0.3], 1000))
        cells = likelihood.of_urn(tokens, shares, strata.of_use, weights, 10)
    else:
        cells = likelihood.of_one_sense(rng.dirichlet([0.14, 0.06], 1000), shares, period, weights)
    setup = Setup.of(model, strata, [cells], SamplerState.initial(model, strata, 1))
    density, padded = Density(layout(model, strata.design), strata.design), unstack(setup.cells)[0]
    errors = []
    for logit in 0.85 + rng.normal(0, 0.003, 20):  # This is about the posterior's deviation.
        scalars = np.full_like(setup.state.scalars[0], logit)
        paths = np.resize(np.float32([logit, 0]), len(setup.state.mean_paths))
        ours = density.log_posterior(scalars, paths, padded) - density.log_prior(scalars, paths)
        exact = np.tile(
            expit([np.float64(np.float32(logit)), -np.float64(np.float32(logit))]), (len(shares), 1)
        )
        errors.append(float(ours) - log_likelihood(cells, exact))
    assert np.std(errors) < 0.1


def test_starts_have_the_posterior_that_weighting_prior_draws_gives():
    counts = np.array([[5, 0], [4, 0], [5, 0], [3, 2], [2, 2], [2, 3]])
    period, labels = np.indices(counts.shape).reshape(2, -1).repeat(counts.ravel(), axis=1)
    drawn = share_draws("onset", labels, period)

    data = Problem("", np.zeros((1, 2), int), period[:1], period[:1], 2, 6)
    data = jax.device_put(data.data(Shape(1, 2, 6), np.ones(2, bool)))
    prior = Predictive(
        MODELS["onset"].model, num_samples=100_000, return_sites=["start", "shares"], parallel=True
    )(jax.random.key(0), data)
    weights = normalised(np.exp((counts * np.log(np.float64(prior["shares"]))).sum((1, 2))))
    late = weights @ np.asarray(prior["start"][:, 1] > 0)
    assert 0.5 < late < 0.95
    assert (drawn.sites["start"][..., 1] > 0).mean() == pytest.approx(late, abs=0.08)
    assert drawn.shares.mean((0, 1)) == pytest.approx(
        np.tensordot(weights, prior["shares"], 1), abs=0.025
    )


def test_intervals_cover_abrupt_and_gradual_starts():
    rng, period, covered = np.random.default_rng(0), np.repeat(np.arange(40), 15), []
    for rise in [1, 8] * 10:
        start = rng.integers(8, 30)
        late = rng.random(600) < rng.uniform(0.25, 0.7) * ((period - start + 1) / rise).clip(0, 1)
        first = np.ceil(39 * share_draws("onset", late.astype(int), period).sites["start"][..., 1])
        low, high = np.quantile(first, [0.05, 0.95])
        covered.append(low <= start <= high and high - low < 12)
    assert np.mean(covered) >= 0.8


def test_the_searchs_short_cut_is_near_the_model_files_shares():
    rng, period = np.random.default_rng(0), np.repeat(np.arange(smoother.TIME_STEPS), 20)
    labels = (rng.random(800) < 0.5 + 0.3 * np.sin(period / 8)).astype(int)
    counts = sums(period, np.eye(2)[labels])
    short_cut = np.asarray(
        smoother.shares_by_time(
            counts[:, None], np.ones((1, 2), bool), smoother.walk_variance(plan("onset"))
        )
    )[:, 0]
    exact = share_draws("onset", labels, period).shares.mean((0, 1))
    assert np.abs(short_cut - exact).mean() < 0.02 < np.abs(normalised(counts) - exact).mean() / 3


def test_the_search_reads_the_drift_from_the_model_file(tmp_path):
    """Two senses' log odds have twice the variance of one's log weight."""
    slow = edited(tmp_path, "onset", "DRIFT = 1.0", "DRIFT = 0.1")
    assert [smoother.walk_variance(plan(model)) for model in ("onset", slow)] == pytest.approx(
        [2, 0.02]
    )
