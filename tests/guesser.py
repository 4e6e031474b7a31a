"""A tiny BERT whose weights are set by hand, and simulated uses that it understands.

Its attention is uniform, so a word's vector is its own direction plus those of its passage: much of
a mark that tells the sense, a little of the topic, and some noise. Its head knows "word" and
not "CNN", and each of its substitutes suits one sense and one topic.
"""

import numpy as np
from safetensors.numpy import save_file

from dwsi_ppl.features import meaning_map
from dwsi_ppl.features.pretrained.language_model import LanguageModel
from dwsi_ppl.features.unmasked import UnmaskedModel
from dwsi_ppl.features.views import Projection
from tests.features.checkpoints import shapes, tokeniser, write
from tests.planted import planted

MARKS = {"gold0": ";", "gold1": ":"}
SUBSTITUTES = [[f"{stem}{letter}" for letter in "abcdefghijkl"] for stem in ("old", "new")]
_DIRECTIONS = np.kron(np.eye(16), [1, -1])  # Each has a mean of zero, which layer norms keep.
_SENSES, _TOPICS, _NOISE = _DIRECTIONS[1:3], _DIRECTIONS[3:6], _DIRECTIONS[6:]
_BIASES = {"word": 24.0, "words": 24.0, "worded": 24.0, "CNN": -200.0}


def with_topics(shares, uses=600, seed=0, **options):
    """Context words that follow three topics. Only a mark that is no word tells the sense."""
    frame = planted(shares, uses, purity=0.0, seed=seed, **options)
    topic = np.random.default_rng(seed + 1).integers(3, size=uses)
    right = [
        text.replace("any", f"topic{n}", 3) for text, n in zip(frame["right"], topic, strict=True)
    ]
    return frame.assign(left=frame["left"] + " " + frame["sense"].map(MARKS), right=right)


def write_guesser(folder):
    """The model, with its map beside it. Set `meaning_map.FOLDER` to the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, width = np.random.default_rng(0), _DIRECTIONS.shape[1]
    special = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]"]
    vectors = dict.fromkeys([*special, "word", "words", "CNN"], _DIRECTIONS[0])
    vectors |= dict(zip(MARKS.values(), _SENSES, strict=True))
    for sense, words in zip(_SENSES, SUBSTITUTES, strict=True):
        for word, topic in zip(words, np.tile(_TOPICS, (4, 1)), strict=True):
            vectors[word] = sense + 0.55 * topic + rng.normal(0, 0.1, len(_NOISE)) @ _NOISE
    for rank in range(40):
        vectors[f"anyw{rank}"] = rng.normal(size=len(_NOISE)) @ _NOISE
        vectors |= {f"topic{n}w{rank}": topic for n, topic in enumerate(_TOPICS)}
    vectors["worded"] = -_SENSES[0]  # This form's own vector is far from the others'.

    tensors = {
        name: np.ones(shape) if name.endswith("Norm.weight") else np.zeros(shape)
        for name, shape in shapes("bert", width, len(vectors)).items()
    }
    gains = np.repeat([0, 20, 3.6, 1.5], [1, 2, 3, 10])
    attention = "bert.encoder.layer.0.attention"
    tensors |= {
        "bert.embeddings.word_embeddings.weight": np.stack([*vectors.values()]),
        f"{attention}.self.value.weight": _DIRECTIONS.T * gains @ _DIRECTIONS / 2,
        f"{attention}.output.dense.weight": np.eye(width),
        "cls.predictions.transform.dense.weight": np.eye(width),
        "cls.predictions.transform.LayerNorm.weight": np.full(width, 2.0),
        "cls.predictions.bias": np.array([_BIASES.get(word, 0.0) for word in vectors]),
    }
    save_file({n: t.astype(np.float32) for n, t in tensors.items()}, folder / "model.safetensors")
    sizes = {"num_attention_heads": 1, "num_hidden_layers": 2}
    write(folder / "config.json", {"model_type": "bert", **sizes})
    write(folder / "tokenizer.json", tokeniser([*vectors]))
    maps = (Projection(np.zeros(n, np.float32), np.eye(n, width)) for n in (2 * width, width))
    meaning_map.save(folder / "map.npz", *maps, UnmaskedModel(LanguageModel(folder)))
    return folder
