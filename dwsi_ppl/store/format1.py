"""Opening a run of format 1, which kept its findings only in the tables that it showed."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from dwsi_ppl.errors import DwsiWarning
from dwsi_ppl.files import unguarded
from dwsi_ppl.findings import onsets
from dwsi_ppl.findings.dating import late_starts
from dwsi_ppl.findings.tables import FINDINGS
from dwsi_ppl.store.run import Run, judged

RULES = {
    "sense_count": {"fewest_uses": 2, "price": 0.5, "least_gain": 0.125, "most_gain": 0.7},
    "onset": {"claim": 0.5, "fewest_documents": 3, "fewest_expected": 3},
    "verdict": {"stable": 0.5},
}
_ADDED = (
    "substitutes",
    "late_probability",
    "late_year",
    "onset_kind",
    "added",
    "reprints",
    "name_probability",
)
_NEVER_NULL = ("message", "onset_note", "top_words")


def upgraded(senses: dict[str, Any]) -> dict[str, Any]:
    """The fields of `Senses`. A site keeps the repeated draws that its posterior file has."""
    if "scalars" not in senses:
        return senses
    draws, scalars = np.arange(senses["share_draws"].shape[1]), senses.pop("scalars")
    sites = {name: own[:, draws % own.shape[1]] for name, own in scalars.items()}
    if projection := senses["predictor"].pop("projection"):
        senses["predictor"]["projections"] = {"passage": projection}
    return senses | {"sites": sites, "site_axes": {name: [] for name in sites}, "log_ratios": None}


def with_saved_tables(run: Run, folder: Path) -> Run:
    renamed = {n: table.rename({"year": "time"}, strict=False) for n, table in run.corpus.items()}
    run = replace(run, corpus=renamed)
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
    found["targets"] = found["targets"].with_columns(reprints=pl.lit(0, pl.Int64))
    return replace(run, found=found | {"senses": _with_added_columns(found["senses"], run)})


def _with_added_columns(senses: pl.DataFrame, run: Run) -> pl.DataFrame:
    """The late starts come from the saved draws, and the kinds from the saved claims."""
    rows = [
        (target.name, sense, start.probability, start.time)
        for target in run.fitted_targets()
        for sense, start in zip(target.senses.ids, late_starts(target), strict=True)
    ]
    late = pl.DataFrame(rows, senses["target", "sense", *_ADDED[1:3]].schema, orient="row")
    kinds = {
        onsets.IS_DRIFT: onsets.ERA,
        onsets.TOO_NARROW: onsets.THIN,
        onsets.TOO_THIN: onsets.THIN,
    }
    unclaimed = pl.col("onset_note").replace_strict(kinds, default="")
    return senses.update(late, ["target", "sense"]).with_columns(
        pl.col("late_probability").round(6),
        substitutes=pl.lit(""),
        added=False,
        onset_kind=pl.when(pl.col("onset_year").is_null())
        .then(unclaimed)
        .otherwise(pl.lit(onsets.NEW_SENSE)),
    )


def _read(path: Path, schema: pl.Schema, run: Run) -> pl.DataFrame:
    table = pl.read_csv(path.read_bytes(), separator="\t", infer_schema=False)
    table = table.with_columns(unguarded(pl.all()), **dict.fromkeys(_ADDED))
    table = table.select(*schema).cast(schema)
    editions = {name: run.edition(name) for name in run.stems}
    return table.sort([key for key in ("target", "sense", "year") if key in schema]).with_columns(
        pl.col(name for name in _NEVER_NULL if name in schema).fill_null(""),
        edition=pl.col("target").replace_strict(editions, return_dtype=pl.String),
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
    if any(file != run.posterior_file(name) for name, _, file in fitted):
        raise ValueError("they are of another fit, or of other merges")
