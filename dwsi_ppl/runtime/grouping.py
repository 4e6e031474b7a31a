"""Adding each group's shares to fitted targets."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dwsi_ppl.arrays import normalised
from dwsi_ppl.findings import bands
from dwsi_ppl.findings.target import Senses, Target
from dwsi_ppl.inference import groups
from dwsi_ppl.inference.posterior import Posterior


def evidence(target: Target, senses: Senses, posterior: Posterior, seed: int) -> groups.Uses:
    probabilities = senses.probabilities
    if posterior.whole is not None:  # they are parts of a use's tokens, and not odds of its sense
        (odds,) = bands.recounted(
            posterior.whole[:1], senses.membership, target.words[target.known]
        )
        probabilities = senses.shares[target.period]
        probabilities[target.known] = normalised(probabilities[target.known] * odds + 1e-20)
    group = target.groups[1]
    return groups.Uses(
        probabilities, senses.share_draws, target.period, group, target.documents, seed
    )


def with_groups(story: groups.Story, fitted: Sequence[tuple[Senses, groups.Uses]]) -> list[Senses]:
    """With one sense or one group there is nothing to draw."""
    open_ = {n: uses for n, (own, uses) in enumerate(fitted) if uses.group.any() and own.ids[1:]}
    drawn = dict(zip(open_, groups.sample(story, [*open_.values()]), strict=True))

    def grouped(number: int, senses: Senses, uses: groups.Uses) -> Senses:
        alike = uses.shares[..., None, :].repeat(uses.group.max() + 1, -2)
        shares, sites = drawn.get(number, (alike, {}))
        return replace(senses, group_draws=shares.astype(np.float16), group_sites=sites)

    return [grouped(number, *pair) for number, pair in enumerate(fitted)]
