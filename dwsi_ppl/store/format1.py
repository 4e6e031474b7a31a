"""Opening a run of format 1, which kept its findings only in the tables that it showed."""

import json
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from dwsi_ppl.errors import DwsiWarning
from dwsi_ppl.files import unguarded
from dwsi_ppl.findings.tables import FINDINGS
from dwsi_ppl.store.run import Run, judged, posterior_file

RULES = {
    "sense_count": {"fewest_uses": 2, "price": 0.5, "least_gain": 0.125, "most_gain": 0.7},
    "onset": {"claim": 0.5, "fewest_documents": 3, "fewest_expected": 3},
    "drift": {
        "near": 5,
        "drift": 0.3,
        "beyond_drift": 0.5,
        "anchor_lift": 10,
        "anchor_uses": 5,
        "anchor_documents": 3,
        "growths": [1, 2, 10],
        "anchored": [0.5, 0.41, 0.3],
        "most_before": 0.035,
        "least_after": 0.25,
        "fewest_before": 25,
        "dwindled": 0.5,
        "too_alike": 0.9,
    },
    "verdict": {"stable": 0.5},
}
_NEVER_NULL = ("message", "onset_note", "top_words")


def upgraded(senses: dict[str, Any]) -> dict[str, Any]:
    """The fields of `Senses`. A site keeps the repeated draws that its posterior file has."""
    if "scalars" not in senses:
        return senses
    draws, scalars = np.arange(senses["share_draws"].shape[1]), senses.pop("scalars")
    sites = {name: own[:, draws % own.shape[1]] for name, own in scalars.items()}
    return senses | {"sites": sites, "site_axes": {name: [] for name in sites}, "log_ratios": None}


def with_saved_tables(run: Run, folder: Path) -> Run:
    try:
        found = {
            name: _read(folder / f"{name}.tsv", schema, run) for name, schema in FINDINGS.items()
        }
        _check(found, run)
    except (OSError, ValueError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        message = (
            f"the tables in {folder} are not as they were saved ({cause}), so they are made anew"
        )
        warnings.warn(message, DwsiWarning, stacklevel=4)
        return run

    for name in run.judgements:  # findings leave the user's names out
        senses = judged(run.read(run.stems[name]), {"merged": run.merges(name)}).senses
        names = pl.DataFrame(
            {"target": name, "sense": senses.ids, "name": senses.names},
            schema_overrides={"name": pl.String},
        )
        found["senses"] = found["senses"].update(names, ["target", "sense"], include_nulls=True)
    return replace(run, found=found)


def _read(path: Path, schema: pl.Schema, run: Run) -> pl.DataFrame:
    table = pl.read_csv(path.read_bytes(), separator="\t", infer_schema=False)
    table = table.select(*schema).with_columns(unguarded(pl.all())).cast(schema)
    merges = {name: json.dumps(run.merges(name)) for name in run.stems}
    return table.sort([key for key in ("target", "sense", "year") if key in schema]).with_columns(
        pl.col(name for name in _NEVER_NULL if name in schema).fill_null(""),
        merged=pl.col("target").replace_strict(merges, return_dtype=pl.String),
    )


def _check(found: dict[str, pl.DataFrame], run: Run) -> None:
    fitted = found["targets"].filter(status="ok").select("target", "senses", "posterior").rows()
    counts = {name: senses for name, senses, _ in fitted}
    listed = (
        found[table].group_by("target").agg(pl.n_unique("sense"))
        for table in ("senses", "prevalence")
    )
    if len(found["targets"]) != len(run.stems) or any(dict(t.rows()) != counts for t in listed):
        raise ValueError("rows are missing")
    if any(file != posterior_file(run.stems[name], run.merges(name)) for name, _, file in fitted):
        raise ValueError("they are of another fit, or of other merges")
