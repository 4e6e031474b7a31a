"""`ChainDraws`: a chain's draws of its word sites, joined to those of its share sites."""

from typing import NamedTuple

import numpy as np

from dwsi_ppl.inference import scoring
from dwsi_ppl.inference.problem import Problem, Stream
from dwsi_ppl.inference.rounds import Draws
from dwsi_ppl.inference.scoring import Point
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.inference.words.chain import Chain
from dwsi_ppl.settings import Settings


class ChainDraws(NamedTuple):
    chain: Chain
    sites: dict[str, np.ndarray]  # [draws, ...], of the sites that are neither per use nor per word
    shares: np.ndarray  # [draws, periods, components]: each period's prior for a use
    points: list[Point]  # A few whole draws, at which the uses will be scored.
    word_draws: dict[str, np.ndarray]  # [draws, ...], of all word sites. Only NUTS keeps them.


def scored_draws(uses: Problem, draws: int) -> np.ndarray:
    """Which of a chain's draws the uses are scored at.

    A large target gets fewer, since its sites are nearly certain and its uses slow to score.
    """
    return np.linspace(0, draws - 1, np.clip(12_000 // len(uses), 1, 10), dtype=int)


def draw(
    plan: Plan, uses: Problem, chains: list[Chain], sampled: Draws | None, settings: Settings
) -> list[ChainDraws]:
    """Those of each chain that did not diverge. Unless `sampled`, its guide gives the shares."""
    results = []
    for number, chain in enumerate(chains):
        if not np.isfinite(chain.convergence.objective):
            continue
        rng = uses.rng(settings.seed, number, Stream.WORD_DRAWS)
        sites, shares = _variational_draws(plan, uses, chain, rng, settings.draws)
        if sampled is not None:
            chain = chain.with_divergences(sampled.diverged[number])
            sites |= {name: values[number] for name, values in sampled.sites.items()}
            shares = sampled.shares[number]
        spaced = shares[scored_draws(uses, len(shares))]
        points = [chain.given(table).draw_words(chain.conjugate, rng) for table in spaced]
        in_model_order = {name: sites[name] for name in plan.axes if name in sites}
        results.append(ChainDraws(chain, in_model_order, shares, points, {}))
    return results


def typical_draw(sites: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The one of these draws [draws, ...] that is nearest to their mean, in deviations.

    The mean itself may be no plausible value, as for a start that is either early or late.
    """
    distances = sum(
        np.square((draws - draws.mean(0)) / (draws.std(0) + 1e-12)).reshape(len(draws), -1).mean(1)
        for draws in sites.values()
    )
    return {name: draws[np.argmin(distances)] for name, draws in sites.items()}


def unpadded(
    plan: Plan, name: str, draws: np.ndarray, uses: Problem, order: np.ndarray
) -> np.ndarray:
    """A site's draws without their padding, and with the components in this `order`."""
    lengths = {"sense": len(order), "period": uses.period_count, "word": uses.vocabulary_size}
    lengths["document"] = uses.document_count
    for number, axis in enumerate(plan.axes[name], 1):
        if axis.name in lengths:
            is_components = axis.name == "sense" and not axis.extra
            kept = order if is_components else np.arange(lengths[axis.name] + axis.extra)
            draws = draws.take(kept, number)
    return draws


def _variational_draws(
    plan: Plan, uses: Problem, chain: Chain, rng: np.random.Generator, draws: int
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The small sites that the chain's own posterior covers, and the shares at those draws."""
    names = [n for n in plan.word_sites if not {"word", "use"} & {a.name for a in plan.axes[n]}]
    if chain.conjugate:
        return chain.conjugate.sample_centres(rng, draws), np.empty(0)
    if not (names or plan.fits_jointly):
        return {}, np.empty(0)
    seeds, point = rng.integers(2**31, size=draws, dtype=np.int32), chain.mean._replace(noise=1.0)
    sites, shares = scoring.site_draws(plan, names, point, seeds, uses, chain.shape)
    sites = {name: unpadded(plan, name, sites[name], uses, chain.order) for name in names}
    return sites, shares[:, : uses.period_count, chain.order]
