"""Tiny transformers with seeded weights, in the files that the transformers package writes."""

import json
import zlib

import numpy as np
from safetensors.numpy import save_file

WORDS = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", "query", ":", *"abcdefghi"]
WIDTH, WIDE, POSITIONS = 8, 12, 44

_BERT = {
    **{f"attention.self.{part}": (WIDTH, WIDTH) for part in ("query", "key", "value")},
    "attention.output.dense": (WIDTH, WIDTH),
    "attention.output.LayerNorm": (WIDTH,),
    "intermediate.dense": (WIDE, WIDTH),
    "output.dense": (WIDTH, WIDE),
    "output.LayerNorm": (WIDTH,),
}
_DISTILBERT = [
    *(f"attention.{part}_lin" for part in ("q", "k", "v", "out")),
    *("sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"),
]
_MPNET = [*(f"attention.attn.{part}" for part in "qkvo"), "attention.LayerNorm", *list(_BERT)[5:]]
_ROBERTA = "roberta.", "encoder", list(_BERT), ("lm_head.dense", "lm_head.layer_norm", "lm_head")
FAMILIES = {
    "bert": (
        "bert.",
        "encoder",
        list(_BERT),
        [f"cls.predictions{part}" for part in (".transform.dense", ".transform.LayerNorm", "")],
    ),
    "distilbert": (
        "distilbert.",
        "transformer",
        _DISTILBERT,
        ("vocab_transform", "vocab_layer_norm", "vocab_projector"),
    ),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "mpnet": ("mpnet.", "encoder", _MPNET, _ROBERTA[3]),
}
_MODERN_LAYER = {
    "attn_norm": (WIDTH,),
    "attn.Wqkv": (3 * WIDTH, WIDTH),
    "attn.Wo": (WIDTH, WIDTH),
    "mlp_norm": (WIDTH,),
    "mlp.Wi": (2 * WIDE, WIDTH),
    "mlp.Wo": (WIDTH, WIDE),
}
_MODERN_BERT = {
    "model.embeddings.tok_embeddings.weight": (len(WORDS), WIDTH),
    **{f"{n}.weight": (WIDTH,) for n in ("model.embeddings.norm", "model.final_norm", "head.norm")},
    **{
        f"model.layers.{layer}.{part}.weight": shape
        for layer in range(2)
        for part, shape in _MODERN_LAYER.items()
        if (layer, part) != (0, "attn_norm")
    },
    "head.dense.weight": (WIDTH, WIDTH),
    "decoder.bias": (len(WORDS),),
}


def write_transformer(folder, family, dtype=np.float32, **settings):
    folder.mkdir(parents=True, exist_ok=True)
    tensors = {
        name: np.random.default_rng(zlib.crc32(name.encode())).normal(len(shape) == 1, 0.5, shape)
        for name, shape in shapes(family).items()
    }
    save_file(
        {n: tensor.astype(dtype) for n, tensor in tensors.items()}, folder / "model.safetensors"
    )
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDE, "layer_norm_eps": 1e-5}
    sizes |= {"num_attention_heads": 2, "num_hidden_layers": 2}
    if family == "distilbert":
        sizes = {"dim": WIDTH, "hidden_dim": WIDE, "n_heads": 2, "n_layers": 2}
    if family == "modernbert":  # Its second layer sees only two tokens on each side.
        sizes |= {"local_attention": 4, "norm_eps": 1e-5, "position_embedding_type": "sans_pos"}
    config = {"vocab_size": len(WORDS), "max_position_embeddings": POSITIONS, "pad_token_id": 1}
    write(folder / "config.json", {"model_type": family, **sizes, **config, **settings})
    write(folder / "tokenizer.json", tokeniser(WORDS))
    return folder


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))


def shapes(family, width=WIDTH, words=None):
    """Of each tensor, by name."""
    if family == "modernbert":
        return _MODERN_BERT
    usual = _shapes(family)
    sizes = {WIDTH: width, len(WORDS): words or len(WORDS)}
    return {name: tuple(sizes.get(n, n) for n in shape) for name, shape in usual.items()}


def _shapes(family):
    body, stack, parts, (transform, norm, logits) = FAMILIES[family]
    affines = {f"{body}embeddings.LayerNorm": (WIDTH,), transform: (WIDTH, WIDTH), norm: (WIDTH,)}
    for layer in range(2):
        names = (f"{body}{stack}.layer.{layer}.{part}" for part in parts)
        affines |= dict(zip(names, _BERT.values(), strict=True))
    rows = {"word": len(WORDS), "position": POSITIONS}
    rows |= {} if family in ("distilbert", "mpnet") else {"token_type": 2}
    return {
        **{f"{name}.weight": shape for name, shape in affines.items()},
        **{f"{name}.bias": shape[:1] for name, shape in affines.items()},
        **{f"{body}embeddings.{name}_embeddings.weight": (n, WIDTH) for name, n in rows.items()},
        **({"mpnet.encoder.relative_attention_bias.weight": (32, 2)} if family == "mpnet" else {}),
        f"{logits}.bias": (len(WORDS),),
    }


def tokeniser(words):
    """The first five words are the special tokens."""
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": n, "content": words[n], "special": True, **flags} for n in range(5)
        ],
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 0], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordLevel",
            "vocab": {word: number for number, word in enumerate(words)},
            "unk_token": "[UNK]",
        },
    }
