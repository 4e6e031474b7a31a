"""SemEval-2027 Task 3: a run as a submission, and its scores against that task's gold files."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.stats import spearmanr

from dwsi_ppl.arrays import one_hot
from dwsi_ppl.corpus import carried
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.eval import semeval
from dwsi_ppl.eval.matching import ratio
from dwsi_ppl.files import replacing
from dwsi_ppl.findings import tables
from dwsi_ppl.store.run import Run


def export(run: Run, folder: Path) -> None:
    """Subtask 2 is written for the words whose seeds gave one definition."""
    if not run.about.language:
        raise InputError("the files are named for the run's language. Fit it with --language")
    uses = _answers(run).rename({"target": "word", "id": "sentence_id"})
    subtasks = {
        1: uses.select("word", "period_label", "sentence_id", label=pl.concat_list("induced")),
        2: uses.select(
            "word", "sentence_id", label=pl.col("is_defined").cast(pl.Int8)
        ).drop_nulls(),
    }
    if len(subtasks[2]) and (left := sorted({*uses["word"]} - {*subtasks[2]["word"]})):
        message = f"subtask 2 lacks {', '.join(left)}: each word needs a fit, and one definition"
        warnings.warn(message, DwsiWarning, stacklevel=3)
    folder.mkdir(parents=True, exist_ok=True)
    for number, rows in subtasks.items():
        if len(rows):
            name = f"{run.about.language.upper()}_subtask{number}.jsonl"
            with replacing(folder / name) as scratch:
                rows.write_ndjson(scratch)


def scores(run: Run, gold: pl.DataFrame) -> dict[str, Any]:
    """Those of whichever subtask the `gold` is for, or none. Only subtask 1's has periods."""
    is_binary = gold["sense"].is_in(["0", "1"]).all() and "entries" in run.tables
    if "target" not in gold or not ("period" in gold or is_binary):
        return {}
    uses = gold.join(_answers(run), ["target", "id"])
    return _of_subtask_1(uses) if "period" in gold else _of_subtask_2(uses.drop_nulls("is_defined"))


def _of_subtask_1(uses: pl.DataFrame) -> dict[str, Any]:
    bcubed, distances = [], list[tuple[float, ...]]()
    for word in uses.partition_by("target"):
        labels = word["sense"].str.split(" ").to_list()
        names = sorted({label for some in labels for label in some})
        gold = np.array([[name in some for name in names] for some in labels], int)
        induced = np.unique(word["induced"], return_inverse=True)[1]
        periods = sorted({*word["period"]}, key=lambda label: (re.findall(r"\d{4}", label), label))
        period = word["period"].cast(pl.Enum(periods)).to_physical().to_numpy().astype(int)
        bcubed.append(semeval.bcubed(gold, induced).f1)
        both = gold, one_hot(induced, induced.max() + 1)
        distances += zip(*(semeval.distances(senses, period) for senses in both), strict=True)
    varies = len(distances) > 2 and np.ptp(distances, axis=0).all()
    rho = float(spearmanr(distances).statistic) if varies else None
    return {"semeval_bcubed_f1": float(np.mean(bcubed)), "semeval_spearman": rho} if bcubed else {}


def _of_subtask_2(uses: pl.DataFrame) -> dict[str, Any]:
    true, said = pl.col("sense") == "1", pl.col("is_defined")
    words = uses.group_by("target").agg(right=(true & said).sum(), either=true.sum() + said.sum())
    f1 = ratio(2 * words["right"].to_numpy(), words["either"].to_numpy())
    return {"semeval_f1": float(f1.mean())} if len(f1) else {}


def _answers(run: Run) -> pl.DataFrame:
    """A row for every use. One without a sense has the sense 0."""
    parts = []
    for target in run.targets():
        uses, entry = target.whole.all_uses, run.judgement(target.name).entry_senses
        periods = carried.column(uses, "period_label")
        induced = pl.col("sense").fill_null(0)
        defined = [sense or -1 for sense in entry.values()]
        parts.append(
            tables.target_assignments(target).select(
                "target",
                "id",
                period_label=pl.col("year").cast(pl.String) if periods is None else periods,
                induced=induced,
                is_defined=induced == defined[0] if len(defined) == 1 else pl.lit(None, pl.Boolean),
            )
        )
    return pl.concat(parts)
