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


def write_transformer(folder, family, dtype=np.float32, **settings):
    folder.mkdir(parents=True, exist_ok=True)
    tensors = {
        name: np.random.default_rng(zlib.crc32(name.encode())).normal(len(shape) == 1, 0.5, shape)
        for name, shape in _shapes(family).items()
    }
    save_file(
        {n: tensor.astype(dtype) for n, tensor in tensors.items()}, folder / "model.safetensors"
    )
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDE, "layer_norm_eps": 1e-5}
    sizes |= {"num_attention_heads": 2, "num_hidden_layers": 2}
    if family == "distilbert":
        sizes = {"dim": WIDTH, "hidden_dim": WIDE, "n_heads": 2, "n_layers": 2}
    config = {"vocab_size": len(WORDS), "max_position_embeddings": POSITIONS, "pad_token_id": 1}
    write(folder / "config.json", {"model_type": family, **sizes, **config, **settings})
    write(folder / "tokenizer.json", _TOKENISER)
    return folder


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))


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


_FLAGS = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
_TOKENISER = {
    "version": "1.0",
    "added_tokens": [{"id": n, "content": WORDS[n], "special": True, **_FLAGS} for n in range(5)],
    "pre_tokenizer": {"type": "Whitespace"},
    "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 0], "sep": ["[SEP]", 2]},
    "model": {
        "type": "WordLevel",
        "vocab": {word: number for number, word in enumerate(WORDS)},
        "unk_token": "[UNK]",
    },
}
