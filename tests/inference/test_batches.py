"""Work comes in few calls, and a target's companions change nothing."""

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dwsi_ppl
from dwsi_ppl.inference import devices, engine, usage
from dwsi_ppl.inference.batches import Batched, most
from dwsi_ppl.inference.minibatches import Deal
from dwsi_ppl.inference.plan import plan
from dwsi_ppl.inference.problem import BLOCK, Controls
from dwsi_ppl.models.registry import MODELS
from tests.inference.arrays import problem
from tests.planted import planted


def doubled(values, times):
    return jax.lax.fori_loop(0, most(times), lambda n, own: own * (1 + (n < times)), values)


@given(
    st.lists(st.tuples(st.integers(1, 2), st.integers(0, 5)), max_size=40), st.sampled_from([1, 4])
)
def test_each_job_gets_its_own_result(sizes, abreast):
    jobs = [(np.full(size, n, np.int32), times) for n, (size, times) in enumerate(sizes)]
    results = Batched(doubled, (), abreast=lambda *_: abreast)(jobs)
    assert [own.tolist() for own in results] == [(v * 2**times).tolist() for v, times in jobs]


@given(st.integers(1, 2 * BLOCK))
def test_a_deal_has_every_use_once_and_in_order(uses):
    deal = Deal.of(uses, BLOCK, 2)
    assert deal.gathered(deal.dealt(np.arange(uses))).tolist() == list(range(uses))


@pytest.mark.parametrize(("name", "calls"), [("onset", 10), ("hdp", 11)])
def test_sixteen_targets_take_few_calls_and_bytes_and_no_new_program(name, calls):
    model = plan(MODELS[name], "auto", 5)
    problems = [
        problem(planted([0.6, 0.4], 200 + 20 * n, target=f"t{n}", seed=n)) for n in range(16)
    ]
    first = usage.totals()
    (alone,) = engine.infer(model, problems[-1:], Controls())
    before = usage.totals()
    together = engine.infer(model, problems, Controls())
    used = usage.totals(before)
    assert before["programs"] - first["programs"] <= 6
    assert used["programs"] == 0 and used["calls"] <= calls and used["bytes"] < 150e6
    assert all(len(fit.slots) == 2 for fit in together)
    np.testing.assert_allclose(together[-1].probabilities, alone.probabilities, atol=0.02)
    if jax.default_backend() == "cpu":
        np.testing.assert_array_equal(together[-1].mixture, alone.mixture)


def test_side_by_side_as_on_an_accelerator_gives_the_senses_that_turns_do(monkeypatch):
    model, shares = plan(MODELS["hdp"], "auto", 5), ([0.6, 0.4], [0.4, 0.3, 0.3], [1.0])
    problems = [
        problem(planted(own, 150 + 300 * n, target=f"t{n}", own=0.5))
        for n, own in enumerate(shares)
    ]
    in_turn = engine.infer(model, problems, Controls())
    monkeypatch.setattr(devices, "one_cpu", lambda: False)
    monkeypatch.setattr(devices, "batch_size", lambda moved: 4)
    for ours, theirs in zip(engine.infer(model, problems, Controls()), in_turn, strict=True):
        np.testing.assert_array_equal(ours.labels, theirs.labels)
        np.testing.assert_allclose(ours.probabilities, theirs.probabilities, atol=0.03)


def test_restarts_that_finish_early_leave_the_others_alone():
    """Small targets drop senses at once, and each restart in its own time."""
    uses = pd.concat(planted([0.5, 0.5], 24, target=f"t{n}", own=0.95, seed=n) for n in range(8))
    assert dwsi_ppl.fit(uses).targets["senses"].tolist() == [2] * 8
