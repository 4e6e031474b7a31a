"""Dealing a target's uses into minibatches of one padded size, and gathering their results."""

from typing import NamedTuple

import numpy as np

from dwsi_ppl.inference.problem import Numbers, Problem, pad, round_up

FEWEST = 8  # minibatches, so that each is scored by most of the others
IN_A_BLOCK = 16


class Minibatches(NamedTuple):
    """Some of a target's uses, with an axis for the minibatches. Senses play no part."""

    words: Numbers  # [batches, slots, uses]
    present: Numbers
    period: Numbers  # [batches, uses]
    encodings: Numbers  # [batches, uses, features + 1]: the last is 1 for a use that has any
    labels: Numbers  # [batches, uses]: as in `Data`; None in the search


class Deal(NamedTuple):
    places: np.ndarray  # [batches, batch size]: which use goes where. An empty place holds `uses`
    uses: int

    @classmethod
    def of(cls, uses: int, block: int, blocks: int = 1) -> "Deal":
        """Evenly, and in order. There is room for `blocks` of `block` uses each."""
        size = block // IN_A_BLOCK
        batches = max(-(-uses // size), FEWEST)
        edges = np.arange(batches + 1) * uses // batches
        places = edges[:-1, None] + np.arange(size)
        return cls(
            pad(np.where(places < edges[1:, None], places, uses), blocks * IN_A_BLOCK, uses), uses
        )

    @property
    def filled(self) -> np.ndarray:
        return self.places[:, 0] < self.uses

    def dealt(self, per_use: np.ndarray, empty: int = 0) -> np.ndarray:
        """Uses that `per_use` does not reach are `empty` too."""
        return pad(per_use[: self.uses], self.uses + 1, empty).take(self.places, 0)

    def gathered(self, rows: np.ndarray) -> np.ndarray:
        return rows.reshape(-1, *rows.shape[2:]).compress(self.places.ravel() < self.uses, 0)

    def minibatches(self, problem: Problem, first: int = 0) -> Minibatches:
        uses = problem.take(slice(first, first + self.uses))
        words = self.dealt(uses.words[:, slots(problem)], -1).swapaxes(1, 2)
        encodings = np.zeros((len(uses), 0), np.float32)
        if uses.encodings is not None:
            known = np.isfinite(uses.encodings[:, :1])
            encodings = np.hstack([np.nan_to_num(uses.encodings), known], dtype=np.float32)
        period = self.dealt(uses.period.astype(np.int32))
        labels = self.dealt(uses.observed, -1)
        return Minibatches(words.clip(0), words >= 0, period, self.dealt(encodings), labels)


def slots(problem: Problem) -> np.ndarray:
    """Those worth visiting. Snippets are often far shorter than the window."""
    window = problem.words.shape[1] // 2
    return np.flatnonzero(np.arange(2 * window) % window < round_up(problem.reach, 5, 3))
