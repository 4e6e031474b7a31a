"""Changes in the texts that would pass for a new word or sense: of spelling, and of genre."""

import numpy as np
import polars as pl

from dwsi_ppl.corpus import carried
from dwsi_ppl.features import genres, spellings
from dwsi_ppl.features.normal_form import folded
from dwsi_ppl.findings.language import Language
from dwsi_ppl.findings.target import Target

_FEWEST_USES = 10  # of another spelling
_FORMS = 3  # So many of a sense's commonest forms are compared.
_NAMED = 3  # genres


def other_spelling(target: Target, sense: int, time: int, language: Language) -> str | None:
    """A near spelling of the target that went as the sense came, and was about as common."""
    sides = np.stack([language.times < time, language.times >= time], 1)
    if language.from_contexts or not (sizes := language.totals @ sides).all():
        return None
    has_sense = target.assigned == sense
    written = target.uses.filter(has_sense).select(folded(pl.col("word")))["word"]
    forms = written.sort().value_counts(sort=True)["word"].head(_FORMS).to_list()
    # The old spelling may have stood for this sense alone, or for the whole word.
    is_late, counts = target.times >= time, language.counts @ sides
    gains = np.diff([np.bincount(is_late, uses, 2) / sizes for uses in (has_sense, None)])
    before, after = (counts / sizes).T
    went = spellings.gave_way(before, after, gains).any(0)
    gone = np.flatnonzero(went & (counts[:, 0] >= _FEWEST_USES))
    others = language.words.gather(gone).to_list()
    return next((others[other] for _, other in spellings.near(forms, others)), None)


def own_genres(target: Target, sense: int | None, time: int, language: Language) -> list[str]:
    """The genres that have a sense, if it came only because they did. None means the whole word."""
    uses = pl.DataFrame({"genre": carried.genres(target.uses), "time": target.times})
    uses = uses.with_columns(hits=np.ones(len(uses)) if sense is None else target.assigned == sense)
    if sense is not None:
        rows = uses.with_columns(size=1)
    elif language.genre_sizes is not None:
        rows = pl.concat(
            [uses, language.genre_sizes.rename({"tokens": "size"})], how="diagonal_relaxed"
        )
    else:
        return []
    names, genre = np.unique(rows["genre"].to_numpy(), return_inverse=True)
    cells = 2 * genre + (rows["time"] >= time).to_numpy()
    hits, sizes = (
        np.bincount(cells, rows[name].cast(pl.Float64).fill_null(0), 2 * len(names)).reshape(-1, 2)
        for name in ("hits", "size")
    )
    rate = hits.sum() / sizes.sum()
    if not genres.lies_between(hits, sizes, rate * (1 - rate)):
        return []
    most = np.argsort(-hits[:, 1], kind="stable")[:_NAMED]
    return [repr(str(names[n])) for n in most if hits[n, 1] >= hits[:, 1].sum() / 10] or [
        "the smaller ones"
    ]
