"""`ChainDraws`: a chain's draws of its word sites, joined to those of its share sites."""

from typing import NamedTuple

import numpy as np

from dwsi_ppl.inference import scoring
from dwsi_ppl.inference.problem import Problem, Stream
from dwsi_ppl.inference.scoring import Point
from dwsi_ppl.inference.shares.sampler import DRAWS, ShareDraws
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.inference.words.chain import Chain


class ChainDraws(NamedTuple):
    chain: Chain
    sites: dict[str, np.ndarray]  # [draws, ...], of the sites that are neither per use nor per word
    shares: np.ndarray  # [draws, periods, components]: each period's prior for a use
    points: list[Point]  # A few whole draws, at which the uses will be scored.
    word_draws: dict[str, np.ndarray]  # [draws, ...], of all word sites. Only NUTS keeps them.


def point_count(uses: Problem) -> int:
    """For each chain. A large target's sites are nearly certain, and its uses slow to score."""
    return int(np.clip(12_000 // len(uses), 1, 10))


def draw(
    plan: Plan, uses: Problem, chains: list[Chain], sampled: ShareDraws | None, seed: int
) -> list[ChainDraws]:
    """Those of each chain that did not diverge. Unless `sampled`, its guide gives the shares."""
    components, results = np.arange(len(chains[0].order)), []
    for number, chain in enumerate(chains):
        if not np.isfinite(chain.convergence.objective):
            continue
        rng = uses.rng(seed, number, Stream.WORD_DRAWS)
        sites, shares = _variational_draws(plan, uses, chain, rng)
        if sampled is not None:
            shares = sampled.shares[number]
            for name, values in sampled.sites.items():
                sites[name] = unpadded(plan, name, values[number], uses, components)
        spaced = shares[:: DRAWS // point_count(uses)][: point_count(uses)]
        points = [chain.given(table).draw_words(chain.conjugate, rng) for table in spaced]
        in_model_order = {name: sites[name] for name in plan.axes if name in sites}
        results.append(ChainDraws(chain, in_model_order, shares, points, {}))
    return results


def unpadded(
    plan: Plan, name: str, draws: np.ndarray, uses: Problem, order: np.ndarray
) -> np.ndarray:
    """A site's draws without their padding, and with the components in this `order`."""
    lengths = {"sense": len(order), "period": uses.period_count, "word": uses.vocabulary_size}
    for number, axis in enumerate(plan.axes[name], 1):
        if axis.name in lengths:
            is_components = axis.name == "sense" and not axis.extra
            kept = order if is_components else np.arange(lengths[axis.name] + axis.extra)
            draws = draws.take(kept, number)
    return draws


def _variational_draws(
    plan: Plan, uses: Problem, chain: Chain, rng: np.random.Generator
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The small sites that the chain's own posterior covers, and the shares at those draws."""
    names = [n for n in plan.word_sites if not {"word", "use"} & {a.name for a in plan.axes[n]}]
    if chain.conjugate:
        return chain.conjugate.sample_centres(rng, DRAWS), np.empty(0)
    if not (names or plan.fits_jointly):
        return {}, np.empty(0)
    seeds, point = rng.integers(2**31, size=DRAWS, dtype=np.int32), chain.mean._replace(noise=1.0)
    sites, shares = scoring.site_draws(plan, names, point, seeds, uses, chain.shape)
    sites = {name: unpadded(plan, name, sites[name], uses, chain.order) for name in names}
    return sites, shares[:, : uses.period_count, chain.order]
