"""`dwsi acronyms`: train a model, predict with it, and score predictions."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from dwsi_ppl.errors import InputError

if TYPE_CHECKING:
    from dwsi_ppl.acronyms.examples import Source

app = typer.Typer(
    help="Choose among a dictionary's expansions for each use of an acronym.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

_LABELLED = "SciAD or SDU@AAAI-22 JSON, or a table of uses whose sense is the expansion."
_SCORES = {
    "precision": "Official precision",
    "recall": "Official recall",
    "f1": "Official F1",
    "accuracy": "Accuracy",
    "macro_f1": "Ordinary macro F1",
}
Errors = Annotated[
    Path | None, Option(metavar="FILE", help="Write a table of errors by acronym and expansion.")
]


@app.command()
def train(
    examples: Annotated[Path, Argument(metavar="TRAIN", help=_LABELLED)],
    dictionary: Annotated[
        Path, Option(metavar="FILE", help="JSON, from each acronym to a list of its expansions.")
    ],
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    method: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="encoder, nb, svm, knn, cosine or frequent. The default is encoder, or svm "
            "without that extra or with --vectors or --threshold.",
        ),
    ] = None,
    threshold: Annotated[
        int | None,
        Option(
            metavar="N",
            help="For nb, svm and knn: an acronym with N examples or fewer goes to cosine. "
            "The default is 5, and the paper's is 20.",
        ),
    ] = None,
    vectors: Annotated[
        Path | None,
        Option(metavar="FILE", help="Word vectors for nb, svm, knn and cosine, as from fastText."),
    ] = None,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="Another encoder: a hub name or a folder.")
    ] = None,
    cross_validate: Annotated[
        bool, Option("--cross-validate", help="Also print five-fold scores on TRAIN.")
    ] = False,
    errors: Errors = None,
) -> None:
    """Learn from labelled examples."""
    from dwsi_ppl.acronyms.dictionary import read_dictionary
    from dwsi_ppl.acronyms.examples import read_labelled
    from dwsi_ppl.acronyms.training import Recipe

    if errors and not cross_validate:
        raise InputError("--errors needs --cross-validate")
    _check_outputs([out, errors], [examples, dictionary, vectors])
    recipe, entries = Recipe.of(method, threshold, vectors, encoder), read_dictionary(dictionary)
    labelled = read_labelled(examples, entries)
    recipe.fit(labelled, entries).save(out)
    print(f"Wrote {out}: method {recipe.method}, {len(labelled):,} examples", file=sys.stderr)
    if cross_validate:
        _report(examples, recipe.held_out(labelled, entries), errors, as_json=False)


@app.command()
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that `train` wrote.")],
    examples: Annotated[
        Path, Argument(metavar="INPUT", help="Examples as for `train`, or a plain .txt file.")
    ],
    out: Annotated[Path, Option(metavar="PREDICTIONS.json", help="The file to write.")],
    vectors: Annotated[
        Path | None, Option(metavar="FILE", help="The model's word vectors, if they have moved.")
    ] = None,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="The model's encoder, if it has moved.")
    ] = None,
) -> None:
    """Expand the acronyms of examples or of plain text."""
    from dwsi_ppl.acronyms.model import load, write_predictions

    _check_outputs([out], [model, examples, vectors])
    table = load(model, vectors=vectors, encoder=encoder).predict(examples)
    write_predictions(out, table)
    print(f"Wrote {out}: {len(table):,} predictions", file=sys.stderr)


@app.command()
def score(
    gold: Annotated[Path, Argument(metavar="GOLD", help=_LABELLED)],
    predictions: Annotated[
        Path, Argument(metavar="PREDICTIONS.json", help="A list of `id` and `prediction`.")
    ],
    errors: Errors = None,
    as_json: Annotated[bool, Option("--json", help="Print one object, from 0 to 1.")] = False,
) -> None:
    """Print the shared task's score, with accuracy and an ordinary macro F1."""
    _check_outputs([errors], [gold, predictions])
    _report(gold, predictions, errors, as_json)


def _report(gold: Path, predictions: "Source", errors: Path | None, as_json: bool) -> None:
    import polars as pl

    from dwsi_ppl import acronyms
    from dwsi_ppl.files import write_table

    scores = acronyms.score(gold, predictions)
    lines = [f"{label:<20}{100 * scores[name]:6.2f}" for name, label in _SCORES.items()]
    print(json.dumps(scores) if as_json else "\n".join(lines))
    if errors:
        write_table(errors, [pl.from_pandas(acronyms.error_table(gold, predictions).round(4))])


def _check_outputs(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Refuse before the work what would fail after it, or would destroy an input."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"{path}: this command already uses that file. Write to another")
        if path.is_dir():
            raise InputError(f"{path}: a folder, where a file is to be written")
        taken.add(path.resolve())
        path.parent.mkdir(parents=True, exist_ok=True)
