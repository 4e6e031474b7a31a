"""One timed and scored run of a system: ours, or a peer."""

import heapq
import json
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np

from dwsi_ppl.eval.scores import pooled, score_senses, sense_table
from dwsi_ppl.inference.problem import MOST_WORDS
from dwsi_ppl.models.registry import MODELS
from dwsi_ppl.store.about import About
from dwsi_ppl.store.folder import open_run
from experiments.labelled import Labelled, certain
from experiments.speed.contexts import WINDOW
from experiments.speed.peer_command import Job
from experiments.speed.process import Measured, run_python
from experiments.speed.samplers import PEERS

PILOT_SWEEPS = 10
Targets = Mapping[str, Labelled]
Arrays = dict[str, np.ndarray]


class Checkpoint(NamedTuple):
    seconds: float  # of the whole command, had it stopped here
    v_measure: float
    macro_f1: float


class Trial(NamedTuple):
    how: str
    checkpoints: list[Checkpoint]
    peak_bytes: int
    about: About | None = None  # from run.json

    @property
    def final(self) -> Checkpoint:
        return self.checkpoints[-1]

    def seconds_to(self, v_measure: float) -> float | None:
        return next((c.seconds for c in self.checkpoints if c.v_measure >= v_measure), None)


def scored(seconds: float, labels: Mapping[str, np.ndarray], targets: Targets) -> Checkpoint:
    """A target that a system left out counts as one sense."""
    rows = [
        score_senses(
            gold._replace(years=None), certain(labels.get(name, np.zeros(len(mask)))[mask])
        )
        for name, (gold, mask, _) in targets.items()
    ]
    scores = pooled(sense_table(rows))
    return Checkpoint(seconds, scores["v_measure_mean"], scores["macro_f1"])


def our_trial(
    model: str, senses: str, data: Path, targets: Targets, cache: Path | None, how: str
) -> Trial:
    """`dwsi fit` into a new folder. Without a `cache`, it has the user's own."""
    with tempfile.TemporaryDirectory() as out:
        dwsi = ["-c", "from dwsi_ppl.cli import main; main()"]
        settings = ["--model", model, "--senses", senses, "--window", str(WINDOW), "--no-lm"]
        variables = {"DWSI_CACHE": str(cache)} if cache else {}
        measured = run_python([*dwsi, "fit", data, "--out", out, *settings], variables)
        run = open_run(Path(out))
        labels = {target.name: target.assigned[target.originals] for target in run.fitted_targets()}
    result = scored(measured.seconds, labels, targets)
    return Trial(how, [result], measured.peak_bytes, run.about)


def peer_trial(name: str, data: Path, targets: Targets) -> Trial:
    checkpoints, cores = PEERS[name].checkpoints, joblib.cpu_count()
    job = Job(
        name, str(data), "", checkpoints, cores, 1, MOST_WORDS, MODELS["scan"].options.most_periods
    )
    if PEERS[name].threaded and cores > 1:
        job = min(job, job._replace(processes=1, threads=cores), key=_pilot_seconds)
    measured, fits = run_peer(job)

    # Reading the labels at the other checkpoints is our scoring, and not the peer's work.
    around = measured.seconds - makespan((fit["busy"] for fit in fits), job.processes)
    results = [
        scored(
            around + makespan((fit["needed"][index] for fit in fits), job.processes),
            {str(fit["name"]): fit["labels"][index] for fit in fits},
            targets,
        )
        for index in range(len(checkpoints))
    ]
    way = f"{job.threads} threads" if job.threads > 1 else f"{job.processes} processes"
    sweeps = f"{checkpoints[-1]} sweep{'s' * (checkpoints[-1] > 1)}"
    return Trial(f"{sweeps}, {way}", results, measured.peak_bytes)


def _pilot_seconds(job: Job) -> float:
    """The time of a few sweeps, after as many in which the sampler starts up."""
    _, fits = run_peer(job._replace(checkpoints=(PILOT_SWEEPS, 2 * PILOT_SWEEPS)))
    return makespan((np.ptp(fit["sweeping"]) for fit in fits), job.processes)


def run_peer(job: Job) -> tuple[Measured, list[Arrays]]:
    with tempfile.TemporaryDirectory() as out:
        described = json.dumps(job._replace(out=out))
        measured = run_python(["-m", "experiments.speed.peer_command", described])
        return measured, [_load(file) for file in sorted(Path(out).iterdir())]


def _load(file: Path) -> Arrays:
    with np.load(file) as arrays:
        return dict(arrays)


def makespan(seconds: Iterable[float | np.ndarray], workers: int) -> float:
    """When the last job ends, if each in turn goes to the first worker that is free."""
    free = [0.0] * workers
    for job in seconds:
        heapq.heapreplace(free, free[0] + float(job))
    return max(free)
