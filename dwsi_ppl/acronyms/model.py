"""A trained model of any method: predicting with it, saving it and loading it."""

import json
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dwsi_ppl.acronyms.classifiers import Linear, Neighbours
from dwsi_ppl.acronyms.dictionary import Dictionary
from dwsi_ppl.acronyms.embedding import Embedding, location
from dwsi_ppl.acronyms.examples import (
    Example,
    Source,
    by_acronym,
    is_json,
    read_examples,
    with_headwords,
)
from dwsi_ppl.acronyms.hybrid import Hybrid
from dwsi_ppl.acronyms.plain_text import find_acronyms
from dwsi_ppl.acronyms.pooled import Memory, Pooled
from dwsi_ppl.acronyms.records import open_file
from dwsi_ppl.acronyms.storage import read_model, write_model
from dwsi_ppl.corpus.options import FilePath
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.files import replacing

COLUMNS = ["id", "prediction", "probability", "acronym", "status"]
_TEXT_SUFFIXES = ("", ".txt", ".text", ".md", ".rst", ".tex")
# `encoder` divides by (count + 1) to this power before it chooses, so that a near tie goes to the
# rarer expansion. In cross-validation that raised macro F1 at no cost in accuracy.
_FAVOUR_RARE = 0.3


@dataclass(repr=False, eq=False)
class Model:
    """What `train` and `load` return."""

    method: str
    dictionary: Dictionary
    _counts: dict[str, list[int]]  # training examples per expansion
    _embedding: Embedding | None
    _scorer: Pooled | Hybrid | None  # None for `frequent`

    def predict(self, examples: Source) -> pd.DataFrame:
        """A row per example, or per acronym found in a text file.

        Columns `id prediction probability acronym status`. The status is `predicted`, `defined`
        (by the text itself) or `unknown acronym`, which leaves the prediction empty.
        """
        if isinstance(examples, pd.DataFrame) or not _is_text(examples):
            table = predict_examples(self, with_headwords(read_examples(examples), self.dictionary))
        else:
            found = find_acronyms("".join(open_file(examples).texts()), self.dictionary)
            table = predict_examples(self, found, defined=True)
        if table.empty:
            message = f"{examples}: none of the dictionary's acronyms is in this text"
            warnings.warn(message, DwsiWarning, stacklevel=2)
        elif len(unknown := table.acronym[table.prediction.isna()]):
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
    answers: dict[object, tuple[str, float, str]] = {
        e.id: (e.expansion, 1.0, "defined") for e in examples if defined and e.expansion
    }
    asked = [e for e in examples if e.acronym in model.dictionary and e.id not in answers]
    for rows, table in _probabilities(model, asked) if asked else ():
        acronym = asked[rows[0]].acronym
        counts = np.array(model._counts[acronym])
        merits = table / (counts + 1) ** _FAVOUR_RARE if model.method == "encoder" else table
        for row, probabilities, best in zip(rows, table, merits.argmax(1), strict=True):
            probability = round(float(probabilities[best]), 6)
            answers[asked[row].id] = model.dictionary[acronym][best], probability, "predicted"
    chosen = ((e, *answers.get(e.id, (None, np.nan, "unknown acronym"))) for e in examples)
    cells = [
        (e.id, best, probability, e.acronym, status) for e, best, probability, status in chosen
    ]
    return pd.DataFrame(cells, columns=COLUMNS)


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


def _is_text(path: FilePath) -> bool:
    file = open_file(path)
    if file.suffix not in _TEXT_SUFFIXES or is_json(path):
        return False
    header = set(file.head().partition("\n")[0].lower().split("\t"))  # a spreadsheet's .txt
    return not ("target" in header and header & {"text", "left"})
