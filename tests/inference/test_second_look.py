import numpy as np
import pytest

from dwsi_ppl.inference import engine, sense_count
from dwsi_ppl.inference.plan import plan
from dwsi_ppl.inference.problem import BLOCK, Controls
from dwsi_ppl.models.registry import MODELS
from tests.inference.arrays import problem
from tests.planted import planted


@pytest.mark.parametrize("rare", [0.0, 0.008])
def test_a_sense_that_the_first_look_misses_is_found_and_none_is_made_up(rare, monkeypatch):
    def one_sense(*_):
        return sense_count.Choice(np.zeros(4, int), np.zeros(4), np.ones(1))

    monkeypatch.setattr(sense_count, "by_gain", one_sense)
    uses = planted([1 - rare, rare], 5 * BLOCK)
    (fit,) = engine.infer(plan(MODELS["onset"], "auto", 5), [problem(uses)], Controls())
    truth = (uses["sense"] == "gold1").to_numpy()
    assert len(fit.slots) == fit.sense_counts.argmax() + 1 == 1 + bool(rare)
    assert (fit.probabilities.argmax(1) != truth).sum() <= 5
    # Its uses were moved to the front, which must not show in its share.
    assert 1 - fit.mixture[..., 0].mean() == pytest.approx(truth.mean(), abs=0.001)
