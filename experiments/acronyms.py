"""The tables and figures of Jaber & Martínez (2021), and this package's additions, on SciAD.

    python experiments/acronyms.py FOLDER --out runs/acronyms

FOLDER holds diction.json, train.json (or train_part.json), dev.json and perhaps test.json.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
import polars as pl
from matplotlib.container import BarContainer
from matplotlib.figure import Figure

from dwsi_ppl.acronyms import error_table, score
from dwsi_ppl.acronyms.dictionary import Dictionary, read_dictionary
from dwsi_ppl.acronyms.examples import Example, read_examples, read_labelled, with_headwords
from dwsi_ppl.acronyms.model import predict_examples
from dwsi_ppl.acronyms.records import open_file, read_records, write_predictions
from dwsi_ppl.acronyms.training import CLASSIFIERS, THRESHOLD, Trainer, folds
from dwsi_ppl.errors import InputError
from dwsi_ppl.files import write_table

PAPER_THRESHOLD = 20
THRESHOLDS = (0, 1, 2, 3, 5, 10, 20)
Table = tuple[str, pd.DataFrame]


class Study(NamedTuple):
    """With a test file, `learned` is train plus dev. Without, dev stands in as the test."""

    dictionary: Dictionary
    splits: dict[str, list[Example]]
    learned: list[Example]
    tested: list[Example]
    vectors: Path | None
    files: dict[str, Path]

    def trainer(self, method: str, threshold: int | None = None) -> Trainer:
        return Trainer(
            method, threshold, None if method in ("encoder", "frequent") else self.vectors
        )


def read_study(folder: Path, vectors: Path | None) -> Study:
    dictionary = read_dictionary(folder / "diction.json")
    train = next(iter(sorted(folder.glob("train*.json"))), folder / "train.json")
    files = {"train": train, "dev": folder / "dev.json", "test": folder / "test.json"}
    splits = {name: read_labelled(files[name], dictionary) for name in ("train", "dev")}
    if not files["test"].exists():
        return Study(dictionary, splits, splits["train"], splits["dev"], vectors, files)
    splits["test"] = with_headwords(read_examples(files["test"]), dictionary)
    # The two files may number their examples alike.
    learned = [replace(e, id=f"{name} {e.id}") for name in ("train", "dev") for e in splits[name]]
    return Study(dictionary, splits, learned, splits["test"], vectors, files)


def as_uses(examples: list[Example]) -> pd.DataFrame:
    rows = [(e.id, e.acronym, e.expansion, e.left, e.word, e.right) for e in examples]
    return pd.DataFrame(rows, columns=["id", "target", "sense", "left", "word", "right"])


def percent(examples: list[Example], predictions: pd.DataFrame) -> dict[str, float]:
    return {name: 100 * value for name, value in score(as_uses(examples), predictions).items()}


def sizes(examples: list[Example]) -> dict[str, int]:
    return {
        "examples": len(examples),
        "acronyms": len({e.acronym for e in examples}),
        "expansions": len({e.expansion for e in examples if e.expansion}),
    }


def tokens(path: Path) -> int:
    return sum(len(record.fields.get("tokens", ())) for record in read_records(open_file(path)))


def data_tables(study: Study) -> Iterator[Table]:
    rows = [
        {"split": name, **sizes(part), "tokens": tokens(study.files[name])}
        for name, part in study.splits.items()
    ]
    yield "table1_data", pd.DataFrame(rows)
    counts = Counter(e.acronym for e in study.learned)
    for name, examples in ("table2_training", study.learned), ("table3_testing", study.tested):
        parts = {
            "classifier": [e for e in examples if counts[e.acronym] > PAPER_THRESHOLD],
            "cosine": [e for e in examples if counts[e.acronym] <= PAPER_THRESHOLD],
            "total": examples,
        }
        yield name, pd.DataFrame({"route": route, **sizes(part)} for route, part in parts.items())


def validation_tables(study: Study) -> Iterator[Table]:
    """Every threshold from two runs: it only routes a row to its classifier or to cosine."""
    examples, dictionary = study.learned, study.dictionary
    cosine = study.trainer("cosine").held_out(examples, dictionary)
    places = pd.DataFrame({"acronym": cosine.acronym, "fold": folds(examples)})
    in_all, in_fold = (places.groupby(k).transform("size") for k in ("acronym", list(places)))
    rows = [{"method": "cosine", "threshold": None, **percent(examples, cosine)}]
    for method in CLASSIFIERS:
        classified = study.trainer(method, 0).held_out(examples, dictionary)
        for threshold in THRESHOLDS:
            routed = classified.where(in_all - in_fold > threshold, cosine, axis=0)
            rows.append({"method": method, "threshold": threshold, **percent(examples, routed)})
            if (method, threshold) == ("nb", PAPER_THRESHOLD):
                yield "table6_errors", error_table(as_uses(examples), routed)
    for method in "frequent", "encoder":
        held_out = study.trainer(method).held_out(examples, dictionary)
        rows.append({"method": method, **percent(examples, held_out)})
    yield "table4_cross_validation", pd.DataFrame(rows).astype({"threshold": "Int64"})


def final_tables(study: Study, out: Path) -> Iterator[Table]:
    hybrids = [(method, n) for n in (PAPER_THRESHOLD, THRESHOLD) for method in CLASSIFIERS]
    systems = [("frequent", None), ("cosine", None), *hybrids, ("encoder", None)]
    rows = []
    for method, threshold in systems:
        model = study.trainer(method, threshold).fit(study.learned, study.dictionary)
        predictions = predict_examples(model, study.tested)
        write_predictions(out / f"predictions_{method}{threshold or ''}.json", predictions)
        if all(e.expansion for e in study.tested):
            scores = percent(study.tested, predictions)
            rows.append({"method": method, "threshold": threshold, **scores})
            if method == "encoder":
                yield "calibration", calibration(study.tested, predictions)
    if rows:
        untaught = predict_examples(
            study.trainer("encoder").fit([], study.dictionary), study.tested
        )
        rows.append({"method": "encoder, dictionary alone", **percent(study.tested, untaught)})
        yield "table5_test", pd.DataFrame(rows).astype({"threshold": "Int64"})


def calibration(examples: list[Example], predictions: pd.DataFrame) -> pd.DataFrame:
    table = predictions.assign(right=predictions.prediction == [e.expansion for e in examples])
    bins = pd.cut(table.probability, [0, 0.5, 0.7, 0.9, 0.99, 1]).astype(str).rename("bin")
    columns = {"rows": ("right", "size"), "claimed": ("probability", "mean")}
    return table.groupby(bins).agg(**columns, right=("right", "mean")).reset_index()


def draw_figures(study: Study, out: Path) -> None:
    edges, bands = [0, 5, 10, 20, 50, 100, 500, np.inf], "1-5 6-10 11-20 21-50 51-100 101-500 501+"
    examples = {
        name: pd.cut(as_uses(part).target.value_counts(), edges, labels=bands.split()).value_counts(
            sort=False
        )
        for name, part in study.splits.items()
    }
    senses = pd.Series(map(len, study.dictionary.values())).value_counts()
    senses = senses.reindex(range(senses.index.min(), senses.index.max() + 1), fill_value=0)
    for name, table, label in (
        ("figure1_examples", pd.DataFrame(examples), "Examples of the acronym"),
        ("figure2_expansions", senses.to_frame(), "Expansions in the dictionary"),
    ):
        figure = Figure(figsize=(8, 4), layout="constrained")
        axes = figure.subplots()
        table.plot.bar(ax=axes, rot=0, width=0.8, legend=table.shape[1] > 1)
        axes.set(xlabel=label, ylabel="Acronyms")
        for bars in axes.containers:
            axes.bar_label(cast(BarContainer, bars), fontsize=8)
        figure.savefig(out / f"{name}.png", dpi=150)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/acronyms"))
    parser.add_argument("--vectors", type=Path, help="word vectors, such as fastText's")
    options = parser.parse_args(arguments)
    study = read_study(options.folder, options.vectors)
    options.out.mkdir(parents=True, exist_ok=True)
    draw_figures(study, options.out)
    parts = data_tables(study), validation_tables(study), final_tables(study, options.out)
    for name, table in chain(*parts):
        write_table(options.out / f"{name}.tsv", [pl.from_pandas(table.round(3))])
        print(f"\n{name}\n{table.head(25).round(3).to_string(index=False)}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
