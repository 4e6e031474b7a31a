"""From a spool of documents to the table of terms."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.stats import false_discovery_control

from dwsi_ppl.arrays import normalised
from dwsi_ppl.discovery import census, frequency, lexicon, meaning, neighbours
from dwsi_ppl.discovery.census import Calendar, Census, Sample
from dwsi_ppl.discovery.lexicon import Lexicon
from dwsi_ppl.discovery.meaning import Contrast
from dwsi_ppl.discovery.space import Space
from dwsi_ppl.discovery.spool import Spool
from dwsi_ppl.errors import InputError
from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.features.tokens import Tokeniser

CHANGED, NEW, VANISHED = KINDS = "changed", "new", "vanished"
COLUMNS = "word", "rank", "score", "q_value", "kind", "year", "uses", "before", "after"
FEWEST_DOCUMENTS = 2 * meaning.FEWEST_DOCUMENTS
_LEARNT_FROM, _AT_ONCE = 1500, 500  # terms


class Survey(NamedTuple):
    """All that is kept of the documents. Its size follows the vocabulary."""

    lexicon: Lexicon
    calendar: Calendar
    census: Census
    sample: Sample

    @classmethod
    def of(
        cls, spool: Spool, tokeniser: Tokeniser, unit: Unit, without_years: list[int], seed: int
    ) -> "Survey":
        sizes = spool.sizes.filter(~pl.col("year").is_in(without_years), pl.col("tokens") > 0)
        if (times := unit.of(sizes)).n_unique() < 2:
            raise InputError(f"the documents are all of one {unit}, so no word can have changed")
        calendar = Calendar.of(times.to_numpy(), sizes["tokens"].to_numpy())
        stretches = partial(spool.stretches, unit, without_years)
        terms = lexicon.learn(spool, stretches(), tokeniser)
        counts = census.count(stretches(), terms, calendar)
        return cls(
            terms, calendar, counts, census.sample(stretches(), terms, calendar, counts, seed)
        )

    @property
    def terms(self) -> np.ndarray:
        """Those that are in enough documents."""
        return np.flatnonzero(self.census.documents.sum(1) >= FEWEST_DOCUMENTS)

    def parts(self) -> Iterator[tuple[np.ndarray, Sample]]:
        for terms in np.array_split(self.terms, len(self.terms) // _AT_ONCE + 1):
            yield terms, self.sample.of(terms)


def rank(survey: Survey) -> pl.DataFrame:
    """`COLUMNS`, with times in the survey's unit for years."""
    if not len(terms := survey.terms):
        raise InputError(f"too little text: no word is in {FEWEST_DOCUMENTS} documents")
    score, p_value, step = _changes(survey)
    counts = survey.census.documents[terms], survey.census.all_documents, survey.calendar.tokens
    came, went = frequency.arrivals(*counts), frequency.departures(*counts)
    kind = np.argmax([np.zeros(len(terms)), came.missed, went.missed], axis=0)
    score = np.choose(kind, [score, *np.log1p([came.missed, went.missed])])
    step, p_values = (
        np.choose(kind, [step, came.step, went.step]),
        [p_value, came.p_value, went.p_value],
    )
    # Each term is put to all three tests, whatever it is then called.
    q_values = false_discovery_control(np.ravel(p_values)).reshape(len(KINDS), -1)
    before, after = zip(*_neighbours(survey, kind, step), strict=True)
    table = pl.DataFrame(
        {
            "word": pl.Series(survey.lexicon.terms).gather(terms),
            "score": score,
            "q_value": q_values[kind, range(len(terms))],
            "kind": pl.Series(KINDS).gather(kind),
            "year": survey.calendar.starts[step].astype(np.int64),
            "uses": survey.census.uses[terms].sum(1),
            "before": before,
            "after": after,
        }
    )
    return ordered(table.filter(pl.col("score").is_finite()))


def ordered(table: pl.DataFrame) -> pl.DataFrame:
    """The changed terms come first. Each kind has its own ranks."""
    table = table.sort("kind", -pl.col("score"), "word").with_columns(
        pl.col("score").round(3),
        pl.col("q_value").map_elements(lambda q: float(f"{q:.3g}"), pl.Float64),
        rank=pl.int_range(1, pl.len() + 1).over("kind"),
    )
    return table.select(COLUMNS)


def _changes(survey: Survey) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each term's score, p-value and turning step."""
    eras, sizes = survey.calendar.eras, survey.census.language.sum(1)
    some = survey.sample.of(survey.terms[:: len(survey.terms) // _LEARNT_FROM + 1])
    space = Space.learnt(some, survey.lexicon.vectors, survey.calendar)
    points = space.points(some)
    turns = {n: Contrast.of(points, eras, n).median_turn() for n in (eras, meaning.AROUND)}
    found = []
    for terms, sample in survey.parts():
        points = space.points(sample)
        whole, local = (
            Contrast.of(points, eras, n).beyond(turns[n]) for n in (eras, meaning.AROUND)
        )
        scores = meaning.scores(meaning.cues(whole, local, survey.census.uses[terms], sizes), whole)
        steps, scatters = [], []
        for own, by_cut in zip(_runs(points.term), scores, strict=True):
            vectors, is_late = points.vectors[own], points.era[own] > by_cut.argmax()
            moved = np.isfinite(by_cut.max())
            steps.append(meaning.turning_step(vectors, points.step[own], is_late) if moved else 0)
            scatters.append(meaning.scatter(vectors))
        p_values = meaning.p_values(whole, *np.transpose(scatters))
        found.append(np.array([scores.max(1), p_values, steps]))
    score, p_value, step = np.hstack(found)
    return score, p_value, step.astype(int)


def _neighbours(survey: Survey, kind: np.ndarray, step: np.ndarray) -> Iterator[tuple[str, str]]:
    before = survey.census.language.cumsum(0)
    rates = normalised(np.stack([before, before[-1] - before + survey.census.language], 1) + 0.5)
    sample, terms = survey.sample, survey.terms
    ends = sample.term.searchsorted(terms), sample.term.searchsorted(terms, "right")
    for term, own, own_kind, own_step in zip(terms, map(slice, *ends), kind, step, strict=True):
        is_late = sample.step[own] >= (own_step, 0, np.inf)[own_kind]
        uses = sample.contexts[own], sample.document[own], is_late
        language = rates[survey.calendar.era[own_step]]
        yield neighbours.telling(survey.lexicon.terms[term], *uses, language, survey.lexicon)


def _runs(values: np.ndarray) -> Iterator[slice]:
    ends = np.bincount(values).cumsum()
    return map(slice, np.append(0, ends[:-1]), ends)
