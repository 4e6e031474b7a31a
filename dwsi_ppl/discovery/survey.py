"""All that is kept of the documents, from a few passes over their tokens."""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.discovery import census, lexicon, respelling
from dwsi_ppl.discovery.census import Calendar, Census, UseSample
from dwsi_ppl.discovery.lexicon import Lexicon
from dwsi_ppl.discovery.spool import TokenSpool
from dwsi_ppl.errors import InputError
from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.features.tokens import Tokeniser

DOCUMENTS_TO_RANK = 20  # A term in fewer documents is not ranked.


class Survey(NamedTuple):
    lexicon: Lexicon
    calendar: Calendar
    census: Census
    sample: UseSample
    repeated: int  # the tokens that were left out, as they repeat another passage
    spellings: dict[str, str]  # each old spelling, with the word to which it was joined

    @classmethod
    def of(
        cls,
        spool: TokenSpool,
        tokeniser: Tokeniser,
        unit: Unit,
        without_years: list[int],
        seed: int,
    ) -> "Survey":
        repeated = spool.drop_repeats()
        texts = spool.texts.filter(~pl.col("year").is_in(without_years), pl.col("tokens") > 0)
        sizes = texts.group_by("year", "date").agg(pl.sum("tokens")).collect()
        if (times := unit.of(sizes)).n_unique() < 2:
            raise InputError(f"the documents are all of one {unit}, so no word can have changed")
        calendar = Calendar.of(times.to_numpy(), sizes["tokens"].to_numpy())
        batches = partial(spool.batches, unit, without_years)
        old, new = respelling.pairs(words := spool.words, spool.counts(), batches, calendar)
        spool.respell(old, new)
        terms = lexicon.learn(spool, batches(), tokeniser)
        counts = census.count(batches(), terms, calendar)
        sample = census.sample(batches(), terms, calendar, counts, seed)
        spellings = dict(zip(words.gather(old), words.gather(new), strict=True))
        return cls(terms, calendar, counts, sample, repeated, spellings)

    @property
    def terms(self) -> np.ndarray:
        """The terms that are in enough documents."""
        return np.flatnonzero(self.census.documents.sum(1) >= DOCUMENTS_TO_RANK)
