"""Splitting a use that came as one text into `left`, `word` and `right`."""

import polars as pl

from dwsi_ppl.corpus.matching.forms import Forms
from dwsi_ppl.corpus.matching.search import TextIndex
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.corpus.targets import form_table
from dwsi_ppl.features.normal_form import folded

_TEXT, _START, _END = pl.col("text"), pl.col("start"), pl.col("end")
_STEM = 3  # bytes that a target needs before a longer word may pass for its inflection


def fill_missing(uses: pl.DataFrame, options: ReadOptions, forms: Forms) -> pl.DataFrame:
    """Fill `start` and `end` where they are missing and the text holds the word or the target.

    Of several occurrences it takes the one nearest the middle, around which a snippet is cut.
    """
    uses = uses.with_row_index("use")
    unplaced = uses.filter(_START.is_null())
    if unplaced.is_empty():
        return uses.drop("use")
    index = TextIndex(unplaced, options.tokenised)
    names = {name: options.target_forms.get(name, [name]) for name in unplaced["target"].unique()}
    words = {word: [word] for word in unplaced["word"].drop_nulls().unique()}
    choices = (
        [_named(index, form_table(words, case_sensitive=False), unplaced["word"])] if words else []
    )
    of_targets = forms.among(index.words, form_table(names, case_sensitive=False))
    choices += [
        _named(index, of_targets, unplaced["target"]),
        _inflected(index, unplaced["target"]),
    ]
    hits = pl.concat(hits.with_columns(choice=rank) for rank, hits in enumerate(choices))
    found = index.cut(hits, 1).with_columns(
        hits["choice"],
        use=unplaced["use"][hits["text"]],
        length=unplaced["text"].str.len_chars()[hits["text"]],
    )
    best = found.sort("choice", (_START + _END - pl.col("length")).abs(), _START)
    best = best.unique("use", keep="first").select("use", "start", "end")
    return uses.update(best, on="use").sort("use").drop("use")


def _named(index: TextIndex, forms: pl.DataFrame, wanted: pl.Series) -> pl.DataFrame:
    """The hits of the word that is `wanted` in each text."""
    hits = index.find(forms)
    return hits.filter(hits["target"] == wanted[hits["text"]])


def _inflected(index: TextIndex, targets: pl.Series) -> pl.DataFrame:
    """The words that start with the target. A tag, as in `plane_nn`, is no part of the target."""
    stem = folded(pl.lit(targets)).str.replace(r"[_.][a-z]{1,4}$", "")
    stems = pl.select(pl.when(stem.str.len_bytes() >= _STEM).then(stem)).to_series()
    return index.find_stems(stems)


def split(uses: pl.DataFrame) -> pl.DataFrame:
    """Cut each text at its offsets, or at a space in its middle where it has none."""
    half = _TEXT.str.head(_TEXT.str.len_chars() // 2).str.replace(r"\S+$", "").str.len_chars()
    return uses.with_columns(
        left=_TEXT.str.head(_START.fill_null(half)),
        word=pl.when(_START.is_not_null()).then(_TEXT.str.slice(_START, _END - _START)),
        right=_TEXT.str.slice(_END.fill_null(half)),
    ).drop("text")
