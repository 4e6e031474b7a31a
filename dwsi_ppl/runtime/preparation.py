"""From one target's uses to its words and periods."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.errors import InputError
from dwsi_ppl.features.periods import choose_periods
from dwsi_ppl.features.vocabulary import Tokens
from dwsi_ppl.findings.target import Target
from dwsi_ppl.inference.problem import MOST_WORDS, Problem
from dwsi_ppl.runtime.settings import MOST_SENSES, Settings

PASSAGE = 32  # uses
FEWEST_USES = 10
FEWEST_KNOWN = 5  # uses that share a word with another


class Start(NamedTuple):
    """What takes the place of a search."""

    senses: np.ndarray  # [chains, uses]; -1 for all but a block of the uses
    anchored: np.ndarray  # [uses]: those that hold their first chain's sense in its place


def reach(window: int) -> int:
    """The words to keep a side, so that `window` are left once stop words are gone."""
    return max(ReadOptions.reach, 3 * window)


def prepare(
    name: str, uses: pl.DataFrame, found: Tokens, settings: Settings, most_periods: int
) -> Target:
    """A target that is ready to fit, or else skipped with the reason. `found` are its tokens."""
    known = found.vocabulary(MOST_WORDS)
    times = settings.unit.of(uses).drop_nulls().to_numpy().astype(np.int64)
    width = 1 if isinstance(settings.period, str) else settings.period
    try:
        periods = choose_periods(times, width, most_periods, settings.unit)
    except InputError as error:
        raise InputError(f"target '{name}': {error}") from None
    target = Target(name, "ok", "", uses, periods, known, found.ids(known))
    reason = _reason_to_skip(target, wanted_senses(uses, settings))
    return replace(target, status="skipped", message=reason) if reason else target


def wanted_senses(uses: pl.DataFrame, settings: Settings) -> int | None:
    """The only way in which gold labels reach a fit: as their number."""
    if settings.senses == "gold":
        return uses["sense"].drop_nulls().n_unique()
    return None if settings.senses == "auto" else int(settings.senses)


def _reason_to_skip(target: Target, wanted: int | None) -> str:
    if not len(target.uses):
        return "no uses were found"
    if len(target.uses) < FEWEST_USES:
        return f"too few uses: {len(target.uses)}, and a fit needs {FEWEST_USES}"
    if (known := target.known.sum()) < FEWEST_KNOWN:
        return f"too few uses share a word with another: {known}, and a fit needs {FEWEST_KNOWN}"
    if wanted == 0:
        return "--senses gold, but no use has a gold sense"
    if wanted and wanted > MOST_SENSES:
        return f"{wanted} gold senses, and the limit is {MOST_SENSES}"
    return ""


def problem_of(
    target: Target,
    wanted: int | None = None,
    vectors: np.ndarray | None = None,
    encodings: np.ndarray | None = None,
    by_meaning: bool = False,
    start: Start | None = None,
) -> Problem:
    """The uses that have a known word."""
    whole = Problem(
        name=target.name,
        words=target.words,
        period=target.period,
        time=target.times,
        vocabulary_size=len(target.vocabulary),
        period_count=target.periods.size,
        senses=wanted,
        vectors=vectors,
        encodings=encodings,
        passage=_passages(target),
        document=target.documents if target.uses["document"].count() else None,
        substitutes=target.substitutes if by_meaning else None,
        broad_substitutes=bool(target.slots and not target.slots.pretrained),
        labels=target.observed,
        start=start.senses.T if start else None,
        anchored=start.anchored if start else None,
    )
    return whole if target.known.all() else whole.take(target.known)


def _passages(target: Target) -> np.ndarray | None:
    """A number for each run of neighbouring uses in a document."""
    if not target.uses["document"].count():
        return None
    place = pl.int_range(pl.len()).over("document") // PASSAGE
    numbers = pl.DataFrame({"document": target.documents}).select(
        pl.struct("document", place=place).rank("dense")
    )
    return numbers.to_series().to_numpy()
