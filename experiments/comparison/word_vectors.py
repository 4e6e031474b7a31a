"""Word vectors from the text encoder, to stand in for the paper's BioWordVec."""

import hashlib
from pathlib import Path

from dwsi_ppl.corpus.gather import Inputs, gather
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.features.encoder import Encoder
from dwsi_ppl.features.vectors import write_vectors
from dwsi_ppl.inference.problem import MOST_WORDS
from dwsi_ppl.models.registry import MODELS


def encoder_vectors(encoder: Encoder, inputs: Inputs, folder: Path) -> Path:
    """A file with a vector for each word that DETM will see. Each is encoded without context."""
    options, window = ReadOptions(), MODELS["detm"].options.window
    with gather(inputs, options) as corpus:
        found = (options.tokeniser.contexts(corpus.uses(name), window) for name in corpus.sizes)
        words = sorted({word for target in found for word in target.vocabulary(MOST_WORDS)})
    digest = hashlib.sha256(" ".join([encoder.fingerprint, *words]).encode()).hexdigest()
    path = folder / f"vectors-{digest[:12]}.txt"
    if not path.exists():
        vectors = encoder.encode(words)
        centred = vectors - vectors.mean(0)  # what all lone words share tells none apart
        write_vectors(path, dict(zip(words, centred, strict=True)))
    return path
