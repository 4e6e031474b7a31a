"""The labelled data of an experiment, and how much of it is real."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from dwsi_ppl.corpus.gather import gather
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.errors import InputError
from dwsi_ppl.eval.scores import Gold
from experiments import addresses, paper_corpus
from experiments.labelled import Labelled, labelled_targets, spans_years

PSEUDO_WORDS = (
    "Real text and years, from the State of the Union addresses. The senses are artificial: "
    "each target is two unrelated words merged into one."
)
SIMULATED = "Simulated words and senses, from experiments/paper_corpus.py. None of it is real text."
BY_FILE_NAME = {
    "bank.tsv": "Real text, years and labels (Zafar & Nicholls 2022).",
    "greek.tsv": "Real text, years and labels, as distributed with EDiSC.",
    "wiki_dated.tsv": "Real text and labels (CoarseWSD-20), with invented years.",
}
UNKNOWN = "Text, years and labels are as the file gives them, and not from our simulator."


class Dataset(NamedTuple):
    name: str
    origin: str
    inputs: Path | pd.DataFrame
    targets: dict[str, Labelled]

    def describe(self) -> str:
        golds = [target.gold for target in self.targets.values()]
        senses, uses = sum(len(g.names) for g in golds), sum(len(g.senses) for g in golds)
        sizes = f"targets {len(golds):,}, gold senses {senses:,}, labelled uses {uses:,}"
        return f"{self.name}: {sizes}. {self.origin}"

    def example(self, wanted: str | None) -> str:
        """The target to show in detail: by default, that with most uses of lesser senses."""

        def interest(gold: Gold) -> tuple[bool, int]:
            return spans_years(gold), len(gold.senses) - np.bincount(gold.senses).max()

        if wanted is None:
            return max((target.gold for target in self.targets.values()), key=interest).target
        if wanted not in self.targets:
            some = ", ".join(list(self.targets)[:20])
            raise InputError(f"--example must be a labelled target ({some}), not '{wanted}'")
        return wanted


def read_dataset(path: Path | None) -> Dataset:
    """A file of uses, or else the pseudo-words."""
    inputs = addresses.pseudo_words() if path is None else path
    with gather(inputs, ReadOptions()) as corpus:
        targets = labelled_targets(corpus)
        first_id = next(corpus.batches())["id"][0]
    if path is None:
        return Dataset("pseudo-words", PSEUDO_WORDS, inputs, targets)
    simulated = first_id.startswith(paper_corpus.SOURCE)
    origin = SIMULATED if simulated else BY_FILE_NAME.get(path.name, UNKNOWN)
    return Dataset(path.resolve().stem, origin, inputs, targets)
