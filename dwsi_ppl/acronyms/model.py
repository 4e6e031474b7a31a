"""A trained model of any method: predicting with it, saving it and loading it."""

import json
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dwsi_ppl.acronyms.classifiers import Linear, Neighbours
from dwsi_ppl.acronyms.dictionary import Dictionary
from dwsi_ppl.acronyms.embedding import Embedding, location
from dwsi_ppl.acronyms.evidence import Memory
from dwsi_ppl.acronyms.examples import (
    Example,
    by_acronym,
    by_document,
)
from dwsi_ppl.acronyms.hybrid import Hybrid
from dwsi_ppl.acronyms.pooled import Pooled
from dwsi_ppl.acronyms.records import open_file
from dwsi_ppl.acronyms.sources import read_any
from dwsi_ppl.acronyms.storage import read_model, write_model
from dwsi_ppl.acronyms.unlisted import clusters
from dwsi_ppl.corpus.gather import Inputs
from dwsi_ppl.corpus.options import FilePath
from dwsi_ppl.corpus.schema import FRAME
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.files import replacing

COLUMNS = ["id", "prediction", "probability", "acronym", "status"]
UNKNOWN, NONE = "unknown acronym", "none of these"


@dataclass(repr=False, eq=False)
class Model:
    """What `train` and `load` return."""

    method: str
    dictionary: Dictionary
    _counts: dict[str, list[int]]  # training examples per expansion
    _embedding: Embedding | None
    _scorer: Pooled | Hybrid | None  # None for `frequent`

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
        write_model(Path(path), self)


def load(
    path: FilePath, *, vectors: FilePath | None = None, encoder: FilePath | None = None
) -> Model:
    """Open a saved model. Give `vectors` or `encoder` if the one it was trained with has moved."""
    kinds = Model, Embedding, Pooled, Memory, Hybrid, Linear, Neighbours
    model: Model = read_model(open_file(path).path, kinds)
    for moved, is_file, name in (vectors, True, "vectors"), (encoder, False, "encoder"):
        if moved is not None:
            if model._embedding is None or model._embedding.is_file != is_file:
                raise InputError(f"{path}: it was trained with no {name}. Leave out --{name}")
            model._embedding.source = location(moved)
    return model


def predict_examples(
    model: Model, examples: Sequence[Example], defined: bool = False
) -> pd.DataFrame:
    """With `defined`, an example that has an expansion keeps it."""
    answers: list[tuple[str | None, float, str]] = [
        (e.expansion, 1.0, "defined") if defined and e.expansion else (None, np.nan, UNKNOWN)
        for e in examples
    ]
    open_rows = [
        row
        for row, e in enumerate(examples)
        if e.acronym in model.dictionary and not answers[row][0]
    ]
    asked = [replace(examples[row], expansion=None) for row in open_rows]
    places = list(range(len(asked)))
    scorer = model._scorer if isinstance(model._scorer, Pooled) and model._scorer.is_open else None
    if scorer:  # a document means one thing by an acronym
        asked, places = by_document(asked)
    chosen = _choices(model, asked)
    for row, place in zip(open_rows, places, strict=True):
        answers[row] = chosen[place]
    cells = [
        (e.id, best, probability, e.acronym, status)
        for e, (best, probability, status) in zip(examples, answers, strict=True)
    ]
    table = pd.DataFrame(cells, columns=COLUMNS)
    if scorer and model._embedding:
        unlisted = {place: asked[place] for place, own in chosen.items() if own[2] == NONE}
        vectors = model._embedding([example.text for example in unlisted.values()])
        names = dict(zip(unlisted, clusters([*unlisted.values()], vectors, scorer), strict=True))
        table["cluster"] = pd.Series(map(names.get, places), open_rows, object)
    return table


def _choices(model: Model, examples: list[Example]) -> dict[int, tuple[str | None, float, str]]:
    chosen = {}
    for rows, table in _probabilities(model, examples) if examples else ():
        acronym = examples[rows[0]].acronym
        listed, counts = [*model.dictionary[acronym], None], np.array(model._counts[acronym])
        merits = (
            table * model._scorer.favours(counts) if isinstance(model._scorer, Pooled) else table
        )
        for row, probabilities, best in zip(rows, table, merits.argmax(1), strict=True):
            status = "predicted" if listed[best] else NONE
            chosen[row] = listed[best], round(float(probabilities[best]), 6), status
    return chosen


def write_predictions(path: Path, table: pd.DataFrame) -> None:
    """The shared task's JSON list, with a record on each line."""
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    lines = ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    with replacing(path) as scratch:
        scratch.write_text(f"[\n{lines}\n]\n", encoding="utf-8")


def _probabilities(model: Model, examples: list[Example]) -> Iterator[tuple[list[int], np.ndarray]]:
    if model._scorer:
        embed: Any = model._embedding  # None only for a Hybrid
        yield from model._scorer.probabilities(examples, model.dictionary, embed)
    else:
        for acronym, rows in by_acronym(examples).items():
            smoothed = np.array(model._counts[acronym]) + 0.5
            yield rows, np.tile(smoothed / smoothed.sum(), (len(rows), 1))
