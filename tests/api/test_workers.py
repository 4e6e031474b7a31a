"""Wherever targets are fitted, they get the same senses."""

import os
import subprocess
import sys
import time
from concurrent.futures import wait
from pathlib import Path

import pandas as pd
import pytest

import dwsi_ppl
from dwsi_ppl.runtime import memory, workers
from tests.planted import planted

USES = pd.concat(
    planted([0.6, 0.4], 150 + 20 * n, target=f"t{n}", purity=0.5, seed=n) for n in range(5)
)


@pytest.fixture(scope="module")
def expected():
    return dwsi_ppl.fit(USES, model="neo", workers=1).assignments


def dying_once(folder):
    """A copy of NEO that kills the first worker to run it."""
    source = (Path(dwsi_ppl.__file__).parent / "models/neo.py").read_text()
    line = "def model(data: Data) -> None:\n"
    death = f"""    import os
    if os.getpid() != {os.getpid()} and not os.path.exists({str(folder / "died")!r}):
        os.mkdir({str(folder / "died")!r})
        os.kill(os.getpid(), 9)
"""
    (folder / "mortal.py").write_text(source.replace(line, line + death))
    return folder / "mortal.py"


def test_threads(expected):
    assert dwsi_ppl.fit(USES, model="neo").assignments.equals(expected)


def test_processes_and_a_lost_one(expected, tmp_path, dwsi):
    USES.to_csv(tmp_path / "uses.csv", index=False)
    command = (
        "fit",
        tmp_path / "uses.csv",
        "--out",
        tmp_path / "run",
        "--workers",
        2,
        "--model",
        dying_once(tmp_path),
    )
    broken = dwsi(*command)
    assert broken.status == 1 and "worker was lost" in broken.err
    assert dwsi(*command).status == 0
    assert dwsi_ppl.load(tmp_path / "run").assignments.equals(expected)


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
@pytest.mark.slow
def test_a_cluster_that_loses_a_worker(expected, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(
        **options, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}
    ) as cluster:
        fit = dwsi_ppl.fit(USES, model=dying_once(tmp_path), scheduler=cluster.scheduler_address)
    assert (tmp_path / "died").exists()
    assert fit.assignments.equals(expected)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_a_scheduler_that_closes_fails_the_targets_that_were_left(monkeypatch):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "protocol": "tcp"}
    cluster = distributed.LocalCluster(**options, host="127.0.0.1", dashboard_address=None)
    submitted = workers.Workers._submitted

    def and_close(self, number, group):
        future = submitted(self, number, group)
        cluster.sync(cluster.scheduler.close)
        wait([future], 30)
        return future

    monkeypatch.setattr(workers.Workers, "_submitted", and_close)
    monkeypatch.setattr(workers, "_fit_remotely", lambda *_: time.sleep(3))
    with cluster:
        targets = dwsi_ppl.fit(USES, model="neo", scheduler=cluster.scheduler_address).targets
    assert targets["message"].str.contains("run the command again").all()


@pytest.mark.parametrize(("devices", "tolerance"), [(1, 0), (2, 1e-3)])
def test_other_devices_and_hash_seeds_change_nothing_and_no_tracer_leaks(
    expected, tmp_path, devices, tolerance
):
    USES.to_csv(tmp_path / "uses.csv", index=False)
    env = os.environ | {
        "PYTHONHASHSEED": str(devices),
        "JAX_NUM_CPU_DEVICES": str(devices),
        "JAX_PLATFORMS": "cpu",
        "JAX_CHECK_TRACER_LEAKS": str(devices - 1),  # Two devices trace every program anew.
    }
    command = [
        sys.executable,
        "-m",
        "dwsi_ppl",
        "fit",
        "uses.csv",
        "--out",
        "run",
        "--model",
        "neo",
    ]
    done = subprocess.run(
        command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    assert "Device: CPU" in done.stderr
    pd.testing.assert_frame_equal(
        dwsi_ppl.load(tmp_path / "run").assignments, expected, atol=tolerance, rtol=0
    )


def test_a_job_too_large_is_refused_with_the_option_that_would_help(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 1 << 30)
    long = planted([0.5, 0.5], years=range(0, 2000, 5))
    with pytest.raises(dwsi_ppl.InputError, match=r"needs about 2\.5 GB.*1\.0 GB.*longer --period"):
        dwsi_ppl.fit(long, model="scan", period=1)
