"""The score of the SDU@AAAI-21 shared task, ordinary ones beside it, and a table of errors."""

import warnings

import pandas as pd

from dwsi_ppl.acronyms.dictionary import tidy
from dwsi_ppl.acronyms.examples import Source, is_json, label_of, read_examples
from dwsi_ppl.acronyms.records import open_file, read_records
from dwsi_ppl.errors import DwsiWarning, InputError


def score(gold: Source, predictions: Source) -> dict[str, float]:
    """The official `precision`, `recall` and `f1`, then `accuracy` and `macro_f1`, from 0 to 1.

    The classes are the gold expansions. The official precision of one that is never predicted is
    1, and the official F1 is of the two means. `macro_f1` is the mean of each class's F1.
    """
    table = _paired(gold, predictions)
    classes = table.groupby("expansion").correct
    right, uses = classes.sum(), classes.size()
    predicted = table.prediction.value_counts().reindex(uses.index, fill_value=0)
    precision, recall = float((right / predicted).fillna(1).mean()), float((right / uses).mean())
    return {
        "precision": precision,
        "recall": recall,
        "f1": 2 * precision * recall / (precision + recall or 1),
        "accuracy": float(table.correct.mean()),
        "macro_f1": float((2 * right / (predicted + uses)).mean()),
    }


def error_table(gold: Source, predictions: Source) -> pd.DataFrame:
    """A row per acronym and gold expansion, the acronyms with most errors first."""
    table = _paired(gold, predictions).assign(acronym=[e.acronym for e in read_examples(gold)])
    keys = ["acronym", "expansion"]
    acronyms = table.groupby("acronym").agg(
        examples=("correct", "size"), expansions=("expansion", "nunique"), right=("correct", "sum")
    )
    acronyms["errors"] = acronyms.examples - acronyms.right
    acronyms["accuracy"] = acronyms.pop("right") / acronyms.examples
    rows = table.groupby(keys).correct.agg(expansion_examples="size", expansion_accuracy="mean")
    mistakes = table[~table.correct].groupby([*keys, "prediction"]).size()
    usual = mistakes.sort_values(ascending=False, kind="stable").reset_index().drop_duplicates(keys)
    rows["mistaken_for"] = usual.set_index(keys).prediction
    joined = acronyms.reset_index().merge(rows.reset_index(), on="acronym")
    order = ["errors", "acronym", "expansion_examples"]
    return joined.sort_values(order, ascending=[False, True, False], ignore_index=True)


def _paired(gold: Source, predictions: Source) -> pd.DataFrame:
    """Columns `expansion prediction correct`, in the gold's order."""
    answers, rows = _read_predictions(predictions), []
    name = "the predictions" if isinstance(predictions, pd.DataFrame) else predictions
    for key, expansion, place in _read_gold(gold):
        if expansion is None:
            raise InputError(f"{place}: no gold expansion")
        if key not in answers:
            raise InputError(f"{name}: no prediction for {place}")
        expansion, answer = tidy(expansion), answers.pop(key)
        answer = answer and tidy(answer)
        rows.append((expansion, answer, expansion == answer))
    if answers:
        message = f"{name}: {len(answers):,} ids are not in the gold, such as {next(iter(answers))}"
        warnings.warn(message, DwsiWarning, stacklevel=3)
    return pd.DataFrame(rows, columns=["expansion", "prediction", "correct"])


def _read_gold(gold: Source) -> list[tuple[str, str | None, str]]:
    if isinstance(gold, pd.DataFrame) or not is_json(gold):
        return [(str(e.id), e.expansion, e.place) for e in read_examples(gold)]
    return [(str(r.id), label_of(r), r.place) for r in read_records(open_file(gold))]


def _read_predictions(source: Source) -> dict[str, str | None]:
    if isinstance(source, pd.DataFrame):
        if not {"id", "prediction"} <= set(source.columns):
            raise InputError("the predictions need the columns 'id' and 'prediction'")
        ids = source.id.astype(str)
        if len(twice := ids[ids.duplicated()]):
            raise InputError(f"the predictions: duplicate id {twice.iloc[0]}")
        pairs = zip(ids, source.prediction, strict=True)
        return {key: answer if isinstance(answer, str) else None for key, answer in pairs}
    records = read_records(open_file(source))
    for record in records:
        if not isinstance(record.fields.get("prediction", ...), str | None):
            raise InputError(f"{record.place}: it needs a 'prediction' that is text or null")
    return {str(record.id): record.fields["prediction"] for record in records}
