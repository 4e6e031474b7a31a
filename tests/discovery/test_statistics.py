"""The ranking's statistics, against enumeration and simulated chance."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import fisher_exact

from dwsi_ppl.discovery import census, contrast, frequency
from dwsi_ppl.discovery.contrast import Contrast
from dwsi_ppl.discovery.space import DocumentVectors


def spread(vectors, eras):
    """`vectors` are [terms, documents, dimensions], spread evenly over the eras."""
    terms, documents, size = vectors.shape
    era = np.tile(eras * np.arange(documents) // documents, terms)
    return DocumentVectors(
        np.float32(vectors).reshape(-1, size), np.arange(terms).repeat(documents), era, era, 0 * era
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_contrast_is_the_mean_over_pairs_of_different_documents(seed):
    (vectors,) = drawn = np.random.default_rng(seed).normal(1, size=(1, 12, 3))
    found, variance = Contrast.of(spread(drawn, 3), 3), vectors.var(0, ddof=1).sum()
    pairs = (
        combinations(vectors[:4], 2),
        combinations(vectors[4:], 2),
        product(vectors[:4], vectors[4:]),
    )
    expected = [np.mean([a @ b for a, b in kind]) / variance for kind in pairs]
    assert [field[0, 0] for field in found[:3]] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("scales", [np.ones(30), 1 / np.arange(1, 31)], ids=["round", "long"])
def test_p_values_are_uniform_by_chance(scales):
    vectors = np.random.default_rng(0).normal(size=(3000, 200, 30)) * scales
    moments = np.transpose([contrast.null_moments(term) for term in np.float32(vectors)])
    p_values = contrast.p_values(Contrast.of(spread(vectors, 2), 2), *moments)
    assert 0.025 < (p_values < 0.05).mean() < 0.065 and (p_values < 0.005).mean() < 0.009


def test_an_arrival_has_fishers_p_value():
    found = frequency.arrivals(np.array([[1, 40], [9, 40]]), np.array([100, 100]), np.ones(2))
    assert found.p_value[0] == pytest.approx(fisher_exact([[1, 99], [40, 60]], "less").pvalue)
    assert found.missed.tolist() == [39, 0] and found.p_value[1] == 1


@pytest.mark.parametrize("seed", range(5))
def test_quotas_fill_the_sample_and_spare_thin_eras(seed):
    documents = np.random.default_rng(seed).geometric(0.03, (50, 12)) - 1
    taken = np.minimum(documents, census._quotas(documents)[:, None]).sum(1)
    np.testing.assert_allclose(taken, documents.sum(1).clip(max=census.SAMPLED))
