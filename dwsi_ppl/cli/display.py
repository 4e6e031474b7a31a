"""Tables for the terminal."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    import pandas as pd

_MOST_SENSES, _MOST_NAMES = 60, 20


def show(headers: Sequence[str], rows: Iterable[Sequence[Any]], title: str | None = None) -> None:
    """Users' text is shown as typed, never read as markup."""
    table = Table(
        box=box.SIMPLE_HEAD, title=title and Text(cell(title)), title_justify="left", pad_edge=False
    )
    for header in headers:
        table.add_column(Text(cell(header)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell(value)) for value in row))
    console = Console()
    if not console.is_terminal:
        console.width = 160
    console.print(table)


def cell(value: Any) -> str:
    if not isinstance(value, str) and (value is None or str(value) in ("nan", "<NA>", "NaT")):
        return ""
    if isinstance(value, date):
        return f"{value:%Y-%m-%d}"
    return (
        f"{value:.3f}" if isinstance(value, float) else "".join(filter(str.isprintable, str(value)))
    )


def show_senses(senses: "pd.DataFrame") -> None:
    suffixes = (
        ("_date", "_low_date", "_high_date")
        if "onset_date" in senses
        else ("_year", "_low", "_high")
    )

    def dated(sense: Any, event: str) -> str:
        time, low, high = (cell(getattr(sense, event + suffix, None)) for suffix in suffixes)
        kind = cell(getattr(sense, f"{event}_kind"))
        kind = "" if kind in ("new sense", "lost sense") or (event == "loss" and not time) else kind
        return f"{time and f'{time} ({low} to {high})'} {kind}".strip()

    def row(sense: Any) -> list[Any]:
        name = cell(sense.name)
        if cell(sense.name_probability):
            name += f" (p = {sense.name_probability:.2f})"
        words = " ".join((sense.substitutes or sense.top_words).split()[:7])
        return [
            sense.target,
            sense.sense,
            f"{sense.share:.0%}",
            *(dated(sense, event) for event in events),
            f"{name}: {words}" if name else words,
        ]

    shown = "substitutes" if senses["substitutes"].any() else "words"
    events = ["onset", "loss"] if senses["loss_year"].notna().any() else ["onset"]
    show(["target", "sense", "share", *events, shown], map(row, senses[:_MOST_SENSES].itertuples()))
    if len(senses) > _MOST_SENSES:
        print(f"{len(senses) - _MOST_SENSES:,} more senses are in senses.tsv.")


def show_subjects(targets: "pd.DataFrame") -> None:
    if names := [cell(name) for name in targets["target"][targets["told_by"].isin(["subject"])]]:
        more = " and more, in targets.tsv" * (len(names) > _MOST_NAMES)
        print(
            f"Told by subject, so a sense may be a topic: {', '.join(names[:_MOST_NAMES])}{more}."
        )


def show_added(senses: "pd.DataFrame") -> None:
    if added := [f"{cell(row.target)} {row.sense}" for row in senses[senses["added"]].itertuples()]:
        more = " and more, in senses.tsv" * (len(added) > _MOST_NAMES)
        print(f"New since the earlier fit: {', '.join(added[:_MOST_NAMES])}{more}.")


def show_entries(entries: "pd.DataFrame") -> None:
    columns = ["target", "sense", "status", "probability", "uses", "first_use"]
    rows = entries[columns][:_MOST_SENSES].to_numpy(object)
    show([name.replace("_", " ") for name in columns], rows, "Your entry, as in entries.tsv")
    if (entries["status"] == "unsure").any():
        print("Where it is unsure, give three examples of each sense. A gloss alone cannot tell.")


def show_groups(groups: "pd.DataFrame") -> None:
    """The rows that stand out."""
    from dwsi_ppl.report.groups import LIKELY, SURE

    odds = groups["higher_probability"]
    rows = groups[(odds >= SURE) | (1 - odds >= SURE) | (groups["first_probability"] >= LIKELY)]
    if rows.empty:
        print("No group clearly differs from the others of its time. groups.tsv has their shares.")
        return
    columns = [
        "target",
        "sense",
        "group",
        "share",
        "low",
        "high",
        "difference",
        "first_probability",
    ]
    headers = [name.replace("_", " ") for name in columns]
    show(
        headers,
        rows[columns][:_MOST_SENSES].to_numpy(object),
        "Groups that stand out, of groups.tsv",
    )


def show_verdicts(targets: "pd.DataFrame") -> None:
    doubtful = targets[targets["verdict"] != "healthy"].groupby("verdict")["target"]
    for verdict, names in doubtful:
        more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
        listed = ", ".join(map(cell, names[:_MOST_NAMES]))
        print(f"Verdict '{verdict}': {listed}{more}. `dwsi diagnose` says what to do.")
