"""The linear map from a word's own vector to the axes on which its meanings differ.

For the default models it is Fisher's discriminant, learnt from SemCor by
experiments/meaning_maps.py. It stretches the directions in which one word's senses differ, and
shrinks those in which the uses of one sense do. The files in maps/ hold it, with their licence.
"""

from pathlib import Path

import numpy as np

from dwsi_ppl.arrays import main_axes
from dwsi_ppl.features.unmasked import Readings, UnmaskedModel
from dwsi_ppl.features.views import Projection

FOLDER, AXES = Path(__file__).with_name("maps"), 64


def for_model(reader: UnmaskedModel, read: Readings) -> Projection:
    """The map that was learnt for these very weights, or else one from what was `read`."""
    for path in FOLDER.glob("*.npz"):
        with np.load(path) as file:
            if file["weights"] == reader.model.weights:
                return Projection(file["mean"], file["axes"])

    # All of a model's vectors share a few huge features. The passages show which, and how large.
    mean, deviation = read.passage.mean(0), read.passage.std(0) + 1e-6
    if reader.marks_targets:  # Such a model was trained to give cosines as they are.
        mean, deviation = 0 * mean, np.ones_like(deviation)
    axes = main_axes((read.word - mean) / deviation, AXES)
    return Projection(mean, axes / deviation[:, None])


def save(path: Path, learnt: Projection, reader: UnmaskedModel) -> None:
    axes = learnt.axes.astype(np.float16)  # Every stored target holds a copy.
    np.savez(path, mean=learnt.mean, axes=axes, weights=reader.model.weights)
