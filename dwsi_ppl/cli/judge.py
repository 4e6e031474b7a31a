"""The commands with which a user corrects a run's senses. The original fit is kept."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

import dwsi_ppl
from dwsi_ppl.cli.display import show_senses
from dwsi_ppl.cli.runs import Run

if TYPE_CHECKING:
    from dwsi_ppl import Fit


def rename(run: Run, target: str, sense: int, name: str) -> None:
    """Give a sense a name."""
    _apply(run, target, lambda fit: fit.rename(target, sense, name))


def merge(
    run: Run, target: str, senses: Annotated[list[int], Argument(metavar="SENSE...")]
) -> None:
    """Make several senses one, under the lowest of their ids."""
    _apply(run, target, lambda fit: fit.merge(target, senses))


def undo(run: Run, target: Annotated[str | None, Argument()] = None) -> None:
    """Drop your merges and names: for one target, or for all."""
    _apply(run, target, lambda fit: fit.original(target))


def _apply(run: Path, target: str | None, judge: Callable[["Fit"], "Fit"]) -> None:
    from dwsi_ppl.store import folder

    folder.manifest(run)  # so that a mistyped path makes no folder
    with folder.writing(run):  # from reading to writing, or another's judgement could be lost
        had_report = (run / "report.html").exists()
        judged = judge(dwsi_ppl.load(run))
        judged.save(run)
        if had_report:
            judged.report(run / "report.html")
    senses = judged.senses
    show_senses(senses if target is None else senses[senses["target"] == target])
