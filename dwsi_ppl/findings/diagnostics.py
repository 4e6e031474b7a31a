"""Whether a target's fit can be trusted."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dwsi_ppl.arrays import EMPTY
from dwsi_ppl.eval.matching import confusion, ratio
from dwsi_ppl.findings import arviz_stats
from dwsi_ppl.findings.target import Target
from dwsi_ppl.findings.words import sense_words
from dwsi_ppl.inference import mixing
from dwsi_ppl.inference.mixing import Mixing
from dwsi_ppl.rules import VerdictRules

_CHECKED_USES, _CHECKED_WORDS, _REPLICATES = 1000, 40, 40
_OF_CONVERGENCE = "steps", "converged", "first_objective", "objective", "held_out_gain"
# Beyond these, a figure that the verdict ignores is explained.
_K_HAT, _CHECK_P = 0.7, 0.05
_MOST_NAMED = 4  # sites


class Verdict(NamedTuple):
    verdict: str
    advice: str


def verdict(target: Target, rules: VerdictRules) -> Verdict:
    return _verdict(target, rules, [*_faults_of_sampling(target, site_mixing(target), rules)])


def _verdict(target: Target, rules: VerdictRules, faults: list[Verdict]) -> Verdict:
    best = target.senses.convergence[0]
    agreement, stabilities = stability(target)
    pairs = zip(target.senses.ids, stabilities, strict=True)
    doubtful = [str(sense) for sense, overlap in pairs if overlap < rules.stable]
    if best.got_worse:
        advice = "The objective got worse. Lower the model's learning_rate, or check its priors."
        return Verdict("not converged", advice)
    if not best.converged:
        return Verdict("not converged", "The fit stopped before it settled. Raise --max-steps.")
    if doubtful:
        which = f"{'senses' if doubtful[1:] else 'sense'} {', '.join(doubtful)}"
        return Verdict("unstable", f"Other restarts do not find {which}. Read the uses first.")
    if len(stabilities) > 1 and best.held_out_gain <= 0:
        return Verdict("weak", "These senses predict unseen uses no better than one sense does.")
    if faults:
        return faults[0]
    if np.isnan(agreement):
        return Verdict("unchecked", "One restart has none to agree with. Raise --restarts.")
    return Verdict("healthy", "The fit converged, its restarts agree, and its chains mixed.")


def _faults_of_sampling(
    target: Target, sites: dict[str, Mixing], rules: VerdictRules
) -> Iterator[Verdict]:
    chains, draws = target.senses.share_draws.shape[:2]
    poor = {name: site for name, site in sites.items() if not site.is_enough(rules)}
    if poor and chains > 1:
        worst = sorted(poor, key=lambda name: poor[name].ess)[:_MOST_NAMED]
        figures = (f"'{n}' (R-hat {poor[n].r_hat:.2f}, ESS {poor[n].ess:.0f})" for n in worst)
        yield Verdict(
            "not mixed",
            f"The chains have not mixed in {', '.join(figures)}, so the intervals are rough. "
            f"Fit again with --draws {10 * draws}.",
        )
    if (count := divergences(target)) > rules.divergent * chains * draws:
        yield Verdict(
            "not mixed",
            f"Hamiltonian steps diverged in {count} draws, and may have missed part of the "
            "posterior. Write any walk or effect as its scale times standard normals.",
        )
    if approximate := target.senses.model.approximate:
        yield Verdict(
            "approximate",
            f"The draws of {', '.join(map(repr, approximate[:_MOST_NAMED]))} come from a "
            "variational approximation, whose intervals may be narrow or shifted. Where the "
            "model allows it, --inference gibbs or nuts samples them exactly.",
        )


def site_mixing(target: Target) -> dict[str, Mixing]:
    """Of every site that was sampled. A guide's draws are independent, and would always pass."""
    senses = target.senses
    sites = {n: v for n, v in senses.model.sites.items() if n not in senses.model.approximate}
    return mixing.by_site(sites | senses.group_sites)


def divergences(target: Target) -> int:
    return sum(chain.divergences or 0 for chain in target.senses.convergence)


def diagnose(target: Target, rules: VerdictRules) -> dict[str, Any]:
    """A row of `dwsi diagnose`."""
    best, ratios, sites = (
        target.senses.convergence[0],
        target.senses.log_ratios,
        site_mixing(target),
    )
    faults = [*_faults_of_sampling(target, sites, rules)]
    row = {
        **_verdict(target, rules, faults)._asdict(),
        **{name: getattr(best, name) for name in _OF_CONVERGENCE},
        "agreement": stability(target)[0],
        "r_hat": max((site.r_hat for site in sites.values()), default=np.nan),
        "ess": min((site.ess for site in sites.values()), default=np.nan),
        "slowest_site": min(sites, key=lambda name: sites[name].ess, default=""),
        "divergences": divergences(target),
        "k_hat": np.nan if ratios is None else arviz_stats.k_hat(ratios),
        **predictive_check(target),
    }
    unnamed = [fault.advice for fault in faults if fault.advice != row["advice"]]
    return row | {"note": "\n".join([*unnamed, *_notes(row)])}


def _notes(row: dict[str, Any]) -> Iterator[str]:
    if row["k_hat"] > _K_HAT:
        yield (
            "k-hat is high, as is usual with thousands of word probabilities: their joint "
            "posterior is only approximate."
        )
    if row["check_p"] < _CHECK_P:
        yield (
            "Words pair up more than these senses explain, as set phrases and topics make them "
            "do. Compare the check ratio between fits."
        )


def stability(target: Target) -> tuple[float, np.ndarray]:
    """The part of the uses on which other restarts agree, and each sense's Jaccard overlap.

    Each sense of another restart stands for the reported sense that it overlaps most. One that
    the user made, and the search did not, has no overlap to give.
    """
    compared = target.senses.restart_labels[0] >= 0
    senses, others = len(target.senses.ids), target.senses.restart_labels[:, compared]
    if len(others) < 2 or not compared.any():
        return np.nan, np.full(senses, np.nan)
    best = others[0].astype(int)
    size = int(others.max()) + 1
    # Compare like with like: the best restart's own labels, under the reported senses' names.
    best = confusion(best, target.assigned[compared], (size, senses)).argmax(1)[best]
    agreements, overlaps = [], []
    for labels in others[1:].astype(int):
        renamed = confusion(labels, best, (size, senses)).argmax(1)[labels]
        table = confusion(best, renamed, (senses, senses))
        agreements.append(table.trace() / table.sum())
        overlaps.append(ratio(table.diagonal(), table.sum(0) + table.sum(1) - table.diagonal()))
    made_by_user = ~np.isin(range(senses), best) & (target.observed is not None)
    return float(np.mean(agreements)), np.where(made_by_user, np.nan, np.mean(overlaps, axis=0))


def overall_share_draws(target: Target) -> np.ndarray:
    """[chains, draws, senses]."""
    return target.period_uses / len(target.uses) @ target.senses.share_draws


def predictive_check(target: Target) -> dict[str, float]:
    """A posterior predictive check: do the commonest words pair up as the fitted senses say?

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
        held[np.arange(len(words))[:, None], words.clip(max=common)] = (
            1  # EMPTY falls into the last too.
        )
        return (held.T @ held)[np.triu_indices(common, 1)]

    def replicate() -> np.ndarray:
        drawn = (
            rng.random((len(uses), words.shape[1] if senses.model.mixed else 1, 1)) > sense_cdf
        ).sum(-1)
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
