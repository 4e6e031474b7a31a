"""The onset model's posterior over time: each sense's start, and its shares.

The words of the senses are fitted blind to time, so that eras cannot pull senses their way. Given
those words, time is inferred here on a grid, one sense against the rest: for every start and
length of rise, a forward pass sums out the walk and the end, and paths are then drawn backwards.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from dwsi_ppl.findings.bands import SHARE_DRAWS, independence
from dwsi_ppl.findings.target import normalised, sums
from dwsi_ppl.inference.timing import Timing

MOST_STEPS = 80
_LEVELS = np.linspace(-6, 6, 41)  # a sense's log odds against the rest, while fully present
_LOG_SHARES = np.log(expit(np.linspace(-10, 6, 161)))  # where the likelihood is tabulated
_EVIDENCE = np.linspace(-8, 8, 65)  # a use's log likelihood ratio for the sense, in bins
_FLOOR = 1e-16  # under every probability, so that products of two stay normal floats
_HOPELESS = 30  # nats behind the best, at which a hypothesis is dropped
_RISES = np.array([0.05, 0.5, 2.0, 7.0])  # in units of the prior's scale: a Weibull in four parts
_RISE_PRIOR = np.diff(-np.exp(-np.sqrt([0, 0.2, 1.0, 4.0, np.inf])))


class Dates(NamedTuple):
    shares: np.ndarray  # [chains, draws, steps, senses]
    starts: np.ndarray  # [chains, draws, senses]: a year, or NaN for present from the first
    step: np.ndarray  # [uses]: where each lies on the grid


def date_senses(
    held_out: np.ndarray,
    years: np.ndarray,
    documents: np.ndarray,
    timing: Timing,
    rng: np.random.Generator,
) -> Dates:
    """`held_out` [chains, uses, senses] are probabilities blind to time, or zeros for a repeat."""
    offsets = years - years.min()
    unit = max(int(np.gcd.reduce(np.unique(offsets))), 1)  # 10 if uses are dated by decade
    units = -(-(offsets.max() // unit + 1) // MOST_STEPS)
    step = offsets // (unit * units)
    chains, _, senses = held_out.shape
    shares = np.ones((chains, SHARE_DRAWS, step.max() + 1, senses), np.float32)
    starts = np.zeros((chains, SHARE_DRAWS, senses), int)
    for chain, sense in np.ndindex(chains, senses * (senses > 1)):
        counted = held_out[chain].any(1)
        probabilities = held_out[chain, counted, sense].astype(float).clip(1e-6, 1 - 1e-6)
        _, numbered = np.unique(documents[counted], return_inverse=True)
        overall = probabilities.mean()
        weights = independence(probabilities[:, None] - overall, numbered)
        evidence = logit(probabilities) - logit(overall)
        table = _log_likelihoods(evidence, weights, step[counted], step.max() + 1)
        shares[chain, ..., sense], starts[chain, :, sense] = _draw(table, overall, timing, rng)

    # The steadiest sense takes what the others leave, so that their uncertainty stays whole.
    steady = np.lexsort((-shares.mean((0, 1, 2)), (shares == 0).mean((0, 1, 2)).round(2)))[0]
    shares[..., steady] = (1 - np.delete(shares, steady, -1).sum(-1)).clip(0)
    start_years = years.min() + unit * (starts * units + rng.integers(units, size=starts.shape))
    return Dates(normalised(shares), np.where(starts > 0, start_years, np.nan), step)


def _log_likelihoods(
    evidence: np.ndarray, weights: np.ndarray, step: np.ndarray, steps: int
) -> np.ndarray:
    """[steps, _LOG_SHARES]: how well each share would explain each step's uses."""
    bins = np.interp(evidence, _EVIDENCE, np.arange(len(_EVIDENCE))).round().astype(int)
    counts = sums(step * len(_EVIDENCE) + bins, weights[:, None], steps * len(_EVIDENCE))
    per_use = np.log1p(np.outer(np.expm1(_EVIDENCE), np.exp(_LOG_SHARES)))
    return counts.reshape(steps, -1) @ per_use


def _hypotheses(steps: int, timing: Timing) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each one's first step, its presence over the steps, and its prior. The first has no onset."""
    starts, rises = np.repeat(np.arange(1, steps), len(_RISES)), np.tile(_RISES, steps - 1)
    since = np.arange(steps) - starts[:, None] + 0.5
    presence = (since / (rises[:, None] * timing.rise * max(steps - 1, 1))).clip(0, 1)
    prior = timing.starts_late * normalised(np.tile(_RISE_PRIOR, steps - 1))
    return (
        np.append(0, starts),
        np.vstack([np.ones(steps), presence]),
        np.append(1 - timing.starts_late, prior),
    )


