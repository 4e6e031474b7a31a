"""The default guide, against posteriors that are known exactly."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpyro import sample
from numpyro.distributions import Normal
from numpyro.infer import SVI, Predictive, Trace_ELBO

from dwsi_ppl.inference.words.guides import complete_guide
from dwsi_ppl.models import RandomWalk


def test_a_walk_gets_the_covariance_of_its_exact_posterior():
    periods, first, step, noise = 8, 2.0, 0.3, 1.5
    seen = np.random.default_rng(0).normal(1, noise, (periods, 1))

    def model(_):
        walk = sample("walk", RandomWalk(first, step, jnp.ones((periods, 1), bool)))
        sample("seen", Normal(walk, noise).to_event(2), obs=seen)

    guide = complete_guide(model, None, None, {})
    optimiser = optax.adam(optax.cosine_decay_schedule(0.05, 1500))
    svi = SVI(model, guide, optimiser, Trace_ELBO(16))
    fitted = svi.run(jax.random.key(0), 1500, None, progress_bar=False).params
    draws = Predictive(guide, params=fitted, num_samples=20_000)(jax.random.key(1), None)["walk"]

    prior = first**2 + step**2 * np.minimum.outer(range(periods), range(periods))
    exact = np.linalg.inv(np.linalg.inv(prior) + np.eye(periods) / noise**2)
    # Independent periods would have a variance of .04, and no covariance.
    assert np.cov(draws[..., 0].T) == pytest.approx(exact, abs=0.04) and exact.min() > 0.15
    assert np.asarray(draws).mean(0) == pytest.approx(exact @ seen / noise**2, abs=0.04)
