"""Logarithms for the innermost loops. On a CPU, XLA's own take three to ten times as long.

They are for positive numbers, and are as exact as float32. Infinity and NaN give NaN.
"""

import math
from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpy.polynomial import Chebyshev, Polynomial

_ROOT_HALF = 0x3F3504F3  # the bits of sqrt(1/2)
_MANTISSA = 23  # bits
_SERIES = Chebyshev.interpolate(lambda x: np.log1p(x) / x, 7, (0.5**0.5 - 1, 2**0.5 - 1)).convert(
    kind=Polynomial
)


@jax.custom_jvp
def log(x: Array) -> Array:
    """With x = m * 2**e and m near 1, by a polynomial in m - 1. A division would not be fused."""
    bits = jax.lax.bitcast_convert_type(x.astype(jnp.float32), jnp.int32)
    exponent = (bits - _ROOT_HALF) >> _MANTISSA
    small = jax.lax.bitcast_convert_type(bits - (exponent << _MANTISSA), jnp.float32) - 1
    series = reduce(lambda total, term: (total + term) * small, _SERIES.coef[::-1].tolist(), 0.0)
    return exponent * math.log(2) + series + (x - x)


log.defjvps(lambda tangent, _, x: tangent / x)


def log_gamma(x: Array) -> Array:
    """Stirling's series at x + 3, brought back down. For x below 1e12."""
    z = x + 3
    series = (1 / 12 - (1 / 360 - 1 / (1260 * z * z)) / (z * z)) / z
    return (z - 0.5) * log(z) - z + math.log(2 * math.pi) / 2 + series - log(x * (x + 1) * (x + 2))
