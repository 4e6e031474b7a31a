"""Every use, with its text, its source and its sense."""

from collections.abc import Iterator

import polars as pl

from dwsi_ppl.corpus import carried
from dwsi_ppl.corrections.no_refit import find_sense, sense_id
from dwsi_ppl.errors import InputError
from dwsi_ppl.findings import antedating, tables
from dwsi_ppl.findings.change import Span, ends
from dwsi_ppl.findings.target import Target
from dwsi_ppl.store import history
from dwsi_ppl.store.run import Run

_TEXT = ("left", "word", "right", "document", "source")
_CANDIDATES = 20  # for each sense


def rows(
    run: Run, target: str | None, sense: int | str | None, span: Span, earliest: bool = False
) -> Iterator[pl.DataFrame]:
    """A table for each target. Gold labels are left out, so that an edited one seeds none."""
    names = list(run.stems) if target is None else [target]
    of_target = _candidates if earliest else _of_target
    if sense is None:
        return (of_target(run.target(name).whole, None, span) for name in names)
    if target is not None:
        sense_id(run, target, sense)
    fitted = run.tables["targets"].filter(status="ok")["target"]
    ids = {name: find_sense(run, name, sense) for name in names if name in fitted}
    if not any(ids.values()):
        raise InputError(f"no target has a sense {sense!r}")
    return (of_target(run.target(name).whole, found, span) for name, found in ids.items() if found)


def _candidates(target: Target, sense: int | None, span: Span) -> pl.DataFrame:
    """Those for each sense's first attestation, the likeliest first."""
    if target.fitted and not target.dated:
        raise InputError(f"the uses of '{target.name}' have no dates, so none is the earliest")
    ranked = [
        (number, rank, target.uses["id"][int(use)])
        for index, number in enumerate(target.senses.ids if target.fitted else [])
        if sense in (None, number) and number not in target.senses.dropped
        for rank, use in enumerate(antedating.candidates(target, index, _CANDIDATES), 1)
    ]
    columns = {"candidate_for": pl.Int64, "rank": pl.Int64, "id": pl.String}
    table = pl.DataFrame(ranked, columns, orient="row")
    return table.join(_of_target(target, None, span), "id", suffix="_", maintain_order="left")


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
