"""`dwsi fit`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from dwsi_ppl.cli.display import (
    show_added,
    show_entries,
    show_groups,
    show_senses,
    show_subjects,
    show_verdicts,
)
from dwsi_ppl.cli.reading import Inputs, reading_flags
from dwsi_ppl.errors import InputError

_DEFAULT = "default"
Period = Annotated[
    str | None,
    Option(metavar="YEARS|quarter|month|week", help="A period's length.  [default: to suit]"),
]
Group = Annotated[
    str | None, Option(metavar="COLUMN", help="Compare the senses' shares between its values.")
]
NoLm = Annotated[
    bool, Option("--no-lm", help="Use no pretrained model: offline and quick, but less accurate.")
]
Language = Annotated[
    str | None, Option(metavar="CODE", help="The text's, such as en or de.  [default: detected]")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a run of other settings or input.")]


def with_default_names(arguments: list[str]) -> list[str]:
    """Let `--encoder` and `--lm` stand without a name, which Typer has no way to declare."""
    following = [*arguments[1:], "-"]
    return [
        f"{argument}={_DEFAULT}"
        if argument in ("--encoder", "--lm")
        and arguments[0] in ("fit", "discover")
        and after.startswith("-")
        else argument
        for argument, after in zip(arguments, following, strict=False)
    ]


def named(model: str | None) -> str | bool | None:
    return model == _DEFAULT or model


def language_model(lm: str | None, no_lm: bool) -> str | bool | None:
    if lm and no_lm:
        raise InputError("give --lm or --no-lm, and not both")
    return False if no_lm else named(lm)


@reading_flags()
def fit(
    inputs: Inputs,
    out: Annotated[Path, Option(metavar="RUN", help="The run folder to write or resume.")],
    reading: dict[str, Any],
    model: Annotated[
        str, Option(metavar="NAME", help="onset, hdp, neo, scan, detm, detm-paper, or a .py file.")
    ] = "onset",
    senses: Annotated[
        str, Option(metavar="auto|gold|N", help="How many senses each target has.")
    ] = "auto",
    window: Annotated[
        int | None, Option(help="Context words a side.  [default: 15 for onset, else 5]")
    ] = None,
    period: Period = None,
    group: Group = None,
    seed: Annotated[int, Option(help="With the input and settings, decides the result.")] = 0,
    granularity: Annotated[
        float, Option(help="For onset: above 1 for finer senses, below 1 for coarser.")
    ] = 1.0,
    keep_reprints: Annotated[
        bool, Option("--keep-reprints", help="Count every copy of a repeated text.")
    ] = False,
    lm: Annotated[
        str | None,
        Option(metavar="[NAME]", help="A language model.  [default: for onset, by the language]"),
    ] = None,
    no_lm: NoLm = False,
    language: Language = None,
    encode: Annotated[
        str, Option(metavar="N|all", help="How many uses of each target a model reads.")
    ] = "4096",
    encoder: Annotated[
        str | None,
        Option(metavar="[NAME]", help="For onset: a text encoder, by hub name or folder."),
    ] = None,
    vectors: Annotated[Path | None, Option(metavar="FILE", help="For detm: word vectors.")] = None,
    dictionary: Annotated[
        Path | None, Option(metavar="FILE", help="Name senses by an acronym's expansions.")
    ] = None,
    seeds: Annotated[
        Path | None, Option(metavar="FILE", help="Uses that you labelled: target, id and sense.")
    ] = None,
    inference: Annotated[
        str, Option(metavar="auto|collapsed|gibbs|gradient|nuts", help="How the words are fitted.")
    ] = "auto",
    restarts: Annotated[int, Option(help="Independent searches. The best fixes the senses.")] = 4,
    draws: Annotated[int, Option(help="Posterior draws that are kept of each chain.")] = 100,
    max_senses: Annotated[int, Option(help="Where the number of senses is truncated.")] = 16,
    max_steps: Annotated[int, Option(help="Stop after this many minibatches.")] = 5000,
    workers: Annotated[
        int | None, Option(help="Processes to fit in.  [default: one, on all cores]")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Fit on a dask.distributed cluster.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Induce the senses of targets, and their shares over time."""
    from dwsi_ppl.api import fitting

    result = fitting.fit(
        inputs,
        out=out,
        model=model,
        senses=senses,
        window=window,
        period=period,
        group=group,
        seed=seed,
        granularity=granularity,
        keep_reprints=keep_reprints,
        encoder=named(encoder),
        lm=language_model(lm, no_lm),
        language=language,
        encode=encode,
        vectors=vectors,
        dictionary=dictionary,
        seeds=seeds,
        inference=inference,
        restarts=restarts,
        draws=draws,
        max_senses=max_senses,
        max_steps=max_steps,
        workers=workers,
        scheduler=scheduler,
        overwrite=overwrite,
        progress=True,
        **reading,
    )
    show_senses(result.senses)
    show_subjects(result.targets)
    show_added(result.senses)
    if "entries" in result._run.tables:
        show_entries(result.entries)
    if group:
        show_groups(result.groups)
    show_verdicts(result.targets)
    statuses = result.targets["status"].value_counts()
    print(
        f"Wrote {out}. Targets: {', '.join(f'{n:,} {status}' for status, n in statuses.items())}."
    )
    if "failed" in statuses:
        raise typer.Exit(1)
