"""A conditional logit: each choice has a row of evidence, and all share the weights."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

Evidence = Mapping[str, np.ndarray]  # by kind: [rows, choices]

_PRIOR_SPREAD = 0.5  # of a weight, as a part of its size


def probabilities(evidence: Evidence, weights: Mapping[str, float]) -> np.ndarray:
    return softmax(sum(weight * evidence[kind] for kind, weight in weights.items()), axis=1)


def fit_weights(
    blocks: Sequence[Evidence],
    right: np.ndarray,
    prior: Mapping[str, float],
    barred: Sequence[np.ndarray] | None = None,
) -> dict[str, float]:
    """The most probable weights, given each row's right choice and any that it did not have."""
    tables = [np.stack([block[kind] for kind in prior], -1) for block in blocks]
    evidence = np.concatenate([table.reshape(-1, len(prior)) for table in tables], dtype=float)
    sizes = np.concatenate([np.full(len(table), table.shape[1]) for table in tables])
    offsets = np.where(np.concatenate([own.ravel() for own in barred]), -np.inf, 0) if barred else 0
    starts, means = sizes.cumsum() - sizes, np.array([*prior.values()])
    observed, spreads = evidence[starts + right].sum(0), _PRIOR_SPREAD * abs(means)

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        weights = means + spreads * steps
        scores = evidence @ weights + offsets
        totals = np.logaddexp.reduceat(scores, starts)
        expected = np.exp(scores - totals.repeat(sizes)) @ evidence
        value = totals.sum() - observed @ weights + steps @ steps / 2
        return value, (expected - observed) * spreads + steps

    best = minimize(loss, 0 * means, jac=True, method="L-BFGS-B")
    return dict(zip(prior, (means + spreads * best.x).tolist(), strict=True))
