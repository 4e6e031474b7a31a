from functools import partial

import jax
import numpy as np
import pytest

from dwsi_ppl.inference import scoring
from dwsi_ppl.inference.device import exports, programs
from dwsi_ppl.models import neo
from dwsi_ppl.models.registry import MODELS
from tests.inference.arrays import plan

ARGUMENTS = (np.zeros(3, np.float32),)


def name_of(model, window=5, arguments=ARGUMENTS):
    return exports.file_name(
        programs._name(scoring.score_uses, (plan(model, window=window),)), arguments
    )


def test_a_kept_program_is_traced_once_and_again_if_its_file_is_cut(tmp_path):
    path, traces = tmp_path / "program", []

    def program(values):
        traces.append(values.shape)
        return scoring.UseScores(values + 2, None)

    def result():
        return exports.load_or_trace(path, partial(program), ARGUMENTS).call(*ARGUMENTS)

    assert result().probabilities.tolist() == result().probabilities.tolist() == [2, 2, 2]
    assert len(traces) == 1
    path.write_bytes(path.read_bytes()[:-9])
    assert result().probabilities.tolist() == [2, 2, 2] and len(traces) == 2


def test_the_name_follows_all_that_tracing_depends_on(monkeypatch):
    names = [name_of("neo"), name_of("hdp"), name_of("neo", window=15)]
    names += [name_of("neo", arguments=(x,)) for x in (np.zeros(4, "f4"), np.zeros(3, "i4"))]
    with jax.default_matmul_precision("bfloat16"):
        names.append(name_of("neo"))
    assert name_of("neo") == names[0]
    monkeypatch.setattr(exports, "_SOURCE", b"edited")
    assert len({*names, name_of("neo")} - {None}) == 7


@pytest.mark.parametrize("model", [neo, MODELS["neo"].model])
def test_a_model_in_memory_is_never_kept(model):
    assert name_of(model) is None
