"""Whether a target's fit can be trusted."""

from typing import Any

import numpy as np

from dwsi_ppl.eval.matching import confusion, ratio
from dwsi_ppl.features.vocabulary import EMPTY
from dwsi_ppl.findings.target import Target
from dwsi_ppl.findings.words import sense_words

STABLE = 0.5  # the overlap between restarts below which a sense is in doubt
_CHECKED_USES, _CHECKED_WORDS, _REPLICATES = 1000, 40, 40


def diagnose(target: Target) -> dict[str, Any]:
    """A row of `dwsi diagnose`, less its predictive check."""
    report = target.senses.reports[0]
    agreement, stabilities = stability(target)
    doubtful = [str(i) for i, s in zip(target.senses.ids, stabilities, strict=True) if s < STABLE]
    if not report["converged"]:
        verdict, advice = "not converged", "The fit stopped before it settled. Raise --max-steps."
    elif doubtful:
        verdict, which = "unstable", "senses" if doubtful[1:] else "sense"
        advice = f"Other restarts do not find {which} {', '.join(doubtful)}. Read the uses first."
    elif len(stabilities) > 1 and report["held_out_gain"] <= 0:
        verdict, advice = "weak", "These senses predict unseen uses no better than one sense does."
    elif np.isnan(agreement):
        verdict, advice = "unchecked", "One restart has none to agree with. Raise --restarts."
    else:
        verdict, advice = "healthy", "The fit converged, and its restarts agree."
    return {
        "verdict": verdict,
        "advice": advice,
        **report,
        "agreement": agreement,
        "r_hat": r_hat(overall_share_draws(target)),
    }


def stability(target: Target) -> tuple[float, np.ndarray]:
    """The part of the uses on which other restarts agree, and each sense's Jaccard overlap.

    Each sense of another restart stands for the reported sense that it overlaps most.
    """
    senses, others = len(target.senses.ids), target.senses.restart_labels[:, target.known]
    if len(others) < 2:
        return np.nan, np.full(senses, np.nan)
    best = others[0].astype(int)
    size = int(others.max()) + 1
    # Compare like with like: the best restart's own labels, under the reported senses' names.
    best = confusion(best, target.labels[target.known], (size, senses)).argmax(1)[best]
    agreements, overlaps = [], []
    for labels in others[1:].astype(int):
        renamed = confusion(labels, best, (size, senses)).argmax(1)[labels]
        table = confusion(best, renamed, (senses, senses))
        agreements.append(table.trace() / table.sum())
        overlaps.append(ratio(table.diagonal(), table.sum(0) + table.sum(1) - table.diagonal()))
    return float(np.mean(agreements)), np.mean(overlaps, axis=0)


def overall_share_draws(target: Target) -> np.ndarray:
    """[chains, draws, senses]."""
    return target.period_uses / len(target.uses) @ target.senses.share_draws


def r_hat(draws: np.ndarray) -> float:
    """The largest Gelman-Rubin statistic of [chains, draws, quantities]."""
    if len(draws) < 2:
        return np.nan
    within, between = draws.var(1, ddof=1).mean(0), draws.mean(1).var(0, ddof=1)
    return float(np.sqrt(1 + ratio(between, within * (within > 1e-12))).max())


def predictive_check(target: Target) -> dict[str, float]:
    """Do the commonest words keep company as they would in uses drawn from the fitted senses?

    `check_ratio` is the chi-square of the observed pair counts over that of the replicates, and
    `check_p` the part of the replicates that are as far from their mean.
    """
    rng, senses = np.random.default_rng(0), target.senses
    uses = rng.permutation(np.flatnonzero(target.known))[:_CHECKED_USES]
    words, common = target.words[uses], min(_CHECKED_WORDS, len(target.vocabulary))
    word_cdf = sense_words(target)[:, :common].astype(float).cumsum(1)
    sense_cdf = senses.probabilities[uses].cumsum(1)[:, None, :-1]

    def pairs(words: np.ndarray) -> np.ndarray:
        held = np.zeros((len(words), common + 1), np.float32)
        held[np.arange(len(words))[:, None], words.clip(max=common)] = 1  # EMPTY is the last too
        return (held.T @ held)[np.triu_indices(common, 1)]

    def replicate() -> np.ndarray:
        drawn = (rng.random((len(uses), words.shape[1] if senses.mixed else 1, 1)) > sense_cdf).sum(
            -1
        )
        # Each sense's distribution is laid on its own stretch of one line.
        line = (word_cdf + 2 * np.arange(len(word_cdf))[:, None]).ravel()
        fresh = np.searchsorted(line, 2 * drawn + rng.random(words.shape)) - drawn * common
        return np.where(words == EMPTY, EMPTY, fresh)

    counts = np.stack([pairs(words), *(pairs(replicate()) for _ in range(_REPLICATES))])
    mean = counts.mean(0)
    distances = (np.square(counts - mean) / (mean + 1)).sum(1)
    return {
        "check_ratio": float(ratio(distances[0], distances[1:].mean())),
        "check_p": float(np.mean(distances >= distances[0])),
    }
