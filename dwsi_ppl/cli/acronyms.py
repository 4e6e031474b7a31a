"""`dwsi acronyms`: mine a dictionary, train a model, predict with it, and score predictions."""

import json
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from dwsi_ppl.cli import outputs
from dwsi_ppl.cli.display import show
from dwsi_ppl.cli.reading import Inputs, reading_flags
from dwsi_ppl.errors import InputError

if TYPE_CHECKING:
    from dwsi_ppl.acronyms.examples import Source

app = typer.Typer(
    help="Find the expansions of acronyms, and choose among them for each use.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

_LABELLED = "SciAD or SDU@AAAI-22 JSON, or a table of uses whose sense is the expansion."
_MOST_CLUSTERS = 20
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
@reading_flags("forms", "mesh", "case_sensitive", "stop_words", "tokenised")
def mine(
    inputs: Inputs,
    out: Annotated[Path, Option(metavar="DIR", help="For dictionary.json and uses.tsv.")],
    reading: dict[str, Any],
    overwrite: Annotated[bool, Option("--overwrite", help="Replace those files.")] = False,
) -> None:
    """Find the acronyms that documents define, and label their uses."""
    from dwsi_ppl.acronyms import mining
    from dwsi_ppl.corpus.options import ReadOptions

    mining.check_unused(out, overwrite)
    with tempfile.TemporaryDirectory(prefix="dwsi-") as scratch:
        miner = mining.Miner(inputs, ReadOptions(**reading), Path(scratch))
        print(*miner.account, sep="\n", file=sys.stderr)
        mining.write(out, miner.dictionary, miner.uses())
    acronyms, expansions = len(miner.dictionary), sum(map(len, miner.dictionary.values()))
    print(f"Wrote {out}. Acronyms: {acronyms:,}. Expansions: {expansions:,}.")


@app.command()
def train(
    dictionary: Annotated[
        Path, Option(metavar="FILE", help="JSON, from each acronym to a list of its expansions.")
    ],
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    examples: Annotated[Path | None, Argument(metavar="[TRAIN]", help=_LABELLED)] = None,
    method: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="encoder, nb, svm, knn, cosine or frequent. The default is encoder, or svm "
            "with --no-encoder, --vectors or --threshold.",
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
    no_encoder: Annotated[
        bool, Option("--no-encoder", help="Download no encoder, and compare words alone.")
    ] = False,
    none_of_these: Annotated[
        bool | None,
        Option("--none-of-these/--closed", help="Allow that answer.  [default: for mined uses]"),
    ] = None,
    cross_validate: Annotated[
        bool, Option("--cross-validate", help="Also print five-fold scores on TRAIN.")
    ] = False,
    errors: Errors = None,
) -> None:
    """Learn from labelled examples, or from the dictionary alone."""
    from dwsi_ppl.acronyms.dictionary import read_dictionary
    from dwsi_ppl.acronyms.examples import read_labelled
    from dwsi_ppl.acronyms.training import Trainer

    if errors and not cross_validate:
        raise InputError("--errors needs --cross-validate")
    if cross_validate and examples is None:
        raise InputError("--cross-validate needs labelled examples")
    if encoder and no_encoder:
        raise InputError("give --encoder or --no-encoder, not both")
    outputs.check([out, errors], [examples, dictionary, vectors])
    trainer = Trainer(method, threshold, vectors, False if no_encoder else encoder, none_of_these)
    entries = read_dictionary(dictionary)
    labelled = read_labelled(examples, entries) if examples else []
    trainer.fit(labelled, entries).save(out)
    print(f"Wrote {out}: method {trainer.method}, {len(labelled):,} examples", file=sys.stderr)
    if cross_validate and examples:
        _report(examples, trainer.held_out(labelled, entries), errors, as_json=False)


@app.command()
@reading_flags("targets", "forms", "mesh", "case_sensitive", "stop_words", "tokenised")
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that `train` wrote.")],
    examples: Annotated[
        list[Path], Argument(metavar="INPUT", help="Examples as for `train`, or any documents.")
    ],
    out: Annotated[Path, Option(metavar="PREDICTIONS.json", help="The file to write.")],
    reading: dict[str, Any],
    vectors: Annotated[
        Path | None, Option(metavar="FILE", help="The model's word vectors, if they have moved.")
    ] = None,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="The model's encoder, if it has moved.")
    ] = None,
) -> None:
    """Expand the acronyms of examples or of documents."""
    from dwsi_ppl.acronyms.model import load
    from dwsi_ppl.acronyms.records import write_predictions

    outputs.check([out], [model, *examples, vectors])
    table = load(model, vectors=vectors, encoder=encoder).predict(examples, **reading)
    write_predictions(out, table)
    print(f"Wrote {out}: {len(table):,} predictions", file=sys.stderr)
    if "cluster" in table and len(sizes := table.value_counts(["acronym", "cluster"])):
        rows = sizes.reset_index().head(_MOST_CLUSTERS).to_numpy(object)
        show(["acronym", "telling words", "uses"], rows, "Expansions that the dictionary may lack")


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
    outputs.check([errors], [gold, predictions])
    _report(gold, predictions, errors, as_json)


def _report(gold: Path, predictions: "Source", errors: Path | None, as_json: bool) -> None:
    import polars as pl

    from dwsi_ppl import acronyms

    scores = acronyms.score(gold, predictions)
    lines = [f"{label:<20}{100 * scores[name]:6.2f}" for name, label in _SCORES.items()]
    print(json.dumps(scores) if as_json else "\n".join(lines))
    if errors:
        outputs.write_table(
            errors, [pl.from_pandas(acronyms.error_table(gold, predictions).round(4))]
        )
