"""The linear maps from a word's own vector, and its slot's, to the axes on which meanings differ.

For the default models each is Fisher's discriminant, learnt from SemCor by
experiments/meaning_maps.py. It stretches the directions in which one word's senses differ, and
shrinks those in which the uses of one sense do. The files in maps/ hold them, with their licence.
"""

from pathlib import Path

import numpy as np

from dwsi_ppl.arrays import main_axes
from dwsi_ppl.features.unmasked import Readings, UnmaskedModel
from dwsi_ppl.features.views import MeaningMap, Projection

FOLDER, AXES = Path(__file__).with_name("maps"), 64


def for_model(reader: UnmaskedModel, read: Readings, slot_weight: float) -> MeaningMap:
    """The maps that were learnt for these very weights, or else ones from what was `read`."""
    for path in FOLDER.glob("*.npz"):
        with np.load(path) as file:
            if file["weights"] == reader.model.weights:
                word, slot = (
                    Projection(file[f"{name}_mean"], file[f"{name}_axes"])
                    for name in ("word", "slot")
                )
                return MeaningMap(word, slot if reader.has_probes else None, slot_weight)

    # All of a model's vectors share a few huge features. The passages show which, and how large.
    mean, deviation = read.passage.mean(0), read.passage.std(0) + 1e-6
    if reader.marks_targets:  # Such a model was trained to give cosines as they are.
        mean, deviation = 0 * mean, np.ones_like(deviation)
    axes = main_axes((read.word - mean) / deviation, AXES)
    return MeaningMap(Projection(mean, axes / deviation[:, None]))


def save(path: Path, word: Projection, slot: Projection, reader: UnmaskedModel) -> None:
    np.savez(
        path,
        word_mean=word.mean,
        word_axes=word.axes.astype(np.float16),  # Every stored target holds a copy.
        slot_mean=slot.mean,
        slot_axes=slot.axes.astype(np.float16),
        weights=reader.model.weights,
    )
