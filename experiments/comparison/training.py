"""Fitting a system into its run folder, and remembering how long that first took."""

import json
import math
import time
from pathlib import Path
from typing import Any, NamedTuple

from dwsi_ppl import fit
from dwsi_ppl.corpus.gather import Inputs, gather
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.files import replacing, write_table
from dwsi_ppl.models.registry import MODELS
from dwsi_ppl.runtime.preparation import reach
from dwsi_ppl.store.folder import open_run
from dwsi_ppl.store.run import Run
from experiments.comparison.systems import System

UNDATED_COLUMNS = ("id", "target", "sense", "document", "left", "word", "right")


class Training(NamedTuple):
    run: Run
    seconds: float  # NaN if the fit was pieced together over several calls
    reused: bool


def train(system: System, inputs: Inputs, out: Path, seed: int, refit: bool) -> Training:
    folder = out / "runs" / system.folder
    if not system.sees_years:
        inputs = without_years(inputs, out / "inputs" / "undated.parquet")
    if refit:
        for file in [*folder.glob("store/*.zip"), *folder.glob("posterior/*.nc")]:
            file.unlink()
    stored = {file.stem for file in folder.glob("store/*.zip")}

    began = time.perf_counter()
    # The paper compares models on the same words.
    options: dict[str, Any] = {"lm": False, **system.options}
    fit(inputs, out=folder, seed=seed, overwrite=True, progress=True, **options)
    seconds = time.perf_counter() - began

    run, record = open_run(folder), folder / "training.json"
    if stored.isdisjoint(run.stems.values()):
        with replacing(record) as scratch:
            scratch.write_text(json.dumps({"seconds": seconds, "targets": run.stems}))
        return Training(run, seconds, reused=False)
    first = json.loads(record.read_text()) if record.exists() else {}
    remembered = first["seconds"] if first.get("targets") == run.stems else math.nan
    return Training(run, remembered, reused=True)


def without_years(inputs: Inputs, path: Path) -> Path:
    with gather(inputs, ReadOptions(reach=reach(MODELS["onset"].options.window))) as corpus:
        write_table(path, (uses.select(UNDATED_COLUMNS) for uses in corpus.batches()))
    return path
