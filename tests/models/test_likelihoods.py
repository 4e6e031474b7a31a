"""Against enumeration of every token's sense."""

from itertools import product

import jax
import numpy as np
import pytest
from scipy import stats
from scipy.special import gammaln

from dwsi_ppl.inference.padding import Shape
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.models import EncoderView, MixedSenses, OneSense
from dwsi_ppl.models.likelihoods import Urn

WORDS = [0, 2, 1]
PROBS = np.array([[0.6, 0.3, 0.1], [0.1, 0.2, 0.7]])
SHARES = np.array([0.7, 0.3])
ONE = np.zeros(1, int)
DATA = Problem("", np.array([[0, -1, 2, 1]]), ONE, ONE, 3, 1, encodings=np.array([[0.4]])).data(
    Shape(1, 3, 1), np.ones(2, bool)
)


def enumerated(prior):
    """The log likelihood, and the expected share of the tokens in each sense."""
    paths = np.array(list(product(range(2), repeat=3)))
    joint = np.array([prior(path) * PROBS[path, WORDS].prod() for path in paths])
    return np.log(joint.sum()), joint @ np.eye(2)[paths].mean(1) / joint.sum()


def polya(path):
    return np.exp((gammaln(SHARES + np.bincount(path, minlength=2)) - gammaln(SHARES)).sum()) / 6


@pytest.mark.parametrize(
    ("likelihood", "prior", "tolerance"),
    [
        (OneSense, lambda path: SHARES[path[0]] * (len(set(path)) == 1), 1e-5),
        (MixedSenses, lambda path: SHARES[path].prod(), 1e-5),
        (Urn, polya, 0.015),  # an approximation
    ],
)
def test_senses_are_summed_out(likelihood, prior, tolerance):
    log_prob, senses = enumerated(prior)
    words = likelihood(DATA, SHARES, PROBS)
    assert words.log_prob(DATA.words)[0] == pytest.approx(log_prob, abs=tolerance)
    assert words.sense_probs(DATA.words)[0] == pytest.approx(senses, abs=tolerance)


def test_an_urns_sampled_likelihood_is_unbiased():
    keys, words = jax.random.split(jax.random.key(0), 200), Urn(DATA, SHARES, PROBS)
    estimates = jax.vmap(lambda key: words.sampled_log_prob(key, DATA.words))(keys)
    assert np.log(np.exp(estimates).mean()) == pytest.approx(enumerated(polya)[0], abs=0.003)


def test_both_views_share_one_sense():
    centres = np.array([[1.0], [-1.0]])
    view = EncoderView(DATA, SHARES[None], centres, 0.8)
    words = OneSense(DATA, view.sense_probs(DATA.encodings), PROBS)
    joint = SHARES * stats.norm(centres[:, 0], 0.8).pdf(0.4) * PROBS[:, WORDS].prod(1)
    total = view.log_prob(DATA.encodings) + words.log_prob(DATA.words)
    assert total[0] == pytest.approx(np.log(joint.sum()), 1e-5)
