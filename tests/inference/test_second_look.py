import numpy as np
import pytest

from dwsi_ppl.inference import conjugate, engine, search, sense_count, starts
from dwsi_ppl.inference.plan import plan
from dwsi_ppl.inference.problem import BLOCK, Controls, Problem
from dwsi_ppl.models.registry import MODELS
from experiments.paper_corpus import LEXICON, Language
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


def test_the_hdp_keeps_a_sense_of_its_first_block_however_large_the_vocabulary():
    rng, hdp = np.random.default_rng(0), plan(MODELS["hdp"], "auto", 5)
    truth = (rng.random(300_000) < 0.08).astype(int)
    words, period = Language(2, rng).sample(truth, rng), np.zeros_like(truth)
    uses = [Problem("word", words, period, period, LEXICON.size, 1)]
    readings = conjugate.read(hdp, uses, 16)
    paths = search.search(uses, [readings[0].priors], Controls(), timed=False)
    (start,) = starts.choose(hdp, uses, readings, paths, Controls())
    assert start.senses == 2 and (start.labels[0] == truth[:BLOCK]).mean() > 0.98
