"""From a survey to the table of terms, with the q-values of Benjamini & Hochberg (1995)."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.stats import false_discovery_control

from dwsi_ppl.arrays import normalised
from dwsi_ppl.discovery import frequency, mixing, neighbours
from dwsi_ppl.discovery.changes import changes
from dwsi_ppl.discovery.survey import DOCUMENTS_TO_RANK, Survey
from dwsi_ppl.errors import InputError

CHANGED, NEW, VANISHED = KINDS = "changed", "new", "vanished"
GENRE = "genre"  # A term of any of those kinds gets this one, if only the mix of genres changed.
COLUMNS = "word", "rank", "score", "q_value", "kind", "year", "uses", "before", "after"


def rank(survey: Survey) -> pl.DataFrame:
    """`COLUMNS`, with times in the survey's unit for years."""
    if not len(terms := survey.terms):
        raise InputError(f"too little text: no word is in {DOCUMENTS_TO_RANK} documents")
    score, p_value, step, of_genres = changes(survey)
    counts = survey.census.documents[terms], survey.census.all_documents, survey.calendar.tokens
    came, went = frequency.arrivals(*counts), frequency.departures(*counts)
    # A term that was absent for a time is new or vanished, whichever cost it more documents.
    kind = np.argmax([np.zeros(len(terms)), came.missed, went.missed], axis=0)
    score = np.choose(kind, [score, *np.log1p([came.missed, went.missed])])
    step = np.choose(kind, [step, came.step, went.step])
    p_values = [p_value, came.p_value, went.p_value]
    # Each term is put to all three tests, whatever it is then called.
    q_values = false_discovery_control(np.ravel(p_values)).reshape(len(KINDS), -1)
    for term in np.flatnonzero(kind) if survey.census.has_genres else ():
        cut = step[term] + (KINDS[kind[term]] == VANISHED)
        of_genres[term] = mixing.frequency_moved_between(survey, terms[term], cut)
    before, after = zip(*_keywords(survey, kind, step), strict=True)
    table = pl.DataFrame(
        {
            "word": pl.Series(survey.lexicon.terms).gather(terms),
            "score": score,
            "q_value": q_values[kind, range(len(terms))],
            "kind": np.where(of_genres, GENRE, np.take(KINDS, kind)),
            "year": survey.calendar.starts[step].astype(np.int64),
            "uses": survey.census.uses[terms].sum(1),
            "before": before,
            "after": after,
        }
    )
    return ordered(table.filter(pl.col("score").is_finite()))


def ordered(table: pl.DataFrame) -> pl.DataFrame:
    """The changed terms come first. Each kind is ranked separately."""
    table = table.sort(pl.col("kind") == GENRE, "kind", -pl.col("score"), "word").with_columns(
        pl.col("score").round(3),
        pl.col("q_value").map_elements(lambda q: float(f"{q:.3g}"), pl.Float64),
        rank=pl.int_range(1, pl.len() + 1).over("kind"),
    )
    return table.select(COLUMNS)


def _keywords(survey: Survey, kinds: np.ndarray, steps: np.ndarray) -> Iterator[list[str]]:
    sample, lexicon, language = survey.sample, survey.lexicon, survey.census.language
    # [eras, 2, neighbours + 1]: each word's rate up to each era, and from it on.
    until = language.cumsum(0)
    rates = normalised(np.stack([until, until[-1] - until + language], 1) + 0.5)
    for term, kind, step in zip(survey.terms, kinds, steps, strict=True):
        rows = sample.rows(term)
        first_late = {CHANGED: step, NEW: 0, VANISHED: np.inf}[KINDS[kind]]
        uses = sample.contexts[rows], sample.document[rows], sample.step[rows] >= first_late
        era = survey.calendar.era[step]
        yield neighbours.keywords(lexicon.terms[term], *uses, rates[era], lexicon)
