"""Applying a seeds file to a run."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

import pandas as pd

from dwsi_ppl.corpus.options import FilePath
from dwsi_ppl.corrections.seeding import seeded
from dwsi_ppl.corrections.seeds_file import SeedsFile
from dwsi_ppl.errors import InputError
from dwsi_ppl.runtime.as_fitted import pretrained_of
from dwsi_ppl.runtime.jobs import Fitter
from dwsi_ppl.store import record
from dwsi_ppl.store.run import Run


def is_record(seeds: FilePath | pd.DataFrame | None) -> bool:
    """Whether it is a run's judgements.json, or a backup of one."""
    return isinstance(seeds, str | Path) and Path(seeds).match(record.FILE.replace(".", "*."))


def added_seeds(run: Run, fitter: Fitter, seeds: FilePath | pd.DataFrame) -> Run:
    if is_record(seeds):
        raise InputError(f"{seeds} is a record of judgements. Give it to `dwsi fit --seeds`")
    return with_seeds(run, fitter, SeedsFile.read(seeds).among(run.stems), run.stems)


def with_seeds(run: Run, fitter: Fitter, file: SeedsFile, seen: Collection[str]) -> Run:
    """The targets whose senses the user may have `seen` keep their ids."""
    for name in file.targets:
        seeds = file.of(name, (target := run.stored(name)).all_uses)
        seeds = seeds._replace(rows=target.originals[seeds.rows])
        run = seeded(run, fitter, name, seeds, partial(pretrained_of, run), name in seen)
    return run
