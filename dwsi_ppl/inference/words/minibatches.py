"""Splitting a target's uses into minibatches of one padded size, and joining their results."""

from typing import NamedTuple

import numpy as np

from dwsi_ppl.arrays import EMPTY, NO_LABEL
from dwsi_ppl.inference.padding import BLOCK, AnyArray, pad_rows, round_up
from dwsi_ppl.inference.problem import Problem

FEWEST_BATCHES = 8  # With fewer, each would be scored by too small a part of the other uses.
BATCHES_PER_BLOCK = 32


class Minibatches(NamedTuple):
    """Some of a target's uses, as a program takes them."""

    words: AnyArray  # [batches, slots, uses]
    present: AnyArray  # [batches, slots, uses]
    period: AnyArray  # [batches, uses]
    encodings: AnyArray  # [batches, uses, features + 1]: the last is 1 for a use that has any
    labels: AnyArray  # [batches, uses], as in `Data`. The search has None.


class Batching(NamedTuple):
    """Which use goes into which minibatch."""

    rows: np.ndarray  # [batches, batch size]: the row of a use, or `uses` in an empty place
    uses: int

    @classmethod
    def evenly(cls, uses: int, blocks: int = 1) -> "Batching":
        """The uses keep their order. There is room for so many `blocks` of them."""
        size = BLOCK // BATCHES_PER_BLOCK
        batches = max(-(-uses // size), FEWEST_BATCHES)
        edges = np.arange(batches + 1) * uses // batches
        rows = edges[:-1, None] + np.arange(size)
        rows = np.where(rows < edges[1:, None], rows, uses)
        return cls(pad_rows(rows, blocks * BATCHES_PER_BLOCK, uses), uses)

    @property
    def filled(self) -> np.ndarray:
        """[batches]: which have any use."""
        return self.rows[:, 0] < self.uses

    def split(self, per_use: np.ndarray, empty: int = 0) -> np.ndarray:
        """From [uses, ...] to [batches, batch size, ...]. Missing rows are `empty` too."""
        return pad_rows(per_use[: self.uses], self.uses + 1, empty)[self.rows]

    def join(self, batched: np.ndarray) -> np.ndarray:
        """The reverse of `split`."""
        return batched[self.rows < self.uses]

    def minibatches(self, problem: Problem, first: int = 0) -> Minibatches:
        """Those of the uses from the row `first` on."""
        uses = problem.take(slice(first, first + self.uses))
        words = self.split(uses.words[:, used_slots(problem)], EMPTY).swapaxes(1, 2)
        encodings = np.zeros((len(uses), 0), np.float32)
        if uses.encodings is not None:
            is_encoded = np.isfinite(uses.encodings[:, :1])
            encodings = np.hstack([np.nan_to_num(uses.encodings), is_encoded], dtype=np.float32)
        return Minibatches(
            words=words.clip(0),
            present=words != EMPTY,
            period=self.split(uses.period.astype(np.int32)),
            encodings=self.split(encodings),
            labels=self.split(uses.labels, NO_LABEL),
        )


def used_slots(problem: Problem) -> np.ndarray:
    """The slots that may hold a word. Snippets are often far shorter than the window."""
    window = problem.words.shape[1] // 2
    return np.flatnonzero(np.arange(2 * window) % window < round_up(problem.farthest_word, 5, 3))
