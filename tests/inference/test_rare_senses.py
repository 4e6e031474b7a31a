import numpy as np
import polars as pl
import pytest

import dwsi_ppl
from dwsi_ppl.inference import engine
from dwsi_ppl.inference.init import sense_count
from dwsi_ppl.inference.init.initialisation import initialise_by_search
from dwsi_ppl.inference.padding import BLOCK
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.settings import Settings
from experiments.paper_corpus import LEXICON, Language, simulate
from tests.inference.arrays import one_sense, plan, problem
from tests.planted import planted


@pytest.mark.parametrize("rare", [0.0, 0.008])
def test_a_sense_that_the_first_search_misses_is_found_and_none_is_made_up(rare, monkeypatch):
    monkeypatch.setitem(sense_count.STRATEGIES, "gain", one_sense)
    uses = planted([1 - rare, rare], 5 * BLOCK)
    (fit,) = engine.infer(plan("onset"), [problem(uses)], Settings())
    truth = (uses["sense"] == "gold1").to_numpy()
    assert fit.share_draws.shape[-1] == 1 + bool(rare)
    assert (fit.probabilities.argmax(1) != truth).sum() <= 5
    # Its uses were moved to the front, which must not show in its share.
    assert 1 - fit.share_draws[..., 0].mean() == pytest.approx(truth.mean(), abs=0.001)


def test_the_hdp_keeps_a_sense_of_its_first_block_however_large_the_vocabulary():
    rng, hdp = np.random.default_rng(0), plan("hdp")
    truth = (rng.random(300_000) < 0.08).astype(int)
    words, period = Language(2, rng).sample(truth, rng), np.zeros_like(truth)
    (start,) = initialise_by_search(
        hdp, [Problem("word", words, period, period, LEXICON.size, 1)], Settings()
    )
    assert start.partitions.senses[0] == 2
    assert (start.partitions.labels[0] == truth[start.rows[:BLOCK]]).mean() > 0.98


def test_a_rare_sense_of_the_hdp_keeps_its_uses():
    counts = pl.DataFrame(
        {"target": "word", "sense": ["common", "rare"], "year": 2000, "count": [24_000, 800]}
    )
    fit = dwsi_ppl.fit(pl.concat(simulate(counts)).to_pandas(), model="hdp")
    assert dwsi_ppl.evaluate(fit)["macro_f1"] > 0.75


def test_a_rare_share_of_the_hdp_is_not_raised_where_the_vocabulary_is_small():
    uses = dwsi_ppl.simulate("hdp", uses=2000, senses=3, vocabulary=100, seed=2)
    fit = dwsi_ppl.fit(uses[:1000], model="hdp")
    commonest = uses["sense"].value_counts(normalize=True).max()
    assert fit.senses["share"].max() == pytest.approx(commonest, abs=0.05)
