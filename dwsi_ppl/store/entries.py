"""entries.tsv: the senses of the user's entries, set against those of the corpus."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from dwsi_ppl.findings.tables import schema, tidy
from dwsi_ppl.store.judgement import ENOUGH_EXAMPLES, Judgement, ListedSense

_COLUMNS = schema("target:s sense:s status:s probability:f id:i")
_CLEAR = 0.85  # With too few examples, only a verdict that is this probable is given.


def entries(judgements: Mapping[str, Judgement], senses: pl.DataFrame) -> pl.DataFrame:
    """`senses` is that table, as it is shown."""
    rows = [
        (target, *row)
        for (target,), shown in senses.group_by("target", maintain_order=True)
        if target in judgements and judgements[target].entry
        for row in _rows(judgements[target], shown)
    ]
    found = senses.select("target", pl.col("sense").alias("id"), "uses", pl.col("^first_use.*$"))
    table = pl.DataFrame(rows, _COLUMNS, orient="row")
    table = table.join(found, ["target", "id"], "left", maintain_order="left")
    return tidy(table.with_columns(pl.col("uses").fill_null(0)).drop("id"))


def _rows(judgement: Judgement, senses: pl.DataFrame) -> Iterator[tuple[Any, ...]]:
    names, ids = dict(senses["sense", "name"].rows()), judgement.entry_senses
    sizes = dict(senses["sense", "uses"].rows())
    for key, listed in judgement.entry.items():
        is_merged = len(judgement.members(ids[key] or 0)) > 1
        name = listed.name if is_merged else names.get(ids[key]) or listed.name
        yield (
            name,
            _status(listed, has_uses=bool(sizes.get(ids[key]))),
            listed.probability,
            ids[key],
        )
    for sense in sizes:
        if sizes[sense] and sense not in ids.values():
            probability = judgement.unrecorded.get(sense)
            is_sure = sense in judgement.shown_names or (probability or 0) >= 0.5
            yield str(sense), "unrecorded" if is_sure else "unsure", probability, sense


def _status(listed: ListedSense, has_uses: bool) -> str:
    """It is also unsure where the examples and the fit disagree."""
    probability = listed.probability
    needed = 0.5 if len(listed.examples) >= ENOUGH_EXAMPLES else _CLEAR
    if probability is None or max(probability, 1 - probability) < needed:
        return "unsure"
    if has_uses != (probability >= 0.5):
        return "unsure"
    return "attested" if has_uses else "unattested"
