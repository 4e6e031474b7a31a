"""How many uses each sense has in each year: tables with the columns of `COLUMNS`."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from dwsi_ppl.errors import InputError

COLUMNS = pl.Schema(
    {"target": pl.String, "sense": pl.String, "year": pl.Int32, "count": pl.Float64}
)

PAPER_TARGETS, PAPER_USES = 188, 24_000_000
YEARS = np.arange(1945, 2019)
GROWTH = 0.05  # of the literature, per year
SIZE_SPREAD = 1.4  # deviation of the targets' log sizes
THREE_SENSES = 0.08  # the part of the targets that have a third sense
LATE = 0.5  # the chance that a sense after the first emerges within the span


def read_counts(path: Path) -> pl.DataFrame:
    wanted = f"{path}: needs rows with {', '.join(COLUMNS)}, separated by tabs"
    try:
        table = pl.read_csv(path.read_bytes(), separator="\t", infer_schema=False)
        counts = table.select(*COLUMNS).cast(COLUMNS)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{wanted} ({str(error).splitlines()[0]})") from None
    if len(counts.drop_nulls()) < len(counts) or not counts["count"].is_between(0, 1e9).all():
        raise InputError(f"{wanted}, with no empty cell and counts from 0 to a billion")
    return counts


def paper_like(random: np.random.Generator) -> pl.DataFrame:
    """Invented counts of the paper's shape: as many targets and uses, and as unequal."""
    sizes = random.lognormal(0, SIZE_SPREAD, PAPER_TARGETS)
    return invented(PAPER_USES * sizes / sizes.sum(), random)


def invented(sizes: np.ndarray, random: np.random.Generator) -> pl.DataFrame:
    """Targets with these numbers of uses."""
    return pl.concat(
        _target(f"target{number}", round(size), random) for number, size in enumerate(sizes, 1)
    )


def _target(name: str, uses: int, random: np.random.Generator) -> pl.DataFrame:
    senses = 2 + (random.random() < THREE_SENSES)
    weights = random.lognormal(size=(senses, 1)) * np.exp(GROWTH * (YEARS - YEARS[0]))
    for later in weights[1:]:
        if random.random() < LATE:
            age = YEARS - random.choice(YEARS[10:-10])
            later *= (age >= 0) * expit(age / random.uniform(0.5, 4) - 3)
    sense, year = np.indices(weights.shape).reshape(2, -1)
    count = random.multinomial(uses, weights.ravel() / weights.sum())
    table = pl.DataFrame({"target": name, "sense": sense + 1, "year": YEARS[year], "count": count})
    return table.cast(COLUMNS)


def scaled(counts: pl.DataFrame, factor: float, random: np.random.Generator) -> pl.DataFrame:
    """Whole counts, rounded up or down at random so that small ones are right on average."""
    rounded = np.floor(factor * counts["count"].to_numpy() + random.random(len(counts)))
    return counts.with_columns(count=rounded.astype(np.int64)).filter(pl.col("count") > 0)
