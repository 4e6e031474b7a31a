"""BERT's forward pass (Devlin et al. 2019) in JAX. One compiled function serves all layers:

x = LayerNorm(x + Attention(x)), and then x = LayerNorm(x + FeedForward(x)).

ModernBERT (Warner et al. 2024) takes each norm before its step, and gates the feed-forward step.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from dwsi_ppl.features.pretrained.checkpoint import Affine, Architecture, Head, Layer, Weights
from dwsi_ppl.features.pretrained.network import Batch, Network

States = Float[Array, "texts tokens width"]
Places = Int[Array, "texts tokens"]

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "gelu": partial(jax.nn.gelu, approximate=False),
    "gelu_new": jax.nn.gelu,
    "relu": jax.nn.relu,
}
_ACCELERATORS_BATCH = 24_576  # tokens


def on_accelerator() -> bool:
    return jax.default_backend() != "cpu"


@contextmanager
def _exact_products() -> Iterator[None]:
    """By default a GPU rounds float32 to 10 bits in a product, and its vectors would differ."""
    with jax.default_matmul_precision("float32"):
        yield


class Transformer(Network):
    """On JAX's default device. Sums and norms are in float32, whatever the `precision`."""

    def __init__(
        self, architecture: Architecture, weights: Weights, precision: str = "float32"
    ) -> None:
        if precision == "bfloat16":
            weights = weights._replace(layers=jax.tree.map(_halved, weights.layers))
        super().__init__(architecture, jax.device_put(weights))
        self.precision = precision
        if on_accelerator():
            self.batch_tokens = _ACCELERATORS_BATCH

    @_exact_products()
    def _states(self, batch: Batch, depths: Sequence[int]) -> np.ndarray:
        architecture, weights = self._architecture, self._weights
        texts, tokens = batch.ids.shape
        # Every batch is filled with copies, so that each length is compiled once.
        rows = np.arange(self.shape(tokens)[0]) % texts
        batch = Batch(*(part[rows] for part in batch))
        bias = _attention_bias(batch, weights.distances)
        states = [_embedded(architecture, weights.words, weights.positions, weights.norm, batch)]
        for layer in weights.layers[: max(depths)]:
            step = _layer if layer.rotary is None else _modern_layer
            states.append(step(architecture, layer, states[-1], bias, batch.places))
        chosen = [_normed(architecture, weights.final_norm, states[depth]) for depth in depths]
        return np.concatenate(chosen, axis=-1)[:texts]

    @_exact_products()
    def _guesses(self, states: np.ndarray, allowed: np.ndarray, top: int) -> tuple[Array, Array]:
        weights = self._weights
        return _guessed(self._architecture, top, weights.head, weights.words, states, allowed)


_attention_bias = jax.jit(Batch.attention_bias)


def _halved(weight: np.ndarray) -> np.ndarray:
    return weight.astype(jnp.bfloat16) if np.ndim(weight) == 2 else weight


@partial(jax.jit, static_argnums=0)
def _embedded(
    architecture: Architecture, words: Array, positions: Array, norm: Affine, batch: Batch
) -> States:
    return _normed(architecture, norm, words[batch.ids.clip(0)] + positions[batch.places])


@partial(jax.jit, static_argnums=0)
def _layer(
    architecture: Architecture, layer: Layer, states: States, bias: Array, places: Places
) -> States:
    attended = _attention(architecture, layer, states, bias, places)
    states = _normed(architecture, layer.attended_norm, states + attended)
    wide = _ACTIVATIONS[architecture.activation](_dense(layer.widen, states))
    return _normed(architecture, layer.norm, states + _dense(layer.narrow, wide))


@partial(jax.jit, static_argnums=0)
def _modern_layer(
    architecture: Architecture, layer: Layer, states: States, bias: Array, places: Places
) -> States:
    normed = _normed(architecture, layer.attended_norm, states)
    states += _attention(architecture, layer, normed, bias, places)
    wide, gate = jnp.split(_dense(layer.widen, _normed(architecture, layer.norm, states)), 2, -1)
    return states + _dense(layer.narrow, _ACTIVATIONS[architecture.activation](wide) * gate)


@partial(jax.jit, static_argnums=(0, 1))
def _guessed(
    architecture: Architecture, top: int, head: Head, words: Array, states: Array, allowed: Array
) -> tuple[Array, Array]:
    activation = _ACTIVATIONS[architecture.activation]
    states = _normed(architecture, head.norm, activation(_dense(head.transform, states)))
    table = words if head.logits.weight is None else head.logits.weight
    probabilities = jax.nn.softmax((table @ states.T).T + head.logits.bias)
    probabilities, ids = jax.lax.top_k(probabilities * allowed, top)
    return ids, probabilities


def _attention(
    architecture: Architecture, layer: Layer, states: States, bias: Array, places: Places
) -> States:
    def by_head(affine: Affine) -> Array:
        return _dense(affine, states).reshape(*states.shape[:2], architecture.heads, -1)

    query, key, value = by_head(layer.query), by_head(layer.key), by_head(layer.value)
    if layer.rotary is not None:
        query, key = (_rotated(part, places, layer.rotary.theta) for part in (query, key))
        distances = abs(places[:, None, None] - places[:, None, :, None])
        bias += jnp.where(distances <= layer.rotary.reach, 0.0, -1e30)
    attended = jax.nn.dot_product_attention(query, key, value, bias)
    return _dense(layer.attended, attended.reshape(states.shape))


def _rotated(
    vectors: Float[Array, "texts tokens heads size"], places: Places, theta: Array
) -> Array:
    """Rotary positions (Su et al. 2021): each pair of features turns at a rate of its own."""
    first, second = jnp.split(vectors, 2, -1)
    rates = theta ** -jnp.linspace(0, 1, first.shape[-1], endpoint=False)
    angles = places[..., None, None] * rates
    cos, sin = jnp.cos(angles), jnp.sin(angles)
    return jnp.concatenate([first * cos - second * sin, second * cos + first * sin], -1)


def _dense(affine: Affine, inputs: Array) -> Array:
    inputs = inputs.astype(affine.weight.dtype)
    return jnp.matmul(inputs, affine.weight, preferred_element_type=jnp.float32) + affine.bias


def _normed(architecture: Architecture, affine: Affine | None, inputs: Array) -> Array:
    if affine is None:
        return inputs
    variance = inputs.var(-1, keepdims=True)
    standard = jax.nn.standardize(inputs, variance=variance, epsilon=architecture.epsilon)
    return standard * affine.weight + affine.bias
