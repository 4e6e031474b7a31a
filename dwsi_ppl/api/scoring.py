"""`evaluate`: scoring a run against gold senses."""

from typing import Any

import pandas as pd
import polars as pl

from dwsi_ppl.api import audit, semeval
from dwsi_ppl.api.gold import read_gold, read_graded
from dwsi_ppl.api.result import Fit, load
from dwsi_ppl.corpus.options import FilePath
from dwsi_ppl.findings import evaluation
from dwsi_ppl.findings.regrouping import with_reprints
from dwsi_ppl.store.run import Run


def evaluate(
    run: Fit | FilePath,
    *,
    gold: FilePath | pd.DataFrame | None = None,
    graded: FilePath | pd.DataFrame | None = None,
) -> dict[str, Any]:
    """The paper's scores, as `dwsi evaluate --json` prints them.

    Args:
        run: A fit, or its folder.
        gold: A table with `id`, `sense` and perhaps `target`. By default, the input's own labels.
        graded: A table of each `target` and its `graded` change. It adds `spearman`.
    """
    return scored(run, gold, graded).scores


def scored(
    run: Fit | FilePath,
    gold: FilePath | pd.DataFrame | None = None,
    graded: FilePath | pd.DataFrame | None = None,
) -> evaluation.Evaluation:
    """With `graded` change, the uses need no labels."""
    fit = run if isinstance(run, Fit) else load(run)
    ranking = {} if graded is None else evaluation.ranking(fit.changes(), read_graded(graded))
    if ranking and gold is None and not any(t.uses["sense"].count() for t in fit._run.targets()):
        return evaluation.Evaluation(ranking, pd.DataFrame())
    labels = None if gold is None else _with_todays_ids(read_gold(gold), fit._run)
    of_task = {} if labels is None else semeval.scores(fit._run, labels)
    if labels is not None and "period" in labels:  # The other scores take one sense a use.
        labels = labels.with_columns(pl.col("sense").str.replace(r"^(\d+)( \d+)+$", "${1}"))
    result = evaluation.evaluate(map(with_reprints, fit._run.targets()), labels)
    return result._replace(scores=result.scores | ranking | of_task)


def _with_todays_ids(gold: pl.DataFrame, run: Run) -> pl.DataFrame:
    """An audit's rows find their uses by their text."""
    if "key" not in gold or "target" not in gold:
        return gold
    names = [name for name in gold["target"].unique() if name in run.stems]
    for name in names:
        ids = audit.keys(run.target(name)).select("id", key=audit.KEY, target=pl.lit(name))
        gold = gold.update(ids, ["target", "key"])
    return gold.unique(["target", "id"], maintain_order=True)
