"""All that is kept of the documents. Its size follows the vocabulary."""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.discovery import census, lexicon, meaning
from dwsi_ppl.discovery.census import Calendar, Census, Sample
from dwsi_ppl.discovery.lexicon import Lexicon
from dwsi_ppl.discovery.spool import Spool
from dwsi_ppl.errors import InputError
from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.features.tokens import Tokeniser

FEWEST_DOCUMENTS = 2 * meaning.FEWEST_DOCUMENTS


class Survey(NamedTuple):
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
