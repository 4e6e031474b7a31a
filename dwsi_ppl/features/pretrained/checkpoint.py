"""Reading the weights of BERT, RoBERTa, DistilBERT, MPNet or ModernBERT into one layout."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors.numpy import load_file

from dwsi_ppl.errors import InputError
from dwsi_ppl.features.pretrained import hub


class Affine(NamedTuple):
    weight: Any  # [inputs, outputs], or the scales of a layer norm
    bias: Any


class Rotary(NamedTuple):
    """ModernBERT turns queries and keys by their position, and may attend only to near tokens."""

    theta: Any
    reach: Any


class Layer(NamedTuple):
    query: Affine
    key: Affine
    value: Affine
    attended: Affine
    attended_norm: Affine | None
    widen: Affine
    narrow: Affine
    norm: Affine
    rotary: Rotary | None = None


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
    final_norm: Affine | None = None  # Only ModernBERT has one.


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
_WORDS = "embeddings.word_embeddings.weight"
_HEADS = (  # the transform, its norm, the logits' bias, and their weight where it is not tied
    [f"cls.predictions.{n}" for n in ("transform.dense", "transform.LayerNorm", "bias", "decoder")],
    ["vocab_transform", "vocab_layer_norm", "vocab_projector.bias", "vocab_projector"],
    [f"lm_head.{name}" for name in ("dense", "layer_norm", "bias", "decoder")],
)
_BERT_NAMES_OF_SETTINGS = {
    "n_heads": "num_attention_heads",
    "n_layers": "num_hidden_layers",
    "activation": "hidden_act",
    "hidden_activation": "hidden_act",
    "norm_eps": "layer_norm_eps",
}
_MOST_TOKENS = 512  # for ModernBERT, which has no table of positions
_ACTIVATIONS = ("gelu", "gelu_new", "relu")
_WRAPPERS = re.compile(r"^((distil)?bert\.|roberta\.|mpnet\.|model\.)?(encoder\.|transformer\.)?")


def read(path: Path) -> tuple[Architecture, Weights]:
    """`path` is a safetensors file or the index of several, beside its config.json."""
    config = checked_config(path.parent)
    architecture = Architecture(
        config["num_attention_heads"], config["layer_norm_eps"], config["hidden_act"]
    )
    weights = _modern_bert if config["model_type"] == "modernbert" else _bert
    return architecture, weights(config, _tensors(path))


def files(path: Path) -> list[Path]:
    """Those that hold the weights."""
    if path.suffix != ".json":
        return [path]
    return [path.with_name(name) for name in sorted({*hub.settings(path)["weight_map"].values()})]


def _bert(config: dict[str, Any], tensors: dict[str, Any]) -> Weights:
    parts = _LAYERS[config["model_type"]].split()

    def affine(name: str) -> Affine:
        return Affine(tensors[f"{name}.weight"].T, tensors[f"{name}.bias"])

    def layer(number: int) -> Layer:
        return Layer._make([*(affine(f"layer.{number}.{name}") for name in parts), None])

    def head(transform: str, norm: str, bias: str, logits: str) -> Head:
        untied = None if config.get("tie_word_embeddings", True) else tensors[f"{logits}.weight"]
        offsets = tensors[bias if bias in tensors else f"{logits}.bias"]
        return Head(affine(transform), affine(norm), Affine(untied, offsets))

    # Of two tied tables a file keeps one, under either name.
    tied = next((name for names in _HEADS if (name := f"{names[3]}.weight") in tensors), None)
    words = tensors[_WORDS if _WORDS in tensors else tied or _WORDS]
    positions = tensors["embeddings.position_embeddings.weight"]
    if config["model_type"] not in ("bert", "distilbert"):  # these count on from the padding's id
        positions = positions[config.get("pad_token_id", 1) + 1 :]
    return Weights(
        words,
        positions + tensors.get("embeddings.token_type_embeddings.weight", [0])[0],
        affine("embeddings.LayerNorm"),
        list(map(layer, range(config["num_hidden_layers"]))),
        tensors.get("relative_attention_bias.weight"),
        next((head(*names) for names in _HEADS if f"{names[0]}.weight" in tensors), None),
    )


def _modern_bert(config: dict[str, Any], tensors: dict[str, Any]) -> Weights:
    def affine(name: str) -> Affine:
        weight = tensors[f"{name}.weight"].T
        return Affine(weight, tensors.get(f"{name}.bias", np.zeros(weight.shape[-1], np.float32)))

    def layer(number: int) -> Layer:
        name = f"layers.{number}"
        weight, bias = affine(f"{name}.attn.Wqkv")
        query, key, value = map(Affine, np.split(weight, 3, axis=1), np.split(bias, 3))
        first_norm = affine(f"{name}.attn_norm") if number else None
        others = (affine(f"{name}.{part}") for part in ("mlp.Wi", "mlp.Wo", "mlp_norm"))
        attended, rotary = affine(f"{name}.attn.Wo"), _rotary(config, number)
        return Layer._make([query, key, value, attended, first_norm, *others, rotary])

    words, head = tensors.get("embeddings.tok_embeddings.weight"), None
    if "head.dense.weight" in tensors:
        logits = Affine(tensors.get("decoder.weight"), tensors.get("decoder.bias", np.float32(0)))
        head = Head(affine("head.dense"), affine("head.norm"), logits)
    return Weights(
        tensors["decoder.weight"] if words is None else words,
        np.zeros((_MOST_TOKENS, 1), np.float32),
        affine("embeddings.norm"),
        list(map(layer, range(config["num_hidden_layers"]))),
        None,
        head,
        affine("final_norm"),
    )


def _rotary(config: dict[str, Any], layer: int) -> Rotary:
    """Versions 4 and 5 of the transformers package write these settings differently."""
    is_global = layer % config.get("global_attn_every_n_layers", 3) == 0
    if kinds := config.get("layer_types"):
        is_global = kinds[layer] == "full_attention"
    kind = "full_attention" if is_global else "sliding_attention"
    theta = (config.get("rope_parameters") or {}).get(kind, {}).get("rope_theta")
    if is_global:
        return Rotary(theta or config.get("global_rope_theta", 160_000), _MOST_TOKENS)
    theta = theta or config.get("local_rope_theta", 10_000) or config["global_rope_theta"]
    return Rotary(theta, config.get("local_attention", 128) // 2)


def checked_config(folder: Path) -> dict[str, Any]:
    """Raises for a kind of network that transformer.py would run wrongly."""
    path = folder / "config.json"
    config = {"layer_norm_eps": 1e-12, "hidden_act": "gelu", "position_embedding_type": "absolute"}
    for key, value in hub.settings(path).items():
        config[_BERT_NAMES_OF_SETTINGS.get(key, key)] = value
    known = {
        "model_type": (*_LAYERS, "modernbert"),
        "hidden_act": _ACTIVATIONS,
        "position_embedding_type": ("absolute",),
    }
    if config.get("model_type") == "modernbert":  # Its files give this setting, and it is ignored.
        del known["position_embedding_type"]
    for key, values in known.items():
        if config.get(key) not in values:
            raise InputError(f"{path}: {key} is {config.get(key)}, not one of {', '.join(values)}")
    for key in {"num_attention_heads", "num_hidden_layers"} - config.keys():
        raise InputError(f"{path}: it does not give the model's {key}")
    return config


def _tensors(path: Path) -> dict[str, Any]:
    def plain(name: str) -> str:
        return _WRAPPERS.sub("", name).replace(".gamma", ".weight").replace(".beta", ".bias")

    tensors = (item for file in files(path) for item in load_file(file).items())
    return {plain(name): np.asarray(tensor, np.float32) for name, tensor in tensors}
