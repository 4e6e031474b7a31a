"""BERT's forward pass (Devlin et al. 2019) in JAX. One compiled function serves all layers:

x = LayerNorm(x + Attention(x)), and then x = LayerNorm(x + FeedForward(x)).

ModernBERT (Warner et al. 2024) takes each norm before its step, and gates the feed-forward step.

A text may end in probes, as in XLNet's query stream (Yang et al. 2019). A probe has the position of
some word of the text, and attends to all the text but that word. No token attends to a probe.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from dwsi_ppl.features.pretrained import checkpoint
from dwsi_ppl.features.pretrained.checkpoint import Affine, Architecture, Head, Layer

States = Float[Array, "texts tokens width"]
Places = Int[Array, "texts tokens"]

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "gelu": partial(jax.nn.gelu, approximate=False),
    "gelu_new": jax.nn.gelu,
    "relu": jax.nn.relu,
}
_LENGTH_STEP = 8  # texts are padded to a multiple of this, so that few shapes are compiled
_HEAD_ROWS = 64
_FARTHEST = 128  # MPNet tells no greater distances apart


class Batch(NamedTuple):
    """Each is [texts, tokens]."""

    ids: np.ndarray  # An id of -1 is padding.
    places: np.ndarray
    covers: np.ndarray  # A probe stands for so many tokens from its place on. Others have 0.

    @classmethod
    def of(
        cls, shape: tuple[int, int], texts: list[Sequence[int]], probes: list[Sequence[slice]]
    ) -> "Batch":
        places = np.indices(shape, np.int32)[1]
        ids, covers = np.full_like(places, -1), np.zeros_like(places)
        for row, (text, words) in enumerate(zip(texts, probes, strict=True)):
            ids[row, : len(text)] = text
            for probe, word in enumerate(words, len(text) - len(words)):
                places[row, probe], covers[row, probe] = word.start, word.stop - word.start
        return cls(ids, places, covers)


def on_accelerator() -> bool:
    return jax.default_backend() != "cpu"


def has_bfloat16() -> bool:
    """Whether the device has instructions for it. Only Linux tells that of a processor."""
    features = Path("/proc/cpuinfo")
    return on_accelerator() or (features.exists() and b"avx512_bf16" in features.read_bytes())


@contextmanager
def _exact_products() -> Iterator[None]:
    """By default a GPU rounds float32 to 10 bits in a product, and its vectors would differ."""
    with jax.default_matmul_precision("float32"):
        yield


class Transformer:
    """A checkpoint on JAX's default device. A text's states depend on no other text.

    A `half` one takes its layers' products in bfloat16. Sums and norms stay in float32.
    """

    threads = 1  # a batch already has all cores

    def __init__(self, path: Path, half: bool = False) -> None:
        self._architecture, weights = checkpoint.read(path)
        layers = jax.tree.map(_halved, weights.layers) if half else weights.layers
        self._weights = jax.device_put(weights._replace(layers=layers))
        self.files = [*checkpoint.files(path), path.with_name("config.json")]
        self.most_tokens = len(weights.positions)
        self.has_head, self.vocabulary = weights.head is not None, len(weights.words)
        self.depth, self.width = len(weights.layers), weights.words.shape[1]

    def shape(self, length: int) -> tuple[int, int]:
        """The texts and tokens of a batch that holds a text of this length."""
        length = min(-(-max(length, 1) // _LENGTH_STEP) * _LENGTH_STEP, self.most_tokens)
        tokens = 24_576 if on_accelerator() else 384
        return max(tokens // length, 1), length

    def states(
        self,
        texts: Sequence[Sequence[int]],
        depths: Sequence[int] = (),
        probes: Sequence[Sequence[slice]] = (),
    ) -> list[np.ndarray]:
        """Each text's [tokens, layers x width], at these depths or else at the last.

        `probes` has, for each text, the words that its last tokens stand for.
        """
        by_shape, probes = defaultdict(list), probes or [()] * len(texts)
        found: dict[int, np.ndarray] = {}
        for number, text in enumerate(texts):
            by_shape[self.shape(len(text))].append(number)
        for shape, numbers in by_shape.items():
            for first in range(0, len(numbers), shape[0]):
                rows = numbers[first : first + shape[0]]
                batch = Batch.of(shape, [texts[n] for n in rows], [probes[n] for n in rows])
                found |= dict(zip(rows, self._run(batch, depths or [self.depth]), strict=False))
        return [found[number][: len(text)] for number, text in enumerate(texts)]

    @_exact_products()
    def guesses(self, states: np.ndarray, allowed: np.ndarray, top: int) -> list[np.ndarray]:
        """The likeliest `allowed` tokens' ids and probabilities, given the last layer's states."""
        weights, known = self._weights, min(top, self.vocabulary)
        padded = np.pad(states, ((0, -len(states) % _HEAD_ROWS), (0, 0)))
        parts = [
            _guesses(self._architecture, known, weights.head, weights.words, rows, allowed)
            for rows in np.split(padded, len(padded) // _HEAD_ROWS)
        ]
        joined = (np.concatenate(part)[: len(states)] for part in zip(*parts, strict=True))
        return [np.pad(part, ((0, 0), (0, top - known))) for part in joined]

    @_exact_products()
    def _run(self, batch: Batch, depths: Sequence[int]) -> np.ndarray:
        architecture, weights = self._architecture, self._weights
        bias = _attention_bias(weights.distances, batch)
        states = [_embedded(architecture, weights.words, weights.positions, weights.norm, batch)]
        for layer in weights.layers[: max(depths)]:
            step = _layer if layer.rotary is None else _modern_layer
            states.append(step(architecture, layer, states[-1], bias, batch.places))
        chosen = [_normed(architecture, weights.final_norm, states[depth]) for depth in depths]
        return np.concatenate(chosen, axis=-1)


def _halved(weight: np.ndarray) -> np.ndarray:
    return weight.astype(jnp.bfloat16) if np.ndim(weight) == 2 else weight


@partial(jax.jit, static_argnums=0)
def _embedded(
    architecture: Architecture, words: Array, positions: Array, norm: Affine, batch: Batch
) -> States:
    return _normed(architecture, norm, words[batch.ids.clip(0)] + positions[batch.places])


@jax.jit
def _attention_bias(
    distances: Array | None, batch: Batch
) -> Float[Array, "texts #heads queries keys"]:
    tokens = batch.ids.shape[1]
    ahead = jnp.arange(tokens) - batch.places[..., None]
    is_text = (batch.ids >= 0) & (batch.covers == 0)
    is_covered = (ahead >= 0) & (ahead < batch.covers[..., None])
    bias = jnp.where(is_text[:, None] & ~is_covered, 0.0, -1e30)[:, None]
    if distances is None:
        return bias
    by_place = distances[_buckets(tokens, len(distances))]
    return bias + by_place[batch.places].transpose(0, 3, 1, 2)


def _buckets(tokens: int, count: int) -> np.ndarray:
    """[queries, keys]: half look back and half ahead. Near ones are exact, and far ones wider."""
    ahead = np.arange(tokens) - np.arange(tokens)[:, None]
    distance, near = np.abs(ahead), count // 4
    far = near * (1 + np.log2(distance.clip(near) / near) / np.log2(_FARTHEST / near))
    return (ahead > 0) * 2 * near + np.minimum(distance, far.astype(int).clip(max=2 * near - 1))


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
def _guesses(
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
