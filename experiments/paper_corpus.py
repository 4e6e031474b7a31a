"""Simulate a table of uses with the shape of the paper's corpus, whose text is not public.

python experiments/paper_corpus.py --out FILE [--counts counts.tsv] [--scale 1.0] [--seed 0]
python experiments/paper_corpus.py --out FILE --targets 5000 --uses 200

A use has one sense. Each of its words comes from the language at large, or from the theme of one
of the target's senses: usually its own. All are Zipfian. The words do not drift.
"""

import math
import sys
from collections.abc import Iterator, Sequence
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import polars as pl

from dwsi_ppl.errors import InputError
from dwsi_ppl.features.stop_words import ENGLISH
from dwsi_ppl.files import write_table
from experiments import sense_counts
from experiments.command import at_least, parser_for, run_command

SOURCE = "simulated"  # every id starts with this
WINDOW = 5
# The parts of a use's words from its own theme, and from the others. With these, knowing the sense
# helps to predict words about as much as it does in real text.
OWN, BORROWED = 0.55, 0.08
BATCH = 200_000  # uses


class Zipf(NamedTuple):
    """Ranks whose probability falls as 1 / (rank + shift)."""

    size: int
    shift: float

    def probs(self) -> np.ndarray:
        cumulative = np.log1p(np.arange(self.size + 1) / self.shift)
        return np.diff(cumulative) / cumulative[-1]

    def ranks(self, quantiles: np.ndarray) -> np.ndarray:
        ranks = self.shift * (np.exp(quantiles * math.log1p(self.size / self.shift)) - 1)
        return ranks.astype(np.int32).clip(0, self.size - 1)


LEXICON = Zipf(60_000, 5.0)  # with stop words gone, no word towers over the rest
THEME = Zipf(300, 1.0)  # but a sense has its few telling words


class Language:
    """The words of one target's senses."""

    def __init__(self, senses: int, random: np.random.Generator) -> None:
        self.themes = np.array(
            [random.choice(LEXICON.size, THEME.size, False) for _ in range(senses)]
        )

    def sample(self, senses: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Word ids [uses, slots] for uses of these senses."""
        origin, quantile = random.random((2, len(senses) * 2 * WINDOW), np.float32)
        words = LEXICON.ranks(quantile)
        themed = np.flatnonzero(origin < OWN + BORROWED)
        count = len(self.themes)
        away = (origin[themed] >= OWN) * random.integers(1, max(count, 2), len(themed))
        theme = (senses[themed // (2 * WINDOW)] + away) % count
        words[themed] = self.themes[theme, THEME.ranks(quantile[themed])]
        return words.reshape(len(senses), -1)

    def word_probs(self) -> np.ndarray:
        """P(W|S) as [senses, lexicon]: what an oracle knows."""
        themes = np.zeros((len(self.themes), LEXICON.size))
        np.put_along_axis(themes, self.themes, THEME.probs(), axis=1)
        others = (themes.sum(0) - themes) / (len(themes) - 1) if len(themes) > 1 else themes
        return OWN * themes + BORROWED * others + (1 - OWN - BORROWED) * LEXICON.probs()


def spellings() -> pl.Series:
    syllables = map("".join, product("bdfgklmnprstvz", "aeiou"))
    words = map("".join, product(syllables, repeat=3))
    return pl.Series(list(islice((word for word in words if word not in ENGLISH), LEXICON.size)))


def simulate(counts: pl.DataFrame, scale: float = 1.0, seed: int = 0) -> Iterator[pl.DataFrame]:
    """Frames of `id target year sense left word right`, for a table from `sense_counts`."""
    random, lexicon = np.random.default_rng(seed), spellings()
    counts = sense_counts.scaled(counts, scale, random)
    if counts.is_empty():
        raise InputError(f"the counts give no uses at a scale of {scale}")
    done = 0
    for cells in counts.partition_by("target"):
        senses = cells["sense"].rank("dense").to_numpy() - 1
        language = Language(senses.max() + 1, random)
        cell_of_use = random.permutation(np.arange(len(cells)).repeat(cells["count"].to_numpy()))
        for batch in np.split(cell_of_use, range(BATCH, len(cell_of_use), BATCH)):
            slots = [lexicon.gather(ids) for ids in language.sample(senses[batch], random).T]
            yield cells[batch].select(
                pl.format(SOURCE + "{}", pl.int_range(done, done + len(batch))).alias("id"),
                "target",
                "year",
                "sense",
                left=pl.concat_str(slots[:WINDOW], separator=" "),
                word="target",
                right=pl.concat_str(slots[WINDOW:], separator=" "),
            )
            done += len(batch)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a .parquet or .tsv file")
    shape = parser.add_mutually_exclusive_group()
    shape.add_argument("--counts", type=Path, help="a table of target, sense, year and count")
    shape.add_argument("--targets", type=at_least(1), help="this many targets of equal size")
    parser.add_argument("--uses", type=at_least(1), help="of each of the --targets")
    parser.add_argument("--scale", type=at_least(0, float), default=1.0, help="of all counts")
    parser.add_argument("--seed", type=at_least(0), default=0)
    options = parser.parse_args(arguments)
    if options.out.suffix not in (".parquet", ".tsv"):
        parser.error(f"--out must end in .parquet or .tsv, not {options.out.name}")
    if (options.targets is None) != (options.uses is None):
        parser.error("--targets and --uses go together")

    random = np.random.default_rng([options.seed, 1])  # a stream apart from that of the words
    if options.counts:
        counts = sense_counts.read_counts(options.counts)
    elif options.targets:
        counts = sense_counts.invented(np.full(options.targets, options.uses), random)
    else:
        counts = sense_counts.paper_like(random)
    options.out.parent.mkdir(parents=True, exist_ok=True)
    write_table(options.out, simulate(counts, options.scale, options.seed))
    uses = options.scale * counts["count"].to_numpy().sum()
    print(f"Wrote about {uses:,.0f} simulated uses to {options.out}")


if __name__ == "__main__":
    run_command(main)
