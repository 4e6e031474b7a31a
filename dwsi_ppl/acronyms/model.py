"""A trained model of any method: predicting with it, saving it and loading it."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dwsi_ppl import archive
from dwsi_ppl.acronyms import migration
from dwsi_ppl.acronyms.dictionary import Dictionary
from dwsi_ppl.acronyms.embedding import Embedding, location
from dwsi_ppl.acronyms.examples import Example, by_acronym, by_document
from dwsi_ppl.acronyms.hybrid import Hybrid
from dwsi_ppl.acronyms.pooled import Pooled
from dwsi_ppl.acronyms.records import open_file
from dwsi_ppl.acronyms.sources import read_any
from dwsi_ppl.acronyms.unlisted import cluster_names
from dwsi_ppl.backups import replacing_output
from dwsi_ppl.corpus.gather import Inputs
from dwsi_ppl.corpus.options import FilePath
from dwsi_ppl.corpus.schema import FRAME
from dwsi_ppl.errors import DwsiWarning, InputError

FORMAT = 3  # Raise it when a field of `Model` or its parts changes, and add a migration.
UNKNOWN, NONE = "unknown acronym", "none of these"

Answer = tuple[str | None, float, str]  # the prediction, its probability and its status


@dataclass(repr=False, eq=False)
class Model:
    """What `train` and `load` return. Only `method` and `dictionary` are public fields."""

    method: str
    dictionary: Dictionary
    counts: dict[str, list[int]]  # of the training examples of each expansion
    embedding: Embedding | None
    scorer: Pooled | Hybrid | None  # None for the method `frequent`

    def predict(self, examples: Inputs, **reading: Any) -> pd.DataFrame:
        """A row per example, or per acronym found in a text file or a corpus.

        Columns `id prediction probability acronym status`. The status is `predicted` or `defined`
        (by the text itself), or else `unknown acronym` or `none of these`, which leave the
        prediction empty. A model that may give the last also has a column `cluster`.

        Args:
            examples: As for `train`, or documents in any format that `fit` reads.
            **reading: Arguments of `read_uses`.
        """
        table = predict_examples(self, *read_any(examples, self.dictionary, reading))
        if table.empty:
            message = "none of the dictionary's acronyms is in this text"
            name = FRAME if isinstance(examples, pd.DataFrame) else examples
            warnings.warn(f"{name}: {message}", DwsiWarning, stacklevel=2)
        elif len(unknown := table.acronym[table.status == UNKNOWN]):
            names = ", ".join(unknown.unique()[:10])
            message = f"{len(unknown):,} rows have an acronym that the dictionary lacks: {names}"
            warnings.warn(message, DwsiWarning, stacklevel=2)
        return table

    def save(self, path: FilePath) -> None:
        with replacing_output(Path(path)) as scratch:
            archive.write(scratch, FORMAT, self, compress=True)


def load(
    path: FilePath, *, vectors: FilePath | None = None, encoder: FilePath | None = None
) -> Model:
    """Open a saved model. Give `vectors` or `encoder` if the one it was trained with has moved."""
    model = _read(open_file(path).path)
    for moved, is_file, name in (vectors, True, "vectors"), (encoder, False, "encoder"):
        if moved is not None:
            if model.embedding is None or model.embedding.is_file != is_file:
                raise InputError(f"{path}: it was trained with no {name}. Leave out --{name}")
            model.embedding.source = location(moved)
    return model


def _read(path: Path) -> Model:
    with path.open("rb") as file:
        try:
            version, plain = archive.read(file)
            if version < FORMAT:
                plain = migration.to_format_3(version, plain)
            if version <= FORMAT:
                return _checked(archive.typed(plain, Model))
        except Exception as error:  # Damage raises a dozen kinds in zipfile, zlib and NumPy.
            message = "not a model from `dwsi acronyms train`, or damaged"
            raise InputError(f"{path}: {message}") from error
    raise InputError(f"{path}: its format, {version}, is from a later release. Upgrade dwsi_ppl")


def _checked(model: Model) -> Model:
    if any(len(model.counts[word]) != len(entry) for word, entry in model.dictionary.items()):
        raise ValueError("the counts do not match the dictionary")
    if isinstance(model.scorer, Pooled) and model.embedding is None:
        raise ValueError("the pooled model has no encoder")
    if model.scorer:
        model.scorer.check(model.dictionary)
    return model


def predict_examples(
    model: Model, examples: Sequence[Example], defined: bool = False
) -> pd.DataFrame:
    """The table of `Model.predict`. With `defined`, an example that has an expansion keeps it."""
    answers: dict[int, Answer] = {
        row: (e.expansion, 1.0, "defined")
        for row, e in enumerate(examples)
        if defined and e.expansion
    }
    rows = [r for r, e in enumerate(examples) if e.acronym in model.dictionary and r not in answers]
    asked = [replace(examples[row], expansion=None) for row in rows]
    places = list(range(len(asked)))
    scorer = model.scorer if isinstance(model.scorer, Pooled) and model.scorer.is_open else None
    if scorer:  # A document is taken to mean one thing by an acronym.
        asked, places = by_document(asked)
    predicted = dict(_answers(model, asked)) if asked else {}
    answers |= {row: predicted[place] for row, place in zip(rows, places, strict=True)}

    cells = []
    for row, example in enumerate(examples):
        prediction, probability, status = answers.get(row, (None, np.nan, UNKNOWN))
        cells.append((example.id, prediction, probability, example.acronym, status))
    table = pd.DataFrame(cells, columns=["id", "prediction", "probability", "acronym", "status"])
    if scorer and model.embedding:
        unlisted = [place for place, (*_, status) in predicted.items() if status == NONE]
        clusters = cluster_names([asked[place] for place in unlisted], model.embedding, scorer)
        names = dict(zip(unlisted, clusters, strict=True))
        table["cluster"] = pd.Series(map(names.get, places), rows, object)
    return table


def _answers(model: Model, examples: list[Example]) -> Iterator[tuple[int, Answer]]:
    for rows, table in _probabilities(model, examples):
        acronym = examples[rows[0]].acronym
        choices = [*model.dictionary[acronym], None]
        merits = table
        if isinstance(model.scorer, Pooled) and not model.scorer.is_open:
            merits = table * model.scorer.rarity_bonus(np.array(model.counts[acronym]))
        for row, probabilities, best in zip(rows, table, merits.argmax(1), strict=True):
            status = "predicted" if choices[best] else NONE
            yield row, (choices[best], round(float(probabilities[best]), 6), status)


def _probabilities(model: Model, examples: list[Example]) -> Iterator[tuple[list[int], np.ndarray]]:
    """Rows of one acronym at a time, with their probabilities [rows, choices]."""
    if model.scorer:
        embed: Any = model.embedding  # Only a `Hybrid` may have none.
        yield from model.scorer.probabilities(examples, model.dictionary, embed)
    else:
        for acronym, rows in by_acronym(examples).items():
            smoothed = np.array(model.counts[acronym]) + 0.5  # Jeffreys' prior
            yield rows, np.tile(smoothed / smoothed.sum(), (len(rows), 1))
