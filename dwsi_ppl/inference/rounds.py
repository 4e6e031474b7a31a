"""Running a sampler in rounds, until its chains have mixed.

If chains have not mixed, their first round becomes warm-up, since only later ones can jump between
modes. Then they run twice as long each time, and are thinned to the same number of draws. So only a
hard target pays for its difficulty, and every target's posterior has one size.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import numpy as np

from dwsi_ppl.inference import mixing
from dwsi_ppl.settings import Settings

ROUND = 100  # A program makes so many draws for each chain.
_STAGES = (0, 1), (1, 1), (1, 2), (1, 4), (1, 8), (1, 16)  # Rounds of warm-up, and the thinning.


class Draws(NamedTuple):
    """One target's. All arrays begin with [chains, draws], and have no padding."""

    sites: dict[str, np.ndarray]
    shares: np.ndarray  # [chains, draws, periods, senses]
    diverged: np.ndarray


# Given the numbers of some targets and that of a round, it takes their chains on by that round.
Advance = Callable[[Sequence[int], int], list[Draws]]


def until_mixed(advance: Advance, targets: int, settings: Settings) -> list[Draws]:
    rules, unmixed, done = settings.rules.verdict, list(range(targets)), 0
    rounds: list[list[Draws]] = [[] for _ in unmixed]
    kept: dict[int, Draws] = {}
    can_be_enough = settings.restarts * settings.draws >= 2 * rules.ess
    for warm_up, thinning in _STAGES:
        while unmixed and (done - warm_up) * ROUND < thinning * settings.draws:
            done += 1
            for number, drawn in zip(unmixed, advance(unmixed, done), strict=True):
                rounds[number].append(drawn)
        kept |= {n: _thinned(rounds[n], thinning, settings.draws) for n in unmixed}
        if not can_be_enough or (warm_up, thinning) == _STAGES[-1]:
            break
        unmixed = [n for n in unmixed if not mixing.is_enough(kept[n].sites, rules)]
    return [kept[number] for number in range(targets)]


def _thinned(rounds: list[Draws], thinning: int, draws: int) -> Draws:
    def thin(*parts: np.ndarray) -> np.ndarray:
        return np.concatenate(parts, axis=1)[:, thinning - 1 :: thinning][:, -draws:].copy()

    return jax.tree.map(thin, *rounds)
