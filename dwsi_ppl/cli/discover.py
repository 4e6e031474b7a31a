"""`dwsi discover`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import dwsi_ppl
from dwsi_ppl.cli.display import show, show_senses, show_subjects
from dwsi_ppl.cli.fit import Group, Language, NoLm, Overwrite, Period, language_model
from dwsi_ppl.cli.reading import Inputs, reading_flags

_SHOWN = {"changed": 20, "new": 5, "vanished": 5, "genre": 5}


@reading_flags("targets", "mesh", "case_sensitive")
def discover(
    inputs: Inputs,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for words.tsv.")],
    reading: dict[str, Any],
    fit: Annotated[
        int, Option(metavar="N", help="Go on to fit the top N, and write the report.")
    ] = 0,
    lm: Annotated[
        str | None,
        Option(metavar="[NAME]", help="The fit's language model. It also ranks the best again."),
    ] = None,
    no_lm: NoLm = False,
    language: Language = None,
    period: Period = None,
    group: Group = None,
    seed: Annotated[int, Option(help="With the input, decides the result.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Rank all words of dated documents by how much their meaning changed."""
    table = dwsi_ppl.discover(
        inputs,
        out=out,
        fit=fit,
        lm=language_model(lm, no_lm),
        language=language,
        period=period,
        group=group,
        seed=seed,
        overwrite=overwrite,
        progress=True,
        **reading,
    )
    columns = ["rank", "word", "q_value", "date" if "date" in table else "year", "before", "after"]
    for kind, rows in table.groupby("kind", sort=False):
        top = rows[columns].head(_SHOWN[str(kind)])
        show([name.replace("_", "-") for name in columns], top.to_numpy(object), f"Words: {kind}")
    print(f"Wrote {out / 'words.tsv'}, with {len(table):,} words and phrases.")
    if not fit:
        print("To see their senses, add --fit 20.")
        return
    fitted = dwsi_ppl.load(out)
    show_senses(fitted.senses)
    show_subjects(fitted.targets)
    print(f"Wrote {out / 'report.html'}.")
    if (fitted.targets["status"] == "failed").any():
        raise typer.Exit(1)
