from functools import partial

import numpy as np
import pytest

from dwsi_ppl.arrays import normalised
from dwsi_ppl.inference.temperature import design_effect, estimate_temperature
from dwsi_ppl.rules import TemperatureRules

temperature = partial(estimate_temperature, rules=TemperatureRules())


def simulated(uses, repeats, seed=0):
    """Words, each said `repeats` times, their exact posterior, and the senses' words."""
    rng, shares = np.random.default_rng(seed), np.array([0.8, 0.15, 0.05])
    word_probs = rng.dirichlet(np.full(50, 3.0), 3)
    senses = rng.choice(3, uses, p=shares)
    words = (rng.random((uses, 6, 1)) > word_probs.cumsum(1)[senses, None, :-1]).sum(-1)
    words[rng.random(words.shape) < 0.2] = -1
    likelihoods = np.append(word_probs.T, np.ones((1, 3)), axis=0)[words].prod(1)
    return words.repeat(repeats, axis=1), normalised(shares * likelihoods), word_probs


@pytest.mark.parametrize("repeats", [1, 2, 3])
def test_the_design_effect_counts_how_often_each_word_is_repeated(repeats):
    assert design_effect(*simulated(20_000, repeats)) == pytest.approx(repeats, rel=0.03)


def test_only_many_uses_of_independent_words_lower_the_temperature():
    assert temperature(3, *simulated(50_000, 1)) == pytest.approx(1, abs=0.06)
    assert temperature(3, *simulated(30, 1)) > 2.8
    assert temperature(3, *simulated(50_000, 3)) == 3
    assert temperature(1, *simulated(50_000, 3)) == 1


def test_the_temperature_ignores_the_order_of_the_uses():
    words, probabilities, word_probs = simulated(20_000, 1)
    words[:9000, 1] = words[:9000, 0]
    forwards = temperature(3, words, probabilities, word_probs)
    assert 1.1 < forwards == temperature(3, words[::-1], probabilities[::-1], word_probs)
