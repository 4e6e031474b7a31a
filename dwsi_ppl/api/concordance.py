"""Every use, with its text, its source and its sense."""

from collections.abc import Iterator

import polars as pl

from dwsi_ppl.corpus import carried
from dwsi_ppl.corrections.no_refit import find_sense, sense_id
from dwsi_ppl.errors import InputError
from dwsi_ppl.findings import tables
from dwsi_ppl.findings.change import Span, ends
from dwsi_ppl.findings.target import Target
from dwsi_ppl.store import history
from dwsi_ppl.store.run import Run

_TEXT = ("left", "word", "right", "document", "source")


def rows(
    run: Run, target: str | None, sense: int | str | None, span: Span
) -> Iterator[pl.DataFrame]:
    """A table for each target. Gold labels are left out, so that an edited one seeds none."""
    names = list(run.stems) if target is None else [target]
    if sense is None:
        return (_of_target(run.target(name).whole, None, span) for name in names)
    if target is not None:
        sense_id(run, target, sense)
    fitted = run.tables["targets"].filter(status="ok")["target"]
    ids = {name: find_sense(run, name, sense) for name in names if name in fitted}
    if not any(ids.values()):
        raise InputError(f"no target has a sense {sense!r}")
    return (_of_target(run.target(name).whole, found, span) for name, found in ids.items() if found)


def _of_target(target: Target, sense: int | None, span: Span) -> pl.DataFrame:
    uses, unit = target.all_uses, target.periods.unit
    found = tables.target_assignments(target).hstack(uses.select(_TEXT)).with_row_index("row")
    if span is not None:
        found = found.filter(unit.of(uses).is_between(*ends(span, unit)))
    if sense is not None:
        found = found.filter(sense=sense)
    chosen, blank = found["row"].to_numpy(), pl.lit(None, pl.String)
    stamps = history.stamps(target, chosen) if target.fitted else blank.alias(history.STAMP)
    found = found.drop("row").with_columns(blank.alias("confirmed"), stamps)
    return carried.as_named(
        found.with_columns(uses[name].gather(chosen) for name in carried.names(uses))
    )
