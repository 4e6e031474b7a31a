from importlib.util import find_spec
from types import SimpleNamespace

import jax.numpy as jnp
import numpy as np
import pytest

from experiments import bench_speed
from experiments.speed import limit, trials
from experiments.speed.peer_command import Job
from experiments.speed.process import CommandFailed, run_python
from experiments.speed.samplers import PEERS
from experiments.speed.trials import Checkpoint, Trial


def test_jobs_go_to_the_first_free_worker():
    assert [trials.makespan([5, 2, 2, 2], workers) for workers in (1, 2, 4)] == [11, 6, 5]


@pytest.mark.parametrize(("v_measure", "reached"), [(0.2, "30.0 s"), (0.5, "not reached")])
def test_a_row_compares_with_tomotopy(v_measure, reached):
    peer = Trial("", [Checkpoint(s, v, 0) for s, v in [(10, 0.1), (30, 0.2), (80, 0.3)]], 0)
    phases = {"reading": 1, "fitting": 5, "compiling": 3, "running": 7}
    work = {"calls": 1200, "bytes": 3e9, "programs": 9, "at_once": 2}
    ours = Trial(
        "cold",
        [Checkpoint(8, v_measure, 0.7)],
        10**9,
        SimpleNamespace(seconds=phases, device_work=work),
    )
    row = bench_speed.cells("hdp", ours, {"tomotopy-hdp": peer, "tomotopy-dtm": ours})
    assert row[2:6] == ["8.0 s", "10.00x", f"tomotopy-hdp {reached}", "1.00 GB"]
    assert row[8:] == ["1.0 s", "5.0 s", "3.0 s", "2.0 s", "30%", "1,200", "3.0 GB", "9"]


def test_the_limit_touches_every_token():
    table = np.array([[1.0], [10.0], [100.0]], np.float32)
    counts = limit.sweep(jnp.asarray(table), np.array([[[0, 1]], [[1, 2]]]))
    assert counts.ravel().tolist() == [11, 121, 110]


def test_a_failed_command_gives_its_cause():
    with pytest.raises(CommandFailed, match="exit status 1: no luck"):
        run_python(["-c", "raise SystemExit('no luck')"])


@pytest.mark.parametrize("name", PEERS)
def test_a_peer_labels_every_use_despite_empty_periods(name, tmp_path):
    if not find_spec(PEERS[name].package):
        pytest.skip(f"needs {PEERS[name].package}, from the bench extra")
    lines = ["1900\tx\tmud fish\tboat", "2000\ty\tcash loan\tvault"] * 20 + ["1950\tx\tlone\tthe"]
    header = "target\tword\tyear\tsense\tleft\tright\n"
    (data := tmp_path / "uses.tsv").write_text(header + "".join(f"b\tb\t{s}\n" for s in lines))
    checkpoints = PEERS[name].checkpoints[:2]
    _, [fit] = trials.run_peer(Job(name, str(data), "", checkpoints, 1, 1, 100, 16))
    assert fit["name"] == "b"
    assert fit["labels"].shape == (len(checkpoints), 41)
    assert fit["labels"][-1, -1] == np.bincount(fit["labels"][-1, :-1]).argmax()
