"""`Posterior`: what inference returns for a target. It is the last step of a fit.

Here every use is scored once more, by the model file's own likelihood (scoring.py). Then
findings/assembly.py turns those scores into the reported probabilities.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dwsi_ppl.arrays import NO_LABEL, normalised
from dwsi_ppl.inference import scoring
from dwsi_ppl.inference.draws import ChainDraws
from dwsi_ppl.inference.fitted import Convergence, FittedModel
from dwsi_ppl.inference.init.initialisation import Initialisation
from dwsi_ppl.inference.membership import choose_membership
from dwsi_ppl.inference.problem import Problem, Stream
from dwsi_ppl.inference.scoring import Request
from dwsi_ppl.inference.shares import bootstrap
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.inference.temperature import estimate_temperature
from dwsi_ppl.settings import Settings


@dataclass(frozen=True)
class Posterior:
    """The fitted model, and what it says of the problem's uses. The best chain comes first."""

    model: FittedModel
    probabilities: np.ndarray  # [uses, components], at the mean. They are not held out.
    draws: np.ndarray  # [chains, a few draws, uses, components]
    share_draws: np.ndarray  # [chains, draws, periods, senses]
    likelihoods: np.ndarray | None  # [uses, senses], if the share draws are a bootstrap of these
    word_probs: np.ndarray  # [periods or 1, senses, vocabulary]
    convergence: list[Convergence]
    # What the search found. A use that it did not see has NO_LABEL.
    restart_labels: np.ndarray  # [restarts, uses], each in a numbering of its own
    subsenses: np.ndarray | None  # [uses]: the branches below the cut, if there is a tree


def posteriors(
    plan: Plan,
    problems: Sequence[Problem],
    inits: Sequence[Initialisation],
    draws: Sequence[list[ChainDraws]],
    settings: Settings,
) -> list[Posterior | None]:
    """Score all uses of each problem. A problem without finite draws or scores gets None."""
    requests = {
        n: _request(problems[n].whitened(inits[n].whitening), chains)
        for n, chains in enumerate(draws)
        if chains
    }
    scores = scoring.evaluate(scoring.score_uses, plan, [*requests.values()])
    word_probs = scoring.word_probs(plan, [*requests.values()])
    found = {
        n: _posterior(plan, requests[n], inits[n], draws[n], scored.probabilities, words, settings)
        for n, scored, words in zip(requests, scores, word_probs, strict=True)
        if np.isfinite(scored.probabilities[0]).all()
    }
    return [found.get(n) for n in range(len(problems))]


def _request(uses: Problem, chains: list[ChainDraws]) -> Request:
    """The first point is the best chain's mean under the mean shares. Then come all the draws."""
    best, mean_shares = chains[0].chain, np.stack([c.shares for c in chains]).mean((0, 1))
    points = [best.given(mean_shares), *(point for chain in chains for point in chain.points)]
    return Request(points, uses, best.shape)


def _posterior(
    plan: Plan,
    request: Request,
    init: Initialisation,
    chains: list[ChainDraws],
    scores: np.ndarray,
    word_probs: np.ndarray,
    settings: Settings,
) -> Posterior:
    """`scores` and `word_probs` answer the `request`."""
    uses, mean, best = request.uses, request.points[0], chains[0].chain
    probabilities, by_chain = scores[0, :, : len(best.order)], np.split(scores[1:], len(chains))
    draws = np.stack([by_chain[n][..., c.chain.order] for n, c in enumerate(chains)])
    component_shares = np.stack([chain.shares for chain in chains])
    word_probs = word_probs[: uses.period_count, : len(best.order), : uses.vocabulary_size]

    membership = choose_membership(probabilities, uses, settings.rules.sense_count)
    living = membership.any(1)
    of_living = normalised(probabilities[:, living] + np.float32(1e-20))
    temperature = plan.model.options.temperature
    if uses.encodings is None:  # Encodings repeat what the words say, and get the full temperature.
        of_words, rules = word_probs[:, living].mean(0), settings.rules.temperature
        temperature = estimate_temperature(temperature, uses.words, of_living, of_words, rules)

    sites = _stacked([chain.sites for chain in chains])
    if plan.method == "collapsed" and not plan.then_nuts and "centres" in sites:
        sites["centres"] = _pooled(sites["centres"], uses.rng(settings.seed, Stream.WORD_DRAWS))
    model = FittedModel(
        shape=request.shape,
        components=mean.components,
        values={name: np.asarray(value) for name, value in mean.values.items()},
        parameters=mean.parameters,
        shares=mean.shares,
        sites=sites,
        site_axes={n: [None if a.extra else a.name for a in plan.axes[n]] for n in sites},
        share_draws=None if mean.shares is None else component_shares,
        conjugate=best.conjugate,
        word_draws=_stacked([chain.word_draws for chain in chains]),
        approximate=plan.approximate(sites),
        membership=membership,
        mixed=plan.mixed,
        temperature=temperature,
        whitening=init.whitening,
    )
    likelihoods, share_draws = None, normalised(component_shares @ membership)
    if not plan.has_period_shares:
        likelihoods, share_draws = _bootstrap(uses, draws, membership, share_draws, settings.seed)

    def unshuffled(labels: np.ndarray) -> np.ndarray:
        placed = np.full((*labels.shape[:-1], len(uses)), NO_LABEL, np.int8)
        placed[..., init.rows[: labels.shape[-1]]] = labels
        return placed

    labels, subsenses = init.partitions.labels, init.partitions.subsenses
    if not plan.starts_from_sketch:  # The chains ignored the search, and so are the restarts.
        labels = np.stack([c.chain.probabilities.argmax(1) for c in chains])
    return Posterior(
        model=model,
        probabilities=probabilities,
        draws=draws,
        share_draws=share_draws,
        likelihoods=likelihoods,
        word_probs=normalised(membership[living].T * of_living.sum(0)) @ word_probs[:, living],
        convergence=[c.chain.convergence for c in chains],
        restart_labels=unshuffled(labels),
        subsenses=None if subsenses is None else unshuffled(subsenses),
    )


def _bootstrap(
    uses: Problem, draws: np.ndarray, membership: np.ndarray, like: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The best chain's likelihoods of the uses, and share draws in the shape of `like`."""
    if like.shape[-1] == 1:
        return np.ones((len(uses), 1), np.float32), np.ones_like(like)
    means = (normalised(chain.mean(0) @ membership) for chain in draws)
    chains = bootstrap.main_sense_likelihoods(means, uses)
    rng = uses.rng(seed, 0, Stream.SHARE_BOOTSTRAP)
    shares = np.stack([bootstrap.share_draws(c, uses, like.shape[1], rng) for c in chains])
    return chains[0], _pooled(shares, rng)


def _pooled(draws: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """From independent draws [restarts, draws, ...], as many from the mixture of the restarts.

    That mixture is what every chain of the share sites samples too. See shares/sampler.py.
    """
    restarts, length = draws.shape[:2]
    return rng.permutation(draws.reshape(restarts * length, *draws.shape[2:])).reshape(draws.shape)


def _stacked(chains: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.stack([chain[name] for chain in chains]) for name in chains[0]}
