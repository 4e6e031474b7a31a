"""Decoys: other words of the user's corpus, fitted as they are and with a sense planted in them.

Their late clusters are known to be new senses or not, and so calibrate the onsets of the targets.
"""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.findings.target import Target

WORDS, USES = 8, 250
_COMMONEST = 1000  # The rarer half of these words may serve.
_FEWEST_CANDIDATES = 100
_ONSETS = 0.2, 0.7  # A planted sense starts after such a part of its host's uses.
_PLANTED = "planted"


class Decoys(NamedTuple):
    """Stands in for a `Corpus`."""

    frames: Mapping[str, pl.DataFrame]

    @property
    def sizes(self) -> dict[str, int]:
        return {name: len(uses) for name, uses in self.frames.items()}

    def uses(self, target: str) -> pl.DataFrame:
        return self.frames[target]


def choose(word_counts: pl.DataFrame) -> list[str]:
    """By the corpus alone, so that no target's result depends on which others were asked for."""
    if word_counts["time"].drop_nulls().n_unique() < 2:
        return []
    totals = word_counts.group_by("word").agg(pl.sum("count"))
    usable = totals.filter(pl.col("count") >= USES, pl.col("word").str.contains(r"^\p{L}{4,}$"))
    common = usable.sort("count", "word", descending=True)["word"].head(_COMMONEST)
    if len(common) < _FEWEST_CANDIDATES:
        return []
    candidates = _steadiest_first(common[len(common) // 2 :], word_counts)
    return sorted(candidates[: len(candidates) // 4], key=_digest)[:WORDS]


def _steadiest_first(words: pl.Series, word_counts: pl.DataFrame) -> pl.Series:
    """A word whose frequency moved may well have changed, and would be no decoy.

    The measure is the Kolmogorov distance between the times of its uses and of all words.
    """
    counts, count = word_counts.drop_nulls("time"), pl.col("count").cast(pl.Int64)
    so_far = count.cum_sum() / count.sum()
    of_all_words = (
        counts.group_by("time").agg(count.sum()).sort("time").select("time", of_all_words=so_far)
    )
    grid = words.to_frame().join(of_all_words, how="cross").join(counts, ["word", "time"], "left")
    gaps = (
        grid.fill_null(0)
        .sort("time")
        .group_by("word")
        .agg(gap=(so_far - pl.col("of_all_words")).abs().max())
    )
    return gaps.sort("gap", "word")["word"]


def plant(uses: Mapping[str, pl.DataFrame], unit: Unit) -> Decoys:
    """Each word alone, and as the host of the next one's uses from some time on."""
    samples = {word: _sample(rows) for word, rows in uses.items()}
    words, frames = list(samples), dict(samples)
    parts = np.linspace(*_ONSETS, len(words))
    for host, donor, part in zip(words, words[1:] + words[:1], parts, strict=True):
        onset = unit.of(samples[host]).quantile(part)
        planted = samples[donor].filter(unit.of(samples[donor]) > onset)
        planted = planted.with_columns(word=pl.lit(host), sense=pl.lit(_PLANTED))
        frames[f"{host}+{donor}"] = pl.concat([samples[host], planted])
    return Decoys(frames)


def is_planted(target: Target, sense: int) -> bool:
    planted = (target.uses["sense"] == _PLANTED).to_numpy()
    return bool(planted[target.assigned == sense].mean() > 0.5)


def _sample(uses: pl.DataFrame) -> pl.DataFrame:
    """At random, so that the word keeps its rise and fall."""
    rows = np.sort(np.random.default_rng(0).permutation(len(uses))[:USES])
    return uses[rows].with_columns(sense=pl.lit("host"))


def _digest(word: str) -> bytes:
    return hashlib.sha256(word.encode()).digest()