def _walk(steps: int, overall: float, timing: Timing) -> tuple[np.ndarray, np.ndarray]:
    """The first level's distribution, and the transitions between levels.

    Both sides of the odds walk, hence the factors of 2. The odds also jump when another sense
    starts or ends, and are high while the others are absent.
    """

    def normal(means: np.ndarray | float, variance: float) -> np.ndarray:
        return normalised(np.exp(-np.square(np.subtract.outer(means, _LEVELS)) / (2 * variance)))

    usual, alone = normal(logit(overall) + np.array([0, 4.0]), 2 * timing.level**2)
    first = (1 - timing.starts_late) * usual + timing.starts_late * alone
    jump = min((timing.starts_late + timing.ends_early) / steps, 1)
    spacing = _LEVELS[1] - _LEVELS[0]
    variance = max(2 * timing.drift**2 / steps, 1e-9)
    moves = normal(_LEVELS, variance)
    if variance < spacing**2 / 2:  # narrower than the grid: step to a neighbour now and then
        neighbours = normalised(np.eye(len(_LEVELS), k=1) + np.eye(len(_LEVELS), k=-1))
        moves = np.eye(len(_LEVELS)) + variance / spacing**2 * (neighbours - np.eye(len(_LEVELS)))
    return first, (1 - jump) * moves + jump * first


def _draw(
    table: np.ndarray, overall: float, timing: Timing, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draws of one sense's shares [draws, steps], and of its first step [draws]."""
    steps, levels = len(table), len(_LEVELS)
    starts, presence, prior = _hypotheses(steps, timing)
    first, moves = _walk(steps, overall, timing)
    ending = timing.ends_early / max(steps - 1, 1)
    # A state is a level, first while the sense lasts and then once it has ended.
    transitions = (np.kron([[1 - ending, ending], [0, 1]], moves) + _FLOOR).astype("f4")

    # Every hypothesis comes once for each stray rate. `which` gives its row of `looks` at a step.
    distinct, which = np.unique(presence.round(2), return_inverse=True)
    which = np.vstack([which, which + len(distinct)])
    starts, presence, prior = (np.concatenate([each] * 2) for each in (starts, presence, prior))
    lasting_or_ended = np.stack([distinct, 0 * distinct], axis=1)
    looks = np.vstack([stray + (1 - stray) * lasting_or_ended for stray in timing.strays])
    log_shares = np.log(looks[..., None] * expit(_LEVELS) + 1e-12).reshape(len(looks), -1)
    column = np.interp(log_shares, _LOG_SHARES, np.arange(len(_LOG_SHARES))).round().astype(int)
    likelihood = (np.exp(table - table.max(1, keepdims=True)) + _FLOOR).astype("f4")

    filtered = np.empty((steps, len(prior), 2 * levels), np.float32)
    alive, log_evidence = np.arange(len(prior)), np.log(prior + 1e-300)
    belief = np.tile(np.float32(np.append(first, 0 * first)), (len(prior), 1))
    for step in range(steps):
        belief *= likelihood[step, column][which[alive, step]]
        total = belief.sum(1)
        log_evidence += np.log(total)
        if not (kept := log_evidence > log_evidence.max() - _HOPELESS).all():
            alive, belief, total, log_evidence = (
                v[kept] for v in (alive, belief, total, log_evidence)
            )
        filtered[step, alive] = belief = belief / total[:, None] + _FLOOR
        belief = belief @ transitions

    odds = np.exp(log_evidence - log_evidence.max())
    chosen = rng.choice(alive, SHARE_DRAWS, p=odds / odds.sum())
    states, onwards = np.empty((SHARE_DRAWS, steps), int), np.ones(2 * levels)
    for step in reversed(range(steps)):
        states[:, step] = _pick(filtered[step, chosen] * onwards, rng)
        onwards = transitions.T[states[:, step]]
    return expit(_LEVELS)[states % levels] * presence[chosen] * (states < levels), starts[chosen]


def _pick(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    cumulative = weights.cumsum(1)
    return (cumulative < rng.random((len(weights), 1)) * cumulative[:, -1:]).sum(1)
