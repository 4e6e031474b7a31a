import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dwsi_ppl.models import LogisticNormal, MaskedDirichlet, RandomWalk, stick_breaking

WHERE = np.array([True, True, True, False])
POINT = np.array([0.2, 0.5, 0.3, 0.0])


def test_masked_dirichlet_is_the_dirichlet_of_its_real_entries():
    prior = MaskedDirichlet(np.array([0.5, 2.0, 1.5, 0.0]), WHERE)
    assert prior.log_prob(POINT) == pytest.approx(
        stats.dirichlet([0.5, 2, 1.5]).logpdf(POINT[:3]), 1e-5
    )
    draws = prior.sample(jax.random.key(0), (4000,))
    assert np.mean(draws, 0) == pytest.approx([0.125, 0.5, 0.375, 0], abs=0.015)
    assert not draws[:, 3].any()


def test_logistic_normal_is_normal_in_log_ratios():
    loc, scale = np.array([0.3, -1.0, 0.5, 9.0]), np.array([0.5, 1.0, 2.0, 9.0])
    ratios = stats.multivariate_normal(loc[:2] - loc[2], np.diag(scale[:2] ** 2) + scale[2] ** 2)
    expected = ratios.logpdf(np.log(POINT[:2] / POINT[2])) - np.log(POINT[:3]).sum()
    assert LogisticNormal(loc, scale, WHERE).log_prob(POINT) == pytest.approx(expected, 1e-5)


def test_random_walk_has_the_covariance_of_a_walk():
    walk, value = RandomWalk(2.0, 0.5, WHERE), np.array([1.0, 0.4, 0.9, -0.2])
    covariance = 4 + 0.25 * np.minimum.outer(range(3), range(3))
    expected = stats.multivariate_normal(cov=covariance).logpdf(value[:3]) + stats.norm.logpdf(-0.2)
    assert walk.log_prob(value) == pytest.approx(expected, 1e-5)
    draws = walk.sample(jax.random.key(0), (20_000,))[:, :3]
    assert np.cov(draws.T) == pytest.approx(covariance, rel=0.05)


def test_stick_breaking_example():
    assert stick_breaking(np.array([0.5, 0.2, 0.1, 0.9]), WHERE) == pytest.approx(
        [0.5, 0.1, 0.4, 0]
    )


@given(st.lists(st.floats(0, 1), min_size=4, max_size=4), st.integers(1, 4))
def test_sticks_always_give_a_distribution_over_the_real_senses(sticks, real):
    shares = np.asarray(stick_breaking(np.array(sticks), np.arange(4) < real))
    assert shares[:real].sum() == pytest.approx(1, 1e-5)
    assert (shares >= 0).all() and not shares[real:].any()
