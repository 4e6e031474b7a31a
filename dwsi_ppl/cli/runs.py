"""The commands that read a finished run."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import dwsi_ppl
from dwsi_ppl.cli import outputs
from dwsi_ppl.cli.display import cell, show
from dwsi_ppl.cli.reading import Inputs, reading_flags
from dwsi_ppl.errors import InputError

Run = Annotated[Path, Argument(metavar="RUN", help="A folder that `dwsi fit` wrote.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
OwnModel = Annotated[Path | None, Option(metavar="FILE", help="Your own model, if it was fitted.")]
Targets = Annotated[list[str] | None, Argument(metavar="[TARGET...]", help="[default: all]")]
_TIME = r"-?\d{1,6}(?:-\d\d){0,2}"


def report(
    run: Run,
    title: Annotated[
        str | None, Option(help="The run keeps it.  [default: names the input]")
    ] = None,
) -> None:
    """Write RUN/report.html: one page that works offline."""
    from dwsi_ppl.api.result import write_report
    from dwsi_ppl.store import folder, saving

    folder.check_is_run(run)
    with saving.writing(run):
        opened = folder.open_run(run).with_title(title)
        if title is not None:
            saving.commit(run, opened, write_report)
        write_report(opened, run / folder.REPORT)
    print(f"Wrote {run / folder.REPORT}.")


def uses(
    run: Run,
    out: Annotated[Path, Option(metavar="FILE", help="A .tsv, .xlsx or .parquet file.")],
    target: Annotated[str | None, Option(metavar="WORD", help="Only this target's.")] = None,
    sense: Annotated[str | None, Option(metavar="ID|NAME", help="Only this sense's.")] = None,
    years: Annotated[str | None, Option(metavar="TIME[:TIME]", help="Such as 1900:1949.")] = None,
    earliest: Annotated[
        bool, Option("--earliest", help="Only the candidates for each sense's first use.")
    ] = False,
) -> None:
    """Write a concordance: every use with its text, source, sense and probability."""
    from dwsi_ppl.api import concordance
    from dwsi_ppl.store import folder

    outputs.check([out], [], (*outputs.TABLE, ".xlsx"))
    rows = concordance.rows(folder.open_run(run), target, sense, _span(years), earliest)
    outputs.write_table(out, rows, run)
    print(f"Wrote {out}.")
    if earliest:
        print("Where 'candidate_for' is right, put an x under 'confirmed'. Then run `dwsi seed`.")


def audit(
    run: Run,
    out: Annotated[Path, Option(metavar="FILE", help="A .tsv, .xlsx or .parquet file.")],
    targets: Targets = None,
    uses: Annotated[int, Option(min=1, metavar="N", help="The size of the sample.")] = 100,
    seed: Annotated[int, Option(min=0, help="Another gives another sample.")] = 0,
) -> None:
    """Write a blind sample of uses to label, by which `dwsi evaluate` measures the fit."""
    from dwsi_ppl.api.audit import sample
    from dwsi_ppl.store import folder

    outputs.check([out], [], (*outputs.TABLE, ".xlsx"))
    outputs.write_table(out, [sample(folder.open_run(run), targets or (), uses, seed)], run)
    print(f"Wrote {out}. Name each use's sense in your own words, and the same sense alike.")
    print(f"Then run `dwsi evaluate {run} --gold {out}`.")


def entry(
    run: Run,
    out: Annotated[Path, Option(metavar="FILE", help=".md, .docx, .tex, or .xml for TEI Lex-0.")],
    targets: Targets = None,
) -> None:
    """Draft dictionary entries: senses, dates, phrases and quotations."""
    outputs.check([out], [])
    dwsi_ppl.load(run).entry(out, targets or ())
    print(f"Wrote {out}.")


@reading_flags("stop_words", "tokenised")
def predict(
    run: Run,
    inputs: Inputs,
    out: Annotated[Path, Option(metavar="FILE", help="A .tsv or .parquet file.")],
    reading: dict[str, Any],
    model: OwnModel = None,
    vectors: Annotated[
        Path | None, Option(metavar="FILE", help="The word vectors, if they moved.")
    ] = None,
) -> None:
    """Give new uses the senses of a run."""
    import polars as pl

    outputs.check([out], inputs, outputs.TABLE)
    table = dwsi_ppl.load(run).predict(inputs, model=model, vectors=vectors, **reading)
    outputs.write_table(out, [pl.from_pandas(table)], run)
    counts = (f"{count:,} {status}" for status, count in table["status"].value_counts().items())
    print(f"Wrote {out}. Uses: {', '.join(counts)}.")
    outputs.write_bad_rows(out, pl.DataFrame(table.attrs.get("bad_rows")))


def diagnose(run: Run, json: Json = False) -> None:
    """Say for each target whether its fit can be trusted."""
    table = dwsi_ppl.load(run).diagnose()
    if json:
        print(table.to_json(orient="records", indent=1))
        return
    columns = ["target", "verdict", "converged", "steps", "agreement", "held_out_gain"]
    columns += ["r_hat", "ess", "k_hat", "check_ratio", "check_p"]
    show(
        [name.replace("_", " ") for name in columns],
        table.reindex(columns=columns).to_numpy(object),
    )
    for row in table[table["verdict"] != "healthy"].itertuples():
        print(f"{cell(row.target)}: {row.advice}")
    noted = table.reindex(columns=["target", "note"]).dropna().astype(str)
    notes = noted.assign(note=noted["note"].str.split("\n")).explode("note")
    for note, names in notes[notes["note"] != ""].groupby("note", sort=False)["target"]:
        print(f"{', '.join(map(cell, names))}: {note}")


def changes(
    run: Run,
    before: Annotated[
        str | None, Option(metavar="TIME[:TIME]", help="[default: the first quarter]")
    ] = None,
    after: Annotated[
        str | None, Option(metavar="TIME[:TIME]", help="[default: the last quarter]")
    ] = None,
) -> None:
    """Rank targets by how much their senses changed between two times, beyond drift."""
    table = dwsi_ppl.load(run).changes(_span(before), _span(after))
    show(list(table.columns), table.to_numpy(object))


def _span(text: str | None) -> tuple[str, str] | None:
    if text is None:
        return None
    if not (ends := re.fullmatch(rf"({_TIME})(?::({_TIME}))?", text)):
        raise InputError(
            f"a time is a year or a range such as 1900:1949 or 2020-01:2020-06, not '{text}'"
        )
    return ends[1], ends[2] or ends[1]


def export(
    run: Run,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    to: Annotated[Literal["wug", "semeval"], Option(help="The layout.")] = "wug",
) -> None:
    """Write a run's senses as word usage graph folders, or for SemEval-2027 Task 3."""
    fit = dwsi_ppl.load(run)
    (fit.export_wug if to == "wug" else fit.export_semeval)(out)
    print(f"Wrote {out}.")
