"""BERT's forward pass on a CPU, with its large products in 8-bit integers.

The steps are those of transformer.py, written in ONNX's text syntax. ONNX Runtime runs them, since
it multiplies integers more than twice as fast as JAX does.

The quantisation is vector-wise (Dettmers et al. 2022): each token and each column of weights has a
scale of its own. So a token's rounding depends on nothing else in its batch.

A few features of a transformer are far larger than the rest, and would take all of a token's scale.
So inputs x and weights W are first turned by a Hadamard matrix H, which spreads each feature over
its neighbours and leaves the product as it was: (x H)(H' W) = x W (QuaRot, Ashkboos et al. 2024).
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache, partial
from string import Template
from threading import Lock

import numpy as np
import onnx
import onnxruntime
from scipy.linalg import hadamard

from dwsi_ppl.features.pretrained.checkpoint import Affine, Architecture, Weights
from dwsi_ppl.features.pretrained.network import Batch, Network
from dwsi_ppl.threads import cores

_BLOCK = 32  # So many features are rotated together. More cost time, and round no better.
_LARGEST_WEIGHT = 64  # With more, a processor that has only AVX2 overflows its 16-bit sums.
_ACTIVATIONS = {"gelu": "Gelu", "gelu_new": 'Gelu<approximate="tanh">', "relu": "Relu"}

_OPERATORS = 'opset_import: ["": 20, "com.microsoft": 1, "local": 1]'
_DENSE = """
dense (inputs, rotation, weight, scale, bias) => (outputs) {
    shape = Shape(inputs)
    block = Shape<end = 1>(rotation)
    last = Constant<value = int64[1] {-1}>()
    in_blocks = Concat<axis = 0>(last, block)
    blocks = Reshape(inputs, in_blocks)
    turned = MatMul(blocks, rotation)
    rotated = Reshape(turned, shape)

    step = Constant<value = float {0.007874016}>()  # This is 1 / 127.
    zero = Constant<value = uint8 {128}>()
    tiny = Constant<value = float {1e-30}>()
    sizes = Abs(rotated)
    largest = ReduceMax(sizes, last)
    divisor = Max(largest, tiny)
    relative = Div(rotated, divisor)
    integers = QuantizeLinear(relative, step, zero)
    product = com.microsoft.MatMulIntegerToFloat(integers, weight, step, scale, zero)

    restored = Mul(product, largest)
    outputs = Add(restored, bias)
}"""
_EMBEDDING = """
embedding (float[texts, tokens, width] summed) => (float[texts, tokens, width] states) {
    states = LayerNormalization<epsilon = $epsilon>(summed, $norm)
}"""
_LAYER = """
layer (float[texts, tokens, width] states, float[texts, heads, tokens, tokens] bias)
        => (float[texts, tokens, width] outputs) {
    queries = local.dense(states, $query)
    keys = local.dense(states, $key)
    values = local.dense(states, $value)
    mixed = com.microsoft.MultiHeadAttention<num_heads = $heads>(queries, keys, values, , , bias)
    attention = local.dense(mixed, $attended)
    with_attention = Add(states, attention)
    normed = LayerNormalization<epsilon = $epsilon>(with_attention, $attended_norm)
    wide = local.dense(normed, $widen)
    active = $activation(wide)
    feed_forward = local.dense(active, $narrow)
    with_feed_forward = Add(normed, feed_forward)
    outputs = LayerNormalization<epsilon = $epsilon>(with_feed_forward, $norm)
}"""
_HEAD = """
head (float[rows, width] states, float[vocabulary] allowed, int64[1] top)
        => (int64[rows, kept] ids, float[rows, kept] likeliest) {
    transformed = local.dense(states, $transform)
    active = $activation(transformed)
    normed = LayerNormalization<epsilon = $epsilon>(active, $norm)
    scores = local.dense(normed, $logits)
    probabilities = Softmax(scores)
    of_allowed = Mul(probabilities, allowed)
    likeliest, ids = TopK(of_allowed, top)
}"""


class QuantisedTransformer(Network):
    precision = "int8"

    def __init__(self, architecture: Architecture, weights: Weights) -> None:
        super().__init__(architecture, weights)
        self.threads = cores()  # A batch on each core is faster than all cores on one.
        graph = partial(_Graph, architecture)
        self._embedding = graph(_EMBEDDING, {"norm": weights.norm})
        self._layers = [graph(_LAYER, layer._asdict()) for layer in weights.layers]
        if head := weights.head:
            table = weights.words if head.logits.weight is None else head.logits.weight
            self._head = graph(
                _HEAD, head._asdict() | {"logits": Affine(table.T, head.logits.bias)}
            )

    def _states(self, batch: Batch, depths: Sequence[int]) -> np.ndarray:
        weights, bias = self._weights, batch.attention_bias(self._weights.distances)
        summed = weights.words[batch.ids.clip(0)] + weights.positions[batch.places]
        states = self._embedding(summed=summed)
        for layer in self._layers[: max(depths)]:
            states += layer(states=states[-1], bias=bias)
        return np.concatenate([states[depth] for depth in depths], axis=-1)

    def _guesses(self, states: np.ndarray, allowed: np.ndarray, top: int) -> list[np.ndarray]:
        return self._head(states=states, allowed=allowed.astype(np.float32), top=np.array([top]))


class _Graph:
    """One of the graphs above, with its weights. They are quantised only when it is first run."""

    def __init__(self, architecture: Architecture, text: str, parts: Mapping[str, Affine]) -> None:
        self._session = cache(partial(_session, architecture, text, parts))
        self._lock = Lock()

    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        with self._lock:
            session = self._session()
        return session.run(None, inputs)


def _session(
    architecture: Architecture, text: str, parts: Mapping[str, Affine]
) -> onnxruntime.InferenceSession:
    """In the `text`, $name stands for all the arrays of the part with that name."""
    arrays = {
        name: {f"{name}_{kind}": array for kind, array in _arrays(part).items()}
        for name, part in parts.items()
        if part is not None
    }
    graph = Template(text).substitute(
        {name: ", ".join(named) for name, named in arrays.items()},
        heads=architecture.heads,
        epsilon=float(architecture.epsilon),
        activation=_ACTIVATIONS[architecture.activation],
    )
    model = onnx.parser.parse_model(
        f'<ir_version: 10, {_OPERATORS}> {graph} <domain: "local", {_OPERATORS}> {_DENSE}'
    )
    for named in arrays.values():
        model.graph.initializer.extend(map(onnx.numpy_helper.from_array, named.values(), named))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    # The operators that a higher level fuses are slower than their parts.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )


def _arrays(part: Affine) -> dict[str, np.ndarray]:
    """A layer norm's arguments, or else those of `dense`."""
    if part.weight.ndim == 1:
        return {"scale": part.weight, "bias": part.bias}
    inputs, outputs = part.weight.shape
    block = math.gcd(inputs, _BLOCK)
    rotation = hadamard(block, np.float32) / math.sqrt(block)
    columns = (part.weight.T.reshape(-1, block) @ rotation).reshape(outputs, inputs)
    scale = np.maximum(columns.max(1), -columns.min(1)).clip(1e-30) / _LARGEST_WEIGHT
    columns /= scale[:, None]  # In place, since a vocabulary's table can take a gigabyte.
    integers = np.rint(columns, out=columns).astype(np.int8)
    return {"rotation": rotation, "weight": integers.T, "scale": scale, "bias": part.bias}
