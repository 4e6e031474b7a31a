"""The conditional logit (McFadden 1974): each choice has its evidence x, and all share weights w.

P(choice c) = exp(w · x_c) / Σ_j exp(w · x_j),    w_k ~ Normal(m_k, PRIOR_SPREAD · |m_k|)
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

Evidence = dict[str, np.ndarray]  # by kind: [rows, choices]

PRIOR_SPREAD = 0.5


def probabilities(evidence: Evidence, weights: Mapping[str, float]) -> np.ndarray:
    return softmax(sum(weight * evidence[kind] for kind, weight in weights.items()), axis=1)


def fit_weights(
    blocks: Sequence[Evidence],
    right: np.ndarray,
    prior: Mapping[str, float],
    barred: Sequence[np.ndarray] = (),
) -> dict[str, float]:
    """The posterior mode of the weights, given the `right` choice of each row of the blocks.

    `prior` holds the means m. For each block, `barred` marks the choices that a row did not have.
    """
    tables = [np.stack([block[kind] for kind in prior], -1) for block in blocks]
    # Rows differ in their number of choices, so all choices go into one long table.
    evidence = np.concatenate([table.reshape(-1, len(prior)) for table in tables], dtype=float)
    sizes = np.concatenate([np.full(len(table), table.shape[1]) for table in tables])
    offsets = np.where(np.concatenate(barred, axis=None), -np.inf, 0) if barred else 0
    starts, means = sizes.cumsum() - sizes, np.array([*prior.values()])
    observed, spreads = evidence[starts + right].sum(0), PRIOR_SPREAD * abs(means)

    def loss_and_gradient(standardised: np.ndarray) -> tuple[float, np.ndarray]:
        weights = means + spreads * standardised
        scores = evidence @ weights + offsets
        log_totals = np.logaddexp.reduceat(scores, starts)
        expected = np.exp(scores - log_totals.repeat(sizes)) @ evidence
        loss = log_totals.sum() - observed @ weights + standardised @ standardised / 2
        return loss, (expected - observed) * spreads + standardised

    best = minimize(loss_and_gradient, np.zeros(len(means)), jac=True, method="L-BFGS-B")
    return dict(zip(prior, (means + spreads * best.x).tolist(), strict=True))
