import gc
import os
import tempfile
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from dwsi_ppl.cli import main
from dwsi_ppl.errors import DwsiWarning
from dwsi_ppl.features import meaning_map
from dwsi_ppl.findings.arviz_stats import import_arviz
from tests.guesser import write_guesser

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
os.environ["COLUMNS"] = "200"
# Most of the tests' time is compiling. `.ci/check-wheel` fits under XLA's own defaults.
QUICK_COMPILING = (
    "--xla_backend_optimization_level=1",
    "--xla_llvm_disable_expensive_passes=true",
    "--xla_cpu_use_fusion_emitters=false",
    "--xla_cpu_parallel_codegen_split_count=1",
)
os.environ.setdefault("XLA_FLAGS", " ".join(QUICK_COMPILING))
os.environ.setdefault("JAX_TRACEBACK_IN_LOCATIONS_LIMIT", "0")
gc.set_threshold(100_000)  # Tracing makes millions of small objects.


def pytest_configure(config):
    """Keep out of the user's cache. Parallel workers inherit the folder, and share compilations."""
    if not hasattr(config, "workerinput"):
        import_arviz()  # Its first import of a day writes a file, for which workers would race.
        cache = tempfile.TemporaryDirectory(prefix="dwsi-tests-")
        config.add_cleanup(cache.cleanup)
        os.environ.setdefault("DWSI_CACHE", cache.name)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs other people's data in ../shared/data")
    return folder


@pytest.fixture
def dwsi(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        with warnings.catch_warnings(), pytest.raises(SystemExit) as stop:
            warnings.simplefilter("always", DwsiWarning)
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run


@pytest.fixture(scope="module")
def guesser(tmp_path_factory):
    """The folder of a tiny language model, whose map is found as the default models' are."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(meaning_map, "FOLDER", folder := tmp_path_factory.mktemp("guesser"))
        yield write_guesser(folder)
