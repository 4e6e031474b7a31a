"""A stand-in for a masked language model, and simulated uses that it understands."""

import zlib

import numpy as np

from dwsi_ppl.features.substitutes import Slots
from tests.planted import planted


def with_topics(shares, uses=600, seed=0, **options):
    """Context words that follow three topics. Only a mark that is no word tells the sense."""
    frame = planted(shares, uses, purity=0.0, seed=seed, **options)
    topic = np.random.default_rng(seed + 1).integers(3, size=uses)
    right = [
        text.replace("any", f"topic{n}") for text, n in zip(frame["right"], topic, strict=True)
    ]
    return frame.assign(
        left=frame["left"] + frame["sense"].map({"gold0": " .", "gold1": " !"}), right=right
    )


class Guesser:
    """Its vectors show the topic as clearly as the sense, and its guesses show only the sense."""

    name = fingerprint = "guesser"
    words = np.array([f"{stem}{letter}" for stem in ("old", "new") for letter in "abcdefghijkl"])

    def __init__(self, *_):
        pass

    def slots(self, lefts, rights, progress=None):
        vectors, guesses = [], []
        for left, right in zip(lefts, rights, strict=True):
            rng, new = np.random.default_rng(zlib.crc32((left + right).encode())), left[-1] == "!"
            vectors.append(rng.normal(size=40))
            vectors[-1][[new + 0, 2 + int(right[5])]] += 6
            guesses.append(12 * new + rng.permutation(12)[:10])
        if progress:
            progress(len(lefts))
        unit = np.float32(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
        probabilities = np.tile(np.float32(0.3 / np.arange(1, 11)), (len(lefts), 1))
        return Slots(unit, np.array(guesses), probabilities, self.words.tolist())
