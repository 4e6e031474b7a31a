"""From one target's uses to its `Target`, and from that to the `Problem` that inference takes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.errors import InputError
from dwsi_ppl.features import reprints
from dwsi_ppl.features.periods import Periods, choose_periods
from dwsi_ppl.features.tokens import Tokeniser
from dwsi_ppl.features.vocabulary import Tokens
from dwsi_ppl.findings.target import Reprints, Target
from dwsi_ppl.inference.problem import MOST_WORDS, Problem
from dwsi_ppl.runtime import covariates
from dwsi_ppl.settings import MOST_SENSES, Settings

PASSAGE = 32  # So many neighbouring uses in a document make one passage.
FEWEST_TO_FIT = 10
FEWEST_KNOWN = 5  # So many uses must share a word with another.


def reach(window: int) -> int:
    """How many words to keep on each side, so that `window` are left without the stop words."""
    return max(ReadOptions.reach, 3 * window)


def prepare(
    name: str,
    uses: pl.DataFrame,
    tokeniser: Tokeniser,
    settings: Settings,
    most_periods: int,
    other_words: Callable[[pl.DataFrame], Tokens] | None = None,
    needs_words: bool = True,
) -> Target:
    """A target that is ready to fit, or else is skipped with the reason.

    Its words are those of the contexts, unless `other_words` gives them. If a language model is
    to read the uses, it `needs_words` no longer, and room is left for the target itself as a word.
    """
    tokens, copies = tokeniser.contexts(uses, max(settings.window, reprints.NEAR)), None
    if not settings.keep_reprints:
        times = settings.unit.of(uses).fill_null(0).to_numpy()
        if (found := Reprints(uses, reprints.originals(tokens, times))).is_copy.any():
            copies, uses = found, uses.remove(found.is_copy)
            tokens = tokens._replace(codes=tokens.codes[~found.is_copy])
    tokens = (other_words(uses) if other_words and len(uses) else tokens).within(settings.window)

    vocabulary, periods = (
        tokens.vocabulary(MOST_WORDS if needs_words else MOST_WORDS - 1),
        _periods(name, uses, settings, most_periods),
    )
    target = Target(name, "ok", "", uses, periods, vocabulary, tokens.ids(vocabulary), copies)
    target = replace(
        target, senses_wanted=senses_wanted(uses, settings), covariates=settings.covariates
    )
    if copies and "group" in uses:
        target = replace(target, shared=_copies_of_further_groups(target, copies))
    if reason := _reason_to_skip(target, needs_words):
        hint = ". --keep-reprints counts the copies" if copies else ""
        return replace(target, status="skipped", message=reason + hint)
    return target


def _copies_of_further_groups(target: Target, copies: Reprints) -> pl.DataFrame | None:
    """See `Target.shared`."""
    uses = copies.uses
    rows = uses.select(
        "group",
        use=pl.Series(target.originals, dtype=pl.Int64),
        time=target.periods.unit.of(uses).fill_null(0).cast(pl.Int64),
        document=pl.coalesce("document", "id").rank("dense").cast(pl.Int64),
        is_copy=pl.Series(copies.is_copy),
    )
    firsts = rows.sort("is_copy", "time", maintain_order=True).filter(
        pl.struct("use", "group").is_first_distinct()
    )
    return firsts.filter("is_copy").drop("is_copy") if firsts["is_copy"].any() else None


def senses_wanted(uses: pl.DataFrame, settings: Settings) -> int | None:
    """This is the only way in which gold labels reach a fit: as their number."""
    if settings.senses == "gold":
        return uses["sense"].drop_nulls().n_unique()
    return None if settings.senses == "auto" else int(settings.senses)


def problem_of(target: Target, rows: np.ndarray | None = None, by_meaning: bool = False) -> Problem:
    """These `rows`, or else the uses that have a known word."""
    has_documents, encodings = bool(target.uses["document"].count()), target.encodings
    periods = target.periods
    by_meaning |= bool(encodings and encodings.by_meaning)
    whole = Problem(
        name=target.name,
        words=target.words,
        period=target.period,
        time=target.times,
        vocabulary_size=len(target.vocabulary),
        period_count=target.periods.size,
        senses_wanted=target.senses_wanted,
        vectors=target.vectors,
        encodings=encodings.of_all(len(target.uses)) if encodings else None,
        document=target.documents if has_documents else None,
        passage=_passages(target.documents) if has_documents else None,
        meanings=target.meanings if by_meaning else None,
        substitutes=target.substitutes if by_meaning else None,
        broad_meanings=bool(target.slots and not target.slots.pretrained),
        given_labels=target.observed,
        covariates={n: covariates.values(target.uses, n, v) for n, v in target.covariates.items()},
        vocabulary=target.vocabulary,
        first_year=float(periods.unit.in_years(periods.starts)[0]),
        period_length=periods.width * periods.unit.length,
    )
    if rows is not None:
        return whole.take(rows)
    return whole if target.known.all() else whole.take(target.known)


def _periods(name: str, uses: pl.DataFrame, settings: Settings, most: int) -> Periods:
    times = settings.unit.of(uses).drop_nulls().to_numpy().astype(np.int64)
    width = 1 if isinstance(settings.period, str) else settings.period
    try:
        return choose_periods(times, width, most, settings.unit)
    except InputError as error:
        raise InputError(f"target '{name}': {error}") from None


def _reason_to_skip(target: Target, needs_words: bool) -> str:
    if not len(target.uses):
        return "no uses were found"
    if len(target.uses) < FEWEST_TO_FIT:
        return f"too few uses: {len(target.uses)}, and a fit needs {FEWEST_TO_FIT}"
    if needs_words and (known := target.known.sum()) < FEWEST_KNOWN:
        return f"too few uses share a word with another: {known}, and a fit needs {FEWEST_KNOWN}"
    if target.senses_wanted == 0:
        return "--senses gold, but no use has a gold sense"
    if target.senses_wanted and target.senses_wanted > MOST_SENSES:
        return f"{target.senses_wanted} gold senses, and the limit is {MOST_SENSES}"
    return ""


def _passages(documents: np.ndarray) -> np.ndarray:
    place = pl.int_range(pl.len()).over("document") // PASSAGE
    passage = pl.struct("document", place=place).rank("dense")
    return pl.DataFrame({"document": documents}).select(passage).to_series().to_numpy()
