"""Jumps between modes, on a mixture whose weights are known."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy.stats import norm

from dwsi_ppl.inference.shares import jumps, slices

WEIGHTS, MEANS, SCALES = np.array([0.7, 0.3]), np.array([0.0, 6.0]), np.array([1.0, 0.03])
SHIFTS = np.array([0.0, 1.0])  # Of each of 40 numbers in the paths, so the modes do not overlap.


def log_density(x, z):
    of_paths = norm.logpdf(z, SHIFTS[:, None]).sum(1)
    return jax.nn.logsumexp(np.log(WEIGHTS) + norm.logpdf(x[0], MEANS, SCALES) + of_paths)


def draws(rng, weights, size):
    mode = rng.choice(2, size, p=weights)
    scalars = np.column_stack([rng.normal(MEANS[mode], SCALES[mode]), np.zeros(size)])
    return jnp.array(scalars), jnp.array(rng.normal(SHIFTS[mode, None], 1, (size, 40)))


@pytest.mark.parametrize("start", [WEIGHTS, [1, 0]])
def test_jumps_reach_and_keep_the_true_weights_though_the_mixture_has_others(start):
    rng = np.random.default_rng(0)
    modes = jumps.Modes.fitted(*draws(rng, [0.4, 0.6], 400), jnp.array([True, False]))
    scalars, z = draws(rng, start, 4000)
    noise = slices.uniforms(jax.random.key(0), (4000, 200, 3))
    after, z = jax.vmap(lambda *chain: jumps.step(chain[0], log_density, *chain[1:], modes, 200))(
        noise, scalars, z
    )
    is_narrow = after[:, 0] > 5
    assert is_narrow.mean() == pytest.approx(0.3, abs=0.04)
    assert (is_narrow != (scalars[:, 0] > 5)).mean() > 0.25
    assert after[is_narrow, 0].std() == pytest.approx(0.03, rel=0.2)
    assert z[is_narrow].mean() == pytest.approx(1, abs=0.1)
    assert not after[:, 1].any()
