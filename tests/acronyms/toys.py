"""Invented examples, and an encoder small enough to build on the spot."""

import json
import random

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

DICTIONARY = {
    "CNN": ["convolutional neural network", "Cable News Network", "congenital nevocytic nevus"],
    "GP": ["Gaussian process", "general practitioner"],
}
TOPICS = {
    "convolutional neural network": "layer filter image pooling dropout pixel gradient weight",
    "Cable News Network": "anchor viewer broadcast election reporter senator interview poll",
    "congenital nevocytic nevus": "skin lesion infant melanoma mole biopsy pigment scar",
    "Gaussian process": "kernel prior covariance posterior regression noise variance bayesian",
    "general practitioner": "patient clinic referral nurse surgery visit prescription doctor",
}
FILLER = "result study case point work year number part"


def record(key, acronym, expansion, left, right=""):
    tokens = [*left.split(), acronym, *right.split()]
    return {"id": key, "tokens": tokens, "acronym": len(left.split()), "expansion": expansion}


def records(each, seed=0, without=()):
    """SciAD records, `each` per expansion, with three words of its topic among fillers."""
    rng, made = random.Random(seed), []
    for acronym, expansions in DICTIONARY.items():
        for expansion in [e for e in expansions if e not in without] * each:
            words = rng.sample(TOPICS[expansion].split(), 3) + rng.sample(FILLER.split(), 3)
            rng.shuffle(words)
            sides = " ".join(words[:3]), " ".join(words[3:])
            made.append(record(f"{seed}-{len(made)}", acronym, expansion, *sides))
    return made


def write_json(path, value):
    path.write_text(json.dumps(value), encoding="utf-8")
    return path


def word_vectors():
    """An axis per topic and per filler word. The shared word "network" has no vector."""
    groups = [f"{name.lower().removesuffix('network')} {words}" for name, words in TOPICS.items()]
    groups += FILLER.split()
    axes = np.eye(len(groups), dtype=np.float32)
    return {word: axis for group, axis in zip(groups, axes, strict=True) for word in group.split()}


def write_encoder(folder, vectors, type_ids=False):
    """A network that looks each word up. Unknown words get zeros."""
    table = np.stack([0 * next(iter(vectors.values())), *vectors.values()]).astype(np.float32)
    names = ["input_ids", "attention_mask", *["token_type_ids"] * type_ids]
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])],
        "lookup",
        [helper.make_tensor_value_info(name, TensorProto.INT64, ["b", "t"]) for name in names],
        [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(table, "table")],
    )
    folder.mkdir(parents=True, exist_ok=True)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, folder / "model.onnx")
    vocabulary = {word: number for number, word in enumerate(["[UNK]", *vectors])}
    padding = {"direction": "Right", "pad_id": 1, "pad_type_id": 0, "pad_token": "[PAD]"}
    tokeniser = {
        "version": "1.0",
        "added_tokens": [],
        "padding": {"strategy": {"Fixed": 16}, **padding},
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    write_json(folder / "tokenizer.json", tokeniser)
    return folder
