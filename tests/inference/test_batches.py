"""Work comes in few calls, and a target's companions change nothing."""

import subprocess
import sys
from pathlib import Path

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
from dwsi_ppl.inference.padding import BLOCK, USUAL_VOCABULARY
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


@pytest.fixture
def accelerator(monkeypatch):
    """The CPU then runs the programs that a GPU would."""
    monkeypatch.setattr(hardware, "is_cpu", lambda: False)
    monkeypatch.setattr(hardware, "batch_size", lambda nbytes: 4)


def used_by(work):
    before = usage.totals()
    return work(), usage.totals(before)


@pytest.mark.parametrize("name", ["onset", "hdp"])
def test_more_targets_take_no_new_program_and_change_no_draw(name, monkeypatch):
    monkeypatch.setattr(programs, "_compiled", {})  # Other tests have compiled these shapes.
    model, sizes = plan(name), (200, 600, 1500, 3000)
    problems = [problem(planted([0.6, 0.4], n, target=f"t{n}", seed=n)) for n in sizes]
    (alone,), first = used_by(lambda: engine.infer(model, problems[:1], Settings()))
    together, used = used_by(lambda: engine.infer(model, problems, Settings()))
    assert 0 < first["programs"] <= 7 and used["programs"] == 0
    assert all(fit.share_draws.shape[-1] == 2 for fit in together)
    np.testing.assert_array_equal(together[0].model.share_draws, alone.model.share_draws)


def test_an_accelerator_takes_a_batch_in_one_call_and_moves_no_repeat(accelerator):
    def run(count):
        return used_by(lambda: Batched(doubled, ())([(np.ones(1000, "f4"), 2)] * count))

    for count, calls in (1, 1), (4, 1), (9, 3):
        results, used = run(count)
        assert [result[0] for result in results] == [4] * count
        assert (used["calls"], used["bytes"]) == (calls, count * 8000)


def test_a_large_targets_counts_stay_on_the_accelerator(monkeypatch, request):
    def fit(blocks):
        uses = problem(planted([0.6, 0.4], blocks * BLOCK))
        return engine.infer(plan("neo"), [uses], Settings(senses=2, restarts=1))[0]

    def download(tree):
        downloaded.extend(leaf.shape for leaf in jax.tree.leaves(tree))
        return jax.device_get(tree)

    def tables_downloaded(blocks):
        downloaded.clear()
        return fit(blocks), sum(USUAL_VOCABULARY in shape for shape in downloaded)

    on_cpu, downloaded = fit(6), []
    request.getfixturevalue("accelerator")
    monkeypatch.setattr(programs, "download", download)
    (_, few), (many_stretches, many) = tables_downloaded(2), tables_downloaded(6)
    assert 0 < few == many
    np.testing.assert_allclose(many_stretches.probabilities, on_cpu.probabilities, atol=0.03)


def test_groups_of_targets_take_turns_on_the_devices():
    script = """
import sys, jax, pandas as pd, dwsi_ppl
from dwsi_ppl.inference.device import hardware, programs
from tests.planted import planted
jax.config.update("jax_num_cpu_devices", 2)
hardware.is_cpu, hardware.batch_size = lambda: False, lambda _: 2
download, used = programs.download, set()
def watched(tree):
    used.update(leaf.device.id for leaf in jax.tree.leaves(tree))
    return download(tree)
programs.download = watched
uses = pd.concat(planted([0.6, 0.4], 150, target=f"t{n}", seed=n) for n in range(4))
print(dwsi_ppl.fit(uses, model="neo").targets["senses"].tolist(), sorted(used))
"""
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True)
    assert done.stdout.strip() == "[2, 2, 2, 2] [0, 1]", done.stderr


def test_side_by_side_as_on_an_accelerator_gives_the_senses_that_turns_do(request):
    model, shares = plan("hdp"), ([0.6, 0.4], [0.4, 0.3, 0.3], [1.0])
    problems = [
        problem(planted(row, 150 + 300 * n, target=f"t{n}", purity=0.5))
        for n, row in enumerate(shares)
    ]
    in_turn = engine.infer(model, problems, Settings())
    request.getfixturevalue("accelerator")
    for ours, theirs in zip(engine.infer(model, problems, Settings()), in_turn, strict=True):
        np.testing.assert_array_equal(ours.restart_labels, theirs.restart_labels)
        np.testing.assert_allclose(ours.probabilities, theirs.probabilities, atol=0.03)


def test_restarts_that_finish_early_leave_the_others_alone():
    """Small targets drop senses at once, and each restart in its own time."""
    uses = pd.concat(planted([0.5, 0.5], 24, target=f"t{n}", purity=0.95, seed=n) for n in range(8))
    assert dwsi_ppl.fit(uses).targets["senses"].tolist() == [2] * 8
