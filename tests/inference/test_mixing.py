"""R-hat and the effective sample size, and the rounds that they call for."""

import numpy as np
import pytest
from scipy.signal import lfilter

from dwsi_ppl.findings.arviz_stats import import_arviz
from dwsi_ppl.inference import mixing, rounds
from dwsi_ppl.settings import Settings


def chains(correlation, seed=0, draws=100):
    noise = np.random.default_rng(seed).normal(size=(4, 200 + draws))
    return lfilter([1], [1, -correlation], noise)[:, 200:]


@pytest.mark.parametrize("correlation", [0.0, 0.5, 0.9])
@pytest.mark.parametrize("shaped", [np.exp, np.round, lambda x: x * [[1], [1], [1], [4]]])
def test_the_figures_are_arvizs(correlation, shaped):
    draws, arviz = shaped(chains(correlation)), import_arviz()
    found = mixing.by_site({"x": draws})["x"]
    assert found.r_hat == pytest.approx(float(arviz.rhat(draws)), abs=1e-4)
    assert found.ess == pytest.approx(float(arviz.ess(draws)), rel=0.1)


def test_a_site_is_as_bad_as_its_worst_number_and_constants_are_left_out():
    site = np.stack([chains(0.0), chains(0.95), np.ones((4, 100))], axis=-1)
    found = mixing.by_site({"site": site, "slow": site[..., 1], "constant": site[..., 2]})
    assert found.keys() == {"site", "slow"} and found["site"] == pytest.approx(found["slow"])


@pytest.mark.parametrize("draws", [100, 250])
def test_only_chains_that_have_not_mixed_run_on(draws):
    whole, asked = [chains(c, draws=5000) for c in (0.0, 0.9, 0.9999)], [0, 0, 0]

    def advance(numbers, done):
        for number in numbers:
            asked[number] += 1
        parts = (whole[n][:, (done - 1) * rounds.ROUND : done * rounds.ROUND] for n in numbers)
        return [rounds.Draws({"x": x}, x, x) for x in parts]

    drawn = rounds.until_mixed(advance, 3, settings := Settings(draws=draws))
    assert -(-draws // 100) == asked[0] < asked[1] <= asked[2] == 1 + 16 * draws // 100
    assert [mixing.is_enough(d.sites, settings.rules.verdict) for d in drawn] == [True, True, False]
    assert all(d.shares.shape == (4, draws) for d in drawn)
