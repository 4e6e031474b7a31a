"""Every command, flag, name and parameter of the release still exists. More may be added."""

import importlib
import inspect
import json
from pathlib import Path

import pytest

from tests.released import surface

RELEASED = json.loads(Path(__file__).with_name("surface.json").read_text())


def test_every_command_keeps_its_flags():
    today = surface.commands()
    for command, flags in RELEASED["commands"].items():
        assert set(flags) <= set(today[command]), command


def test_every_python_name_takes_the_calls_that_it_took():
    today = surface.python_names()
    for name, was in RELEASED["python"].items():
        now = today[name]
        assert set(was["optional"]) <= set(now["optional"]), name
        required_before = _names(was) - set(was["optional"])
        assert _names(now) - set(now["optional"]) <= required_before, name
        assert _names(was) <= _names(now), name
        if name not in ("dwsi_ppl.models.Data", "dwsi_ppl.models.Options"):  # used by field name
            assert now["positional"][: len(was["positional"])] == was["positional"], name


def _names(parameters):
    return {*parameters["positional"], *parameters["keyword"]}


@pytest.mark.parametrize("name", ["onset", "hdp", "neo", "scan", "detm"])
def test_each_model_is_a_module_that_a_user_can_copy(name):
    module = importlib.import_module(f"dwsi_ppl.models.{name}")
    assert inspect.signature(module.model).bind(data=None)


def test_the_edit_of_onset_that_the_release_documents_still_applies():
    """Its docs replace this text in the source, and import StudentT beside Normal."""
    from dwsi_ppl.models import onset

    source = inspect.getsource(onset)
    assert 'sample("walk", RandomWalk(DRIFT, step, data.periods[:, None] & data.senses))' in source
    first_mention = next(line for line in source.splitlines() if "Normal, " in line)
    assert first_mention.startswith("from numpyro.distributions import")
