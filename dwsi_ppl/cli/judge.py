"""The commands with which a user corrects a run's senses. The original fit is kept."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import dwsi_ppl
from dwsi_ppl.cli.display import show_entries, show_senses
from dwsi_ppl.cli.runs import OwnModel, Run, Targets

if TYPE_CHECKING:
    from dwsi_ppl import Fit

Sense = Annotated[str, Argument(help="Its id or name.")]


def rename(run: Run, target: str, sense: Sense, name: str) -> None:
    """Give a sense a name."""
    _apply(run, target, lambda fit: fit.rename(target, sense, name))


def define(run: Run, target: str, sense: Sense, definition: str) -> None:
    """Give a sense your own definition, in place of any draft."""
    _apply(run, target, lambda fit: fit.define(target, sense, definition))


def describe(
    run: Run,
    server: Annotated[str, Option(metavar="URL", help="Such as http://localhost:11434/v1.")],
    chat_model: Annotated[str, Option(metavar="NAME", help="The model's name on that server.")],
    targets: Targets = None,
    again: Annotated[bool, Option("--again", help="Also replace earlier drafts.")] = False,
) -> None:
    """Draft definitions with a chat model. This sends some uses of each sense to the server."""
    fit = _saved(
        run, lambda fit: fit.describe(server, chat_model, targets=targets or (), again=again)
    )
    senses = fit.senses.query("uses > 0")
    defined = senses[senses["target"].isin(targets or senses["target"])]["definition"].notna()
    print(f"Senses with a definition: {defined.sum():,} of {len(defined):,}.")
    if not defined.all():
        raise Exit(1)


def merge(
    run: Run, target: str, senses: Annotated[list[str], Argument(metavar="SENSE...")]
) -> None:
    """Make several senses one, under the lowest of their ids."""
    _apply(run, target, lambda fit: fit.merge(target, senses))


def move(
    run: Run,
    target: str,
    ids: Annotated[list[str], Argument(metavar="ID...", help="The ids of uses.")],
    to: Annotated[str, Option(metavar="SENSE", help="An id or name. A new name makes a sense.")],
    model: OwnModel = None,
) -> None:
    """Give some uses another sense, and fit their target again."""
    _apply(run, target, lambda fit: fit.move(target, ids, to, model=model))


def split(run: Run, target: str, sense: Sense, model: OwnModel = None) -> None:
    """Part a sense in two, and fit its target again."""
    _apply(run, target, lambda fit: fit.split(target, sense, model=model))


def drop(run: Run, target: str, sense: Sense) -> None:
    """Leave a sense and its uses out of the shares, curves and onsets."""
    _apply(run, target, lambda fit: fit.drop(target, sense))


def seed(
    run: Run,
    seeds: Annotated[Path, Argument(metavar="FILE", help="Seeds, a concordance or a backup.")],
    model: OwnModel = None,
) -> None:
    """Fit targets again under the uses that you have labelled, or check an entry's examples."""
    fit = _saved(run, lambda fit: fit.seed(seeds, model=model))
    show_senses(fit.senses)
    if "entries" in fit._run.tables:
        show_entries(fit.entries)


def undo(run: Run, target: Annotated[str | None, Argument()] = None) -> None:
    """Return to the model's own senses: for one target, or for all."""
    _apply(run, target, lambda fit: fit.original(target))


def _apply(run: Path, target: str | None, judge: Callable[["Fit"], "Fit"]) -> None:
    senses = _saved(run, judge).senses
    show_senses(senses if target is None else senses[senses["target"] == target])


def _saved(run: Path, judge: Callable[["Fit"], "Fit"]) -> "Fit":
    from dwsi_ppl.store import folder, saving

    folder.check_is_run(run)  # so that a mistyped path makes no folder
    with saving.writing(run):  # from reading to writing, or another's judgement could be lost
        judged = judge(dwsi_ppl.load(run))
        judged.save(run)
    return judged
