"""A fit's accuracy on all uses, from the gold senses of a random sample of them.

Accuracy is the part of the uses that are right after one-to-one matching. The sample's own would
flatter, since the matching is chosen on it, and a few uses can always be matched. So we draw the
other uses' gold senses from a hierarchical Dirichlet model (Teh et al. 2006), and match again:

    a target's gold senses            beta  ~ Dirichlet(variety / senses)
    those of one of its induced ones  theta ~ Dirichlet(impurity * beta)

All targets share the variety and the impurity, which have log-uniform priors. The induced senses'
impurities sum to one or more, like the counts of Jeffreys' prior. Otherwise a sample without a
mistake would all but rule out any.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln, softmax

from dwsi_ppl.eval.matching import global_matching, paired_columns

_UNSEEN = 8  # So many gold senses may be missing from a target's sample.
_GRID = np.geomspace(0.02, 20, 40)
_WARM_UP, _DRAWS = 100, 400


def accuracy_draws(tables: Sequence[np.ndarray], unlabelled: Sequence[np.ndarray]) -> np.ndarray:
    """For each target, its confusion table [gold, induced] and its other uses [induced]."""
    total = sum(part.sum() for part in (*tables, *unlabelled))
    if not any(part.any() for part in unlabelled):
        return np.full(1, sum(map(_right, tables)) / total)
    rng, draws = np.random.default_rng(0), np.zeros(_WARM_UP + _DRAWS)
    tables = [np.pad(table, [(0, _UNSEEN), (0, 0)]) for table in tables]
    betas = [np.full(len(table), 1 / len(table)) for table in tables]
    for step in range(len(draws)):
        fits = (_log_likelihood(t, beta) for t, beta in zip(tables, betas, strict=True))
        impurity = rng.choice(_GRID, p=softmax(sum(fits)))
        seated = [_seated(t, impurity * beta, rng) for t, beta in zip(tables, betas, strict=True)]
        fits = (_log_likelihood(n[:, None], np.full(len(n), 1 / len(n))) for n in seated)
        variety = rng.choice(_GRID, p=softmax(sum(fits)))
        betas = [rng.dirichlet(variety / len(n) + n).clip(1e-12) for n in seated]
        for table, beta, others in zip(tables, betas, unlabelled, strict=True):
            priors = np.outer(np.maximum(impurity, (table.sum(0) + others) / total), beta)
            thetas = [rng.dirichlet(counts) for counts in priors + table.T]
            draws[step] += _right(table + rng.multinomial(others, thetas).T)
    return draws[_WARM_UP:] / total


def _right(table: np.ndarray) -> int:
    return int(paired_columns(table, global_matching(table)).trace())


def _log_likelihood(table: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Of Dirichlet-multinomial columns with this mean, for each concentration on the grid."""
    prior = np.outer(_GRID, mean[table.nonzero()[0]])
    cells = gammaln(prior + table[table > 0]) - gammaln(prior)
    return cells.sum(1) + (gammaln(_GRID)[:, None] - gammaln(_GRID[:, None] + table.sum(0))).sum(1)


def _seated(table: np.ndarray, prior: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[gold]: the Chinese restaurant's numbers of tables, given which beta is Dirichlet."""
    counts = table[table > 0]
    gold = np.repeat(table.nonzero()[0], counts)
    before = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    opens = rng.random(len(gold)) < prior[gold] / (prior[gold] + before)
    return np.bincount(gold[opens], minlength=len(table))
