"""A peer as a whole command: read, tokenise, fit each target, and write the labels.

python -m experiments.speed.peer_command JOB, where JOB is a `Job` in JSON.
"""

import json
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from dwsi_ppl.arrays import EMPTY
from dwsi_ppl.features.periods import choose_periods
from experiments.speed.contexts import Contexts, read_contexts
from experiments.speed.samplers import PEERS, Documents, trace


class Job(NamedTuple):
    peer: str
    data: str
    out: str  # a folder, which gets one .npz file per target, numbered in the order of starting
    checkpoints: tuple[int, ...]
    processes: int  # each fits one target at a time
    threads: int  # in each process
    most_words: int
    most_periods: int


def fit_target(job: Job, number: int, name: str, contexts: Contexts) -> None:
    began = time.perf_counter()
    known = (contexts.words != EMPTY).any(1)
    years = contexts.years[known]
    period = choose_periods(years, None, job.most_periods).of(years)
    documents = Documents(
        [
            [contexts.vocabulary[w] for w in row.tolist() if w != EMPTY]
            for row in contexts.words[known]
        ],
        np.unique(period, return_inverse=True)[1].tolist(),
        contexts.senses,
    )
    found = trace(PEERS[job.peer].sampler(documents, job.threads), job.checkpoints)

    commonest = np.array([np.bincount(row).argmax() for row in found.labels], np.int16)
    labels = commonest[:, None].repeat(len(known), axis=1)  # for uses without a known word
    labels[:, known] = found.labels
    busy = time.perf_counter() - began
    setup = busy - found.sweeping[-1] - found.labelling.sum()
    np.savez(
        Path(job.out, f"{number:08}.npz"),
        name=name,
        labels=labels,
        busy=busy,
        sweeping=found.sweeping,
        needed=setup + found.sweeping + found.labelling,  # had it stopped at each checkpoint
    )


def main(job: Job) -> None:
    targets = enumerate(read_contexts(job.data, job.most_words))
    Parallel(job.processes, batch_size=1)(
        delayed(fit_target)(job, number, *target) for number, target in targets
    )


if __name__ == "__main__":
    main(Job(*json.loads(sys.argv[1])))
