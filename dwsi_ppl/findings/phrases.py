"""The set phrases of a sense: the target with the nearest content word on one side, as written."""

import numpy as np
import polars as pl

from dwsi_ppl.features.normal_form import folded, legible
from dwsi_ppl.features.segmentation import UNSPACED, with_spaces
from dwsi_ppl.features.tokens import WORD
from dwsi_ppl.findings.target import Target

_TOP, _LEAST_SHARE, _FEWEST_DOCUMENTS = 5, 0.05, 3
_LONGEST = 3  # words beside the target, as in "secretary of the navy"
_SAMPLED_USES = 2000


def phrases(target: Target, has_sense: np.ndarray) -> list[str]:
    """The commonest first. `has_sense` marks the sense's uses."""
    rows = np.flatnonzero(has_sense)
    rows = rows[:: len(rows) // _SAMPLED_USES + 1]
    left, word, right = (
        legible(pl.col(name)).str.to_lowercase() for name in ("left", "word", "right")
    )
    left, right = with_spaces(left), with_spaces(right)
    before = left.str.extract(rf"((?:\b{WORD}[ -]*){{1,{_LONGEST}}})$").str.extract_all(WORD)
    after = right.str.extract(rf"^((?:[ -]*{WORD}\b){{1,{_LONGEST}}})").str.extract_all(WORD)
    content = pl.Series(target.vocabulary, dtype=pl.String).filter(target.describing).implode()

    def up_to_content(words: pl.Series) -> pl.Expr:
        is_content = pl.lit(words.list.eval(folded(pl.element()).is_in(content)))
        kept = pl.lit(words).list.head(is_content.list.arg_max() + 1)
        return pl.when(is_content.list.any()).then(kept)

    nearest_first = target.uses[rows].select(before.list.reverse(), after, word)
    sides = (
        [up_to_content(nearest_first["left"]).list.reverse().list.join(" "), "word"],
        ["word", up_to_content(nearest_first["right"]).list.join(" ")],
    )
    document = pl.Series(target.documents[rows])
    found = pl.concat(
        nearest_first.select(document=document, phrase=pl.concat_str(side, separator=" "))
        for side in sides
    )
    found = found.with_columns(pl.col("phrase").str.replace_all(f" ({UNSPACED})", "${1}"))
    counts = found.drop_nulls().group_by("phrase").agg(pl.len(), pl.n_unique("document"))
    common = counts.filter(
        pl.col("len") >= _LEAST_SHARE * len(rows), pl.col("document") >= _FEWEST_DOCUMENTS
    )
    return common.sort("len", "phrase", descending=[True, False])["phrase"].head(_TOP).to_list()
