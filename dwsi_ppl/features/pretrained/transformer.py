"""BERT's forward pass (Devlin et al. 2019) in JAX. One compiled function serves all layers:

x = LayerNorm(x + Attention(x)), and then x = LayerNorm(x + FeedForward(x)).
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from dwsi_ppl.features.pretrained import checkpoint
from dwsi_ppl.features.pretrained.checkpoint import Affine, Architecture, Head, Layer

States = Float[Array, "texts tokens width"]

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "gelu": partial(jax.nn.gelu, approximate=False),
    "gelu_new": jax.nn.gelu,
    "relu": jax.nn.relu,
}
_LENGTH_STEP = 8  # texts are padded to a multiple of this, so that few shapes are compiled
_FARTHEST = 128  # MPNet tells no greater distances apart


def on_accelerator() -> bool:
    return jax.default_backend() != "cpu"


class Transformer:
    """A checkpoint on JAX's default device. A text's states depend on no other text.

    A `half` one takes its layers' products in bfloat16. Sums and norms stay in float32.
    """

    threads = 1  # a batch already has all cores

    def __init__(self, path: Path, half: bool = False) -> None:
        self._architecture, weights = checkpoint.read(path)
        layers = jax.tree.map(_halved, weights.layers) if half else weights.layers
        self._weights = jax.device_put(weights._replace(layers=layers))
        self.files, self.most_tokens = [path, path.with_name("config.json")], len(weights.positions)
        self.has_head, self.vocabulary = weights.head is not None, len(weights.words)

    def shape(self, length: int) -> tuple[int, int]:
        """The texts and tokens of a batch that holds a text of this length."""
        length = min(-(-max(length, 1) // _LENGTH_STEP) * _LENGTH_STEP, self.most_tokens)
        tokens = 24_576 if on_accelerator() else 768
        return max(tokens // length, 1), length

    def states(self, batch: list[list[int]]) -> list[np.ndarray]:
        """The last layer [tokens, width] of each text. They must all have one `shape`."""
        states, _ = self._through(self._weights.layers, batch, self.shape(len(batch[0])))
        return [row[: len(text)] for row, text in zip(np.asarray(states), batch, strict=False)]

    def at_slots(
        self, batch: list[list[int]], slots: list[int], length: int, allowed: np.ndarray, top: int
    ) -> tuple[Array, Array, Array]:
        """At one slot of each text: the last layer, and the likeliest `allowed` tokens' ids and
        probabilities. They have a row for each text of `shape(length)`, and are not waited for."""
        weights, shape = self._weights, self.shape(length)
        states, bias = self._through(weights.layers[:-1], batch, shape)
        places = np.resize(np.array(slots, np.int32), shape[0])
        state = _layer_at(self._architecture, weights.layers[-1], states, bias, places)
        return state, *_guesses(
            self._architecture, top, weights.head, weights.words, state, allowed
        )

    def _through(
        self, layers: list[Layer], batch: list[list[int]], shape: tuple[int, int]
    ) -> tuple[States, Array]:
        ids, weights = np.full(shape, -1, np.int32), self._weights
        for row, text in zip(ids, batch, strict=False):
            row[: len(text)] = text
        states = _embedded(
            self._architecture, weights.words, weights.positions, weights.norm, ids.clip(0)
        )
        bias = _attention_bias(weights.distances, ids >= 0)
        for layer in layers:
            states = _layer(self._architecture, layer, states, bias)
        return states, bias


def _halved(weight: np.ndarray) -> np.ndarray:
    return weight.astype(jnp.bfloat16) if weight.ndim == 2 else weight


@partial(jax.jit, static_argnums=0)
def _embedded(
    architecture: Architecture,
    words: Array,
    positions: Array,
    norm: Affine,
    ids: Int[Array, "texts tokens"],
) -> States:
    return _normed(architecture, norm, words[ids] + positions[: ids.shape[1]])


@jax.jit
def _attention_bias(
    distances: Array | None, present: Bool[Array, "texts tokens"]
) -> Float[Array, "texts #heads #tokens tokens"]:
    bias = jnp.where(present, 0.0, -1e30)[:, None, None]
    if distances is None:
        return bias
    return bias + distances[_buckets(present.shape[1], len(distances))].transpose(2, 0, 1)


def _buckets(tokens: int, count: int) -> np.ndarray:
    """[queries, keys]: half look back and half ahead. Near ones are exact, and far ones wider."""
    ahead = np.arange(tokens) - np.arange(tokens)[:, None]
    distance, near = np.abs(ahead), count // 4
    far = near * (1 + np.log2(distance.clip(near) / near) / np.log2(_FARTHEST / near))
    return (ahead > 0) * 2 * near + np.minimum(distance, far.astype(int).clip(max=2 * near - 1))


@partial(jax.jit, static_argnums=0)
def _layer(architecture: Architecture, layer: Layer, states: States, bias: Array) -> States:
    return _attending(architecture, layer, states, states, bias)


@partial(jax.jit, static_argnums=0)
def _layer_at(
    architecture: Architecture,
    layer: Layer,
    states: States,
    bias: Array,
    slots: Int[Array, "texts"],
) -> Float[Array, "texts width"]:
    """The layer's output at one token of each text, for a sixth of the work."""
    at_slot = jnp.take_along_axis(states, slots[:, None, None], 1)
    bias = jnp.take_along_axis(bias, slots[:, None, None, None], 2, mode="clip")
    return _attending(architecture, layer, at_slot, states, bias)[:, 0]


@partial(jax.jit, static_argnums=(0, 1))
def _guesses(
    architecture: Architecture, top: int, head: Head, words: Array, states: Array, allowed: Array
) -> tuple[Array, Array]:
    activation = _ACTIVATIONS[architecture.activation]
    states = _normed(architecture, head.norm, activation(_dense(head.transform, states)))
    table = words if head.logits.weight is None else head.logits.weight
    probabilities = jax.nn.softmax((table @ states.T).T + head.logits.bias)
    probabilities, ids = jax.lax.top_k(probabilities * allowed, top)
    return ids, probabilities


def _attending(
    architecture: Architecture, layer: Layer, states: States, others: States, bias: Array
) -> States:
    def by_head(affine: Affine, inputs: States) -> Array:
        return _dense(affine, inputs).reshape(*inputs.shape[:2], architecture.heads, -1)

    query = by_head(layer.query, states)
    key, value = by_head(layer.key, others), by_head(layer.value, others)
    attended = jax.nn.dot_product_attention(query, key, value, bias).reshape(states.shape)
    states = _normed(architecture, layer.attended_norm, states + _dense(layer.attended, attended))
    wide = _ACTIVATIONS[architecture.activation](_dense(layer.widen, states))
    return _normed(architecture, layer.norm, states + _dense(layer.narrow, wide))


def _dense(affine: Affine, inputs: Array) -> Array:
    inputs = inputs.astype(affine.weight.dtype)
    return jnp.matmul(inputs, affine.weight, preferred_element_type=jnp.float32) + affine.bias


def _normed(architecture: Architecture, affine: Affine, inputs: Array) -> Array:
    variance = inputs.var(-1, keepdims=True)
    standard = jax.nn.standardize(inputs, variance=variance, epsilon=architecture.epsilon)
    return standard * affine.weight + affine.bias
