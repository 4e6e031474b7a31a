"""Terms that seem to have changed only because the mix of genres did."""

import numpy as np

from dwsi_ppl.discovery import contrast
from dwsi_ppl.discovery.space import DocumentVectors
from dwsi_ppl.discovery.spool import MOST_GENRES
from dwsi_ppl.discovery.survey import Survey
from dwsi_ppl.features import genres

_GENRES = MOST_GENRES + 1  # The last stands for all the others.


def contexts_moved_between(documents: DocumentVectors, step: int) -> bool:
    """Of one term's `documents`, and a change at this step."""
    is_late = documents.step >= step
    if is_late.all() or not is_late.any():
        return False
    values, genre = contrast.lateness(documents.vectors, is_late), documents.genre
    totals, sizes = (genres.by_side(genre, is_late, _GENRES, summed) for summed in (values, None))
    residuals = values - (totals / sizes.clip(1))[genre, is_late.astype(int)]
    return genres.lies_between(totals, sizes, float(residuals.var()))


def frequency_moved_between(survey: Survey, term: int, cut: int) -> bool:
    """Whether the term came or went with a genre, where `cut` is the first later step."""
    sample, documents = survey.sample, survey.census.documents[term]
    rows = sample.rows(term)
    rows = rows[np.unique(sample.document[rows], return_index=True)[1]]
    sampled = genres.by_side(sample.genre[rows], sample.step[rows] >= cut, _GENRES)
    hits = sampled / sampled.sum(0).clip(1) * [documents[:cut].sum(), documents[cut:].sum()]
    sizes = np.stack([part.sum(1) for part in np.hsplit(survey.census.genres, [cut])], 1)
    return genres.rate_lies_between(hits, sizes)
