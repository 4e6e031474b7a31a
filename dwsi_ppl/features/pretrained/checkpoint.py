"""Reading the weights of BERT, RoBERTa, DistilBERT or MPNet into one layout."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dwsi_ppl.errors import InputError
from dwsi_ppl.features.pretrained import hub


class Affine(NamedTuple):
    weight: Any  # [inputs, outputs], or the scales of a layer norm
    bias: Any


class Layer(NamedTuple):
    query: Affine
    key: Affine
    value: Affine
    attended: Affine
    attended_norm: Affine
    widen: Affine
    narrow: Affine
    norm: Affine


class Head(NamedTuple):
    """The layers that predict a masked token."""

    transform: Affine
    norm: Affine
    logits: Affine  # Its weight is [vocabulary, width], or None if it is tied to the embeddings.


class Architecture(NamedTuple):
    heads: int
    epsilon: float
    activation: str


class Weights(NamedTuple):
    words: Any  # [vocabulary, width]
    positions: Any  # [most tokens, width], with the first token type added
    norm: Affine
    layers: list[Layer]
    distances: Any  # [buckets, heads]: MPNet's bias on attention; None for the others
    head: Head | None


# What each kind of file calls the fields of Layer.
_BERT_LAYER = """attention.self.query attention.self.key attention.self.value attention.output.dense
    attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm"""
_MPNET_LAYER = """attention.attn.q attention.attn.k attention.attn.v attention.attn.o
    attention.LayerNorm intermediate.dense output.dense output.LayerNorm"""
_DISTILBERT_LAYER = """attention.q_lin attention.k_lin attention.v_lin attention.out_lin
    sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm"""
_LAYERS = {
    **dict.fromkeys(("bert", "roberta", "xlm-roberta", "camembert"), _BERT_LAYER),
    "distilbert": _DISTILBERT_LAYER,
    "mpnet": _MPNET_LAYER,
}
_HEADS = (  # the transform, its norm, the logits' bias, and their weight where it is not tied
    [f"cls.predictions.{n}" for n in ("transform.dense", "transform.LayerNorm", "bias", "decoder")],
    ["vocab_transform", "vocab_layer_norm", "vocab_projector.bias", "vocab_projector"],
    [f"lm_head.{name}" for name in ("dense", "layer_norm", "bias", "decoder")],
)
_DISTILBERT_SETTINGS = {
    "n_heads": "num_attention_heads",
    "n_layers": "num_hidden_layers",
    "activation": "hidden_act",
}
_ACTIVATIONS = ("gelu", "gelu_new", "relu")
_WRAPPERS = re.compile(r"^((distil)?bert\.|roberta\.|mpnet\.)?(encoder\.|transformer\.)?")


def read(path: Path) -> tuple[Architecture, Weights]:
    """`path` is a safetensors file, beside its config.json."""
    config = _config(path.with_name("config.json"))
    parts, tensors = _LAYERS[config["model_type"]].split(), _tensors(path)

    def affine(name: str) -> Affine:
        return Affine(tensors[f"{name}.weight"].T, tensors[f"{name}.bias"])

    def layer(number: int) -> Layer:
        return Layer(*(affine(f"layer.{number}.{name}") for name in parts))

    def head(transform: str, norm: str, bias: str, logits: str) -> Head:
        untied = None if config.get("tie_word_embeddings", True) else tensors[f"{logits}.weight"]
        return Head(affine(transform), affine(norm), Affine(untied, tensors[bias]))

    words, positions = (tensors[f"embeddings.{n}_embeddings.weight"] for n in ("word", "position"))
    if config["model_type"] not in ("bert", "distilbert"):  # these count on from the padding's id
        positions = positions[config.get("pad_token_id", 1) + 1 :]
    architecture = Architecture(
        config["num_attention_heads"], config["layer_norm_eps"], config["hidden_act"]
    )
    return architecture, Weights(
        words,
        positions + tensors.get("embeddings.token_type_embeddings.weight", [0])[0],
        affine("embeddings.LayerNorm"),
        list(map(layer, range(config["num_hidden_layers"]))),
        tensors.get("relative_attention_bias.weight"),
        next((head(*names) for names in _HEADS if names[2] in tensors), None),
    )


def _config(path: Path) -> dict[str, Any]:
    config = {"layer_norm_eps": 1e-12, "hidden_act": "gelu", "position_embedding_type": "absolute"}
    for key, value in hub.settings(path).items():
        config[_DISTILBERT_SETTINGS.get(key, key)] = value
    known = {
        "model_type": _LAYERS,
        "hidden_act": _ACTIVATIONS,
        "position_embedding_type": ("absolute",),
    }
    for key, values in known.items():
        if config.get(key) not in values:
            raise InputError(f"{path}: {key} is {config.get(key)}, not one of {', '.join(values)}")
    return config


def _tensors(path: Path) -> dict[str, Any]:
    def plain(name: str) -> str:
        return _WRAPPERS.sub("", name).replace(".gamma", ".weight").replace(".beta", ".bias")

    tensors = hub.library("safetensors.numpy").load_file(path)
    return {plain(name): np.asarray(tensor, np.float32) for name, tensor in tensors.items()}
