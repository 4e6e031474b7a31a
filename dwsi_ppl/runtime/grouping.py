"""Adding each group's shares to fitted targets."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dwsi_ppl.arrays import normalised
from dwsi_ppl.findings import bands
from dwsi_ppl.findings.target import Senses, Target
from dwsi_ppl.inference import groups
from dwsi_ppl.inference.posterior import Posterior


def evidence(
    target: Target, senses: Senses, posterior: Posterior, rng: np.random.Generator
) -> groups.Uses:
    probabilities, known = senses.probabilities, target.known
    if posterior.whole is not None:  # they are parts of a use's tokens, and not odds of its sense
        uses = target.words[known], target.is_labelled[known]
        (odds,) = bands.recounted(posterior.whole[:1], senses.membership, *uses)
        probabilities = senses.shares[target.period]
        probabilities[known] = normalised(probabilities[known] * odds + 1e-20)
    places = target.period, target.groups[1], target.documents
    return groups.Uses(probabilities, senses.share_draws, *places, int(rng.integers(2**31)))


def with_groups(
    story: groups.Story, fitted: Mapping[int, tuple[Senses, groups.Uses]]
) -> dict[int, Senses]:
    """With one sense or one group there is nothing to draw."""
    unknown = {n: uses for n, (own, uses) in fitted.items() if uses.group.any() and own.ids[1:]}
    drawn = dict(zip(unknown, groups.sample(story, [*unknown.values()]), strict=True))

    def grouped(number: int, senses: Senses, uses: groups.Uses) -> Senses:
        alike = uses.shares[..., None, :].repeat(uses.group.max() + 1, -2)
        shares, sites = drawn.get(number, (alike, {}))
        return replace(senses, group_draws=shares.astype(np.float16), group_sites=sites)

    return {number: grouped(number, *pair) for number, pair in fitted.items()}
