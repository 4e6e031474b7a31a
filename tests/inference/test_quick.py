import jax
import numpy as np
import pytest
from scipy.special import gammaln

from dwsi_ppl.inference import quick

NUMBERS = np.float32(np.exp(np.random.default_rng(0).uniform(-69, 25, 10_000)))


def test_they_are_as_exact_as_float32():
    exact = NUMBERS.astype(float)
    np.testing.assert_allclose(quick.log(NUMBERS), np.log(exact), rtol=3e-7, atol=3e-7)
    np.testing.assert_allclose(quick.log_gamma(NUMBERS), gammaln(exact), rtol=1e-6, atol=3e-6)
    np.testing.assert_allclose(jax.vmap(jax.grad(quick.log))(NUMBERS), 1 / exact, rtol=1e-6)


@pytest.mark.parametrize("number", [np.nan, np.inf])
def test_a_fit_that_diverges_is_not_hidden(number):
    assert np.isnan(jax.jit(quick.log)(np.float32(number)))
