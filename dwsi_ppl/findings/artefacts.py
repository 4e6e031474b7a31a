"""Changes in the texts that would pass for a new word or sense: of spelling, and of genre.

A `sense` is a position among the target's senses, or None for the word as a whole.
"""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from dwsi_ppl.corpus import carried
from dwsi_ppl.features import genres, spellings
from dwsi_ppl.features.normal_form import folded
from dwsi_ppl.features.tokens import Tokeniser
from dwsi_ppl.findings.language import Language
from dwsi_ppl.findings.target import Target

_FORMS = 3  # So many of a target's commonest forms are compared with other words.
_ALIKE = 0.7  # Another spelling has neighbours so much like the sense's.
_SAMPLED_USES = 5000


def possible_spellings(target: Target, language: Language) -> list[str]:
    """Words that look like the target and gave way to it. Abbreviations are too often alike."""
    written = target.uses["word"]
    if not target.dated or 2 * written.str.contains(r"\p{Lu}.*\p{Lu}").sum() > len(written):
        return []
    forms = pl.select(folded(pl.lit(written.sort().value_counts(sort=True)["word"].head(_FORMS))))
    common = np.flatnonzero(language.counts.sum(1) >= spellings.FEWEST_USES)
    near = spellings.near(forms.to_series().to_list(), language.words.gather(common).to_list())
    others = common[np.unique(near[1])]
    if not len(others) or len(language.times) < 2:
        return []
    times = language.times.searchsorted(target.times).clip(max=len(language.times) - 1)
    uses = [*language.counts[others].toarray(), np.bincount(times, None, len(language.times))]
    of_others, of_target = np.arange(len(others)), np.full(len(others), len(others))
    gave_way = spellings.Rates.of(np.array(uses), language.totals).gave_way(of_others, of_target)
    return language.words.gather(others[gave_way]).to_list()


def neighbours(uses: pl.DataFrame) -> pl.DataFrame:
    """The `count` of each `neighbour`, on each `side` of these uses."""
    some = uses.gather_every(len(uses) // _SAMPLED_USES + 1)
    left, right = (Tokeniser().running(pl.col(side)) for side in ("left", "right"))
    nearest = some.select(left=left.list.last(), right=right.list.first()).fill_null("")
    cells = nearest.unpivot(variable_name="side", value_name="neighbour")
    return cells.group_by("side", "neighbour").len("count").sort("side", "neighbour")


def other_spelling(target: Target, sense: int | None, language: Language) -> str | None:
    """One of the `possible_spellings` that has the same neighbours as the sense."""
    if language.near_words is None:
        return None
    uses = target.uses if sense is None else target.uses.filter(target.assigned == sense)
    totals = language.counts.sum(1)
    for word in possible_spellings(target, language):
        of_word = language.near_words.filter(word=word).drop("word")
        both = neighbours(uses).join(of_word, ["side", "neighbour"], "full", coalesce=True)
        counts = csr_array(both["count", "count_right"].fill_null(0).to_numpy().T.astype(float))
        # Stop words and marks were not counted, and are as common as any word.
        known = both["neighbour"].replace_strict(language.words, totals, default=totals.max())
        if spellings.likeness(counts[:1], counts[1:], known.to_numpy()) >= _ALIKE:
            return word
    return None


def own_genre(target: Target, sense: int | None, time: int, language: Language) -> str | None:
    """The genre that has the sense most, if the sense came only because the genres changed."""
    rows = pl.DataFrame({"genre": carried.genres(target.uses), "time": target.times})
    if sense is not None:
        rows = rows.with_columns(hits=target.assigned == sense, size=1)
    elif language.genre_sizes is not None:
        sizes = language.genre_sizes.rename({"tokens": "size"})
        rows = pl.concat([rows.with_columns(hits=1), sizes], how="diagonal_relaxed")
    else:
        return None
    names = rows["genre"].unique().sort()
    genre, is_late = names.search_sorted(rows["genre"]).to_numpy(), rows["time"].to_numpy() >= time
    hits, totals = (
        genres.by_side(genre, is_late, len(names), column.cast(pl.Float64).fill_null(0).to_numpy())
        for column in rows["hits", "size"]
    )
    return names[int(hits[:, 1].argmax())] if genres.rate_lies_between(hits, totals) else None
