"""The two layers from which DETM's guide is built, with weights as NumPyro parameters."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float
from numpyro import param


def weights(name: str, rows: int, columns: int, scale: float) -> Array:
    """A matrix that starts random. Its first rows are the same however many follow."""
    return param(name, lambda key: scale * jax.random.normal(key, (rows, columns)))


def dense(name: str, inputs: Array, size: int, gain: float = 1.0) -> Array:
    width = inputs.shape[-1]
    matrix = weights(f"{name}.weights", width, size, gain / width**0.5)
    return inputs @ matrix + param(f"{name}.bias", jnp.zeros(size))


def lstm(name: str, inputs: Float[Array, "time features"], size: int) -> Float[Array, "time size"]:
    recurrent = weights(f"{name}.recurrent", size, 4 * size, size**-0.5)

    def step(state: tuple[Array, Array], gates: Array) -> tuple[tuple[Array, Array], Array]:
        cell, output = state
        keep, write, read, content = jnp.split(gates + output @ recurrent, 4)
        cell = jax.nn.sigmoid(keep) * cell + jax.nn.sigmoid(write) * jnp.tanh(content)
        output = jax.nn.sigmoid(read) * jnp.tanh(cell)
        return (cell, output), output

    return jax.lax.scan(step, (jnp.zeros(size), jnp.zeros(size)), dense(name, inputs, 4 * size))[1]
