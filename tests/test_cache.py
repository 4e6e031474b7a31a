import os

import numpy as np
import pytest

from dwsi_ppl import cache
from dwsi_ppl.features.encoder_cache import VectorCache
from dwsi_ppl.features.pretrained import hub
from dwsi_ppl.runtime import memory


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """A cache of three programs of 1 MB, the oldest first, beside a file of the user's."""
    monkeypatch.setenv("DWSI_CACHE", str(tmp_path))
    (folder := tmp_path / "programs").mkdir()
    (folder / "mine.py").write_bytes(bytes(10**6))
    paths = [folder / f"{str(age) * 64}-traced" for age in range(3)]
    for age, path in enumerate(paths):
        path.write_bytes(bytes(10**6))
        os.utime(path, (age, age))
    return paths


def test_a_cache_keeps_its_newest_files_within_its_size(programs, monkeypatch):
    smaller = cache.KINDS["programs"]._replace(most_bytes=2_500_000)
    monkeypatch.setitem(cache.KINDS, "programs", smaller)
    cache.cache_folder("programs")
    assert [path.exists() for path in programs] == [False, True, True]


def test_the_command_shows_and_clears_only_what_is_ours(programs, dwsi):
    VectorCache(hub.fingerprint("", b"") + "-int8").write({"text": np.ones(3)})
    assert "programs: 3 of 1,000 MB" in dwsi("cache").out
    assert "programs: 0 of 1,000 MB" in dwsi("cache", "--clear").out
    assert [path.name for path in programs[0].parents[1].glob("*/*")] == ["mine.py"]


def test_one_models_vectors_give_way_to_newer_ones(programs, monkeypatch):
    monkeypatch.setitem(cache.KINDS, "vectors", cache.KINDS["vectors"]._replace(most_bytes=400_000))
    vectors = VectorCache("a" * 64)
    for number in range(200):
        vectors.write({str(number): np.ones(2000)})
    assert vectors.read(["0", "199"]).keys() == {"199"}
    assert sum(cache.files(cache.cache_folder("vectors")).values()) < 400_000


@pytest.mark.parametrize(
    ("listed", "file"),
    [
        ("0::/slurm/job/step", "slurm/job/memory.max"),
        ("4:memory:/job/a", "memory/job/memory.limit_in_bytes"),
    ],
)
def test_a_jobs_own_limit_on_memory_is_seen(tmp_path, monkeypatch, listed, file):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("12345\n")
    (tmp_path / "listed").write_text(f"{listed}\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "listed")
    assert memory.available() == 12345
