"""Work comes in few calls, and a target's companions change nothing."""

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dwsi_ppl
from dwsi_ppl.inference import engine
from dwsi_ppl.inference.device import hardware, programs, usage
from dwsi_ppl.inference.device.batches import Batched, batch_max
from dwsi_ppl.inference.padding import BLOCK
from dwsi_ppl.inference.words.minibatches import Batching
from dwsi_ppl.settings import Settings
from tests.inference.arrays import plan, problem
from tests.planted import planted


def doubled(values, times):
    return jax.lax.fori_loop(0, batch_max(times), lambda n, x: x * (1 + (n < times)), values)


@given(st.lists(st.tuples(st.integers(1, 2), st.integers(0, 5)), max_size=40))
def test_each_job_gets_its_own_result(sizes):
    jobs = [(np.full(size, n, np.int32), times) for n, (size, times) in enumerate(sizes)]
    results = Batched(doubled, ())(jobs)
    assert [result.tolist() for result in results] == [(v * 2**times).tolist() for v, times in jobs]


@given(st.integers(1, 2 * BLOCK))
def test_minibatches_have_every_use_once_and_in_order(uses):
    batching = Batching.evenly(uses, 2)
    assert batching.join(batching.split(np.arange(uses))).tolist() == list(range(uses))


@pytest.mark.parametrize("name", ["onset", "hdp"])
def test_sixteen_targets_take_few_calls_and_bytes_and_no_new_program(name, monkeypatch):
    monkeypatch.setattr(programs, "_compiled", {})  # Other tests have compiled these shapes.
    model = plan(name)
    problems = [
        problem(planted([0.6, 0.4], 200 + 20 * n, target=f"t{n}", seed=n)) for n in range(16)
    ]
    first = usage.totals()
    (alone,) = engine.infer(model, problems[-1:], Settings())
    before = usage.totals()
    together = engine.infer(model, problems, Settings())
    used = usage.totals(before)
    assert 0 < before["programs"] - first["programs"] <= 7
    assert used["programs"] == 0 and used["calls"] <= 11 and used["bytes"] < 150e6
    assert all(fit.share_draws.shape[-1] == 2 for fit in together)
    np.testing.assert_allclose(together[-1].probabilities, alone.probabilities, atol=0.02)
    if jax.default_backend() == "cpu":
        np.testing.assert_array_equal(together[-1].model.share_draws, alone.model.share_draws)


def test_side_by_side_as_on_an_accelerator_gives_the_senses_that_turns_do(monkeypatch):
    model, shares = plan("hdp"), ([0.6, 0.4], [0.4, 0.3, 0.3], [1.0])
    problems = [
        problem(planted(row, 150 + 300 * n, target=f"t{n}", purity=0.5))
        for n, row in enumerate(shares)
    ]
    in_turn = engine.infer(model, problems, Settings())
    monkeypatch.setattr(hardware, "is_cpu", lambda: False)
    monkeypatch.setattr(hardware, "batch_size", lambda nbytes: 4)
    for ours, theirs in zip(engine.infer(model, problems, Settings()), in_turn, strict=True):
        np.testing.assert_array_equal(ours.restart_labels, theirs.restart_labels)
        np.testing.assert_allclose(ours.probabilities, theirs.probabilities, atol=0.03)


def test_restarts_that_finish_early_leave_the_others_alone():
    """Small targets drop senses at once, and each restart in its own time."""
    uses = pd.concat(planted([0.5, 0.5], 24, target=f"t{n}", purity=0.95, seed=n) for n in range(8))
    assert dwsi_ppl.fit(uses).targets["senses"].tolist() == [2] * 8
