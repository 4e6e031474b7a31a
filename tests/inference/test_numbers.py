"""An edit of a number compiles nothing, and still gives the edited model's result."""

import runpy
from types import SimpleNamespace

import numpy as np
import pytest

import dwsi_ppl
from dwsi_ppl.inference import engine
from dwsi_ppl.inference.device import programs, usage
from dwsi_ppl.inference.structure.probes import blank_data
from dwsi_ppl.inference.structure.unconstrained import trace_at
from dwsi_ppl.models.constants import run_file
from dwsi_ppl.settings import Settings
from tests.edits import edited
from tests.inference.arrays import plan, problem
from tests.planted import in_groups, planted

MODEL = """
import jax
import numpy as np
from numpyro import plate, sample
from dwsi_ppl.models import MaskedDirichlet, OneSense
PRIOR = {prior}
{top}

def model(data):
    with plate("senses", len(data.senses)):
        word_probs = sample("word_probs", MaskedDirichlet(0.3, data.vocabulary))
    shares = sample("shares", MaskedDirichlet({concentration}, data.senses))
    with plate("uses", len(data.words)):
        sample("words", OneSense(data, shares, word_probs), obs=data.words)
"""


def compiled_by(work):
    before = usage.totals()
    return work(), usage.totals(before)["programs"]


@pytest.mark.parametrize(
    ("top", "concentration", "is_an_argument"),
    [
        ("", "PRIOR", True),
        ("", "{prior}", True),
        ("HALF = PRIOR / 2", "2 * HALF", True),
        ("@jax.jit\ndef prior():\n    return PRIOR", "prior()", True),
        ("TABLE = np.full((), PRIOR)", "TABLE", False),
        ("def prior(value=PRIOR):\n    return value", "prior()", False),
        ("", "PRIOR if PRIOR > 0 else 1", False),
        ("", "np.loadtxt(__file__ + '.txt')", False),
    ],
)
def test_a_program_has_the_files_present_number(tmp_path, top, concentration, is_an_argument):
    def concentration_in_a_program(prior):
        text = MODEL.format(prior=prior, top=top, concentration=concentration.format(prior=prior))
        (tmp_path / "my.py").write_text(text)
        (tmp_path / "my.py.txt").write_text(str(prior))
        return programs.run(concentration_of, (plan(tmp_path / "my.py"),))

    assert concentration_in_a_program(2.0) == 2
    found, compiled = compiled_by(lambda: concentration_in_a_program(6.0))
    assert (found, compiled) == (6, 0 if is_an_argument else 1)


def concentration_of(plan):
    return trace_at(plan.model.model, blank_data(plan.sizes), {})["shares"][
        "fn"
    ].concentration.max()


def test_a_file_that_imports_the_users_own_code_is_traced_again(tmp_path):
    (path := tmp_path / "my.py").write_text("import pytest\nPRIOR = 1.0")
    assert run_file(path, "my").__constants__.rest is None


def test_the_numbers_come_back_after_a_failed_trace(tmp_path):
    (path := tmp_path / "my.py").write_text("A, B = 1.0, (2.0, 3.0)\ndef f(): return A, B, -4.0, 5")
    module = run_file(path, "my")
    assert module.__constants__.numbers == [1, 2, 3, -4]
    with pytest.raises(KeyError), module.__constants__.swapped("abcd"):
        assert module.f() == ("a", ("b", "c"), "d", 5)
        raise KeyError
    assert module.f() == (1, (2, 3), -4, 5)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("onset", "DRIFT = 1.0", "DRIFT = 0.1"),
        ("onset", "Weibull(RISE, 0.5)", "Weibull(RISE, 2.0)"),
        ("hdp", "WORD_SMOOTHING = 0.", "WORD_SMOOTHING = 3."),
    ],
)
def test_an_edited_copy_takes_the_built_in_models_programs(tmp_path, name, old, new):
    def fit(model):
        return engine.infer(plan(model), [problem(planted([0.6, 0.4], 200))], Settings())[0]

    built_in, unedited = fit(name), fit(edited(tmp_path, name, old, old, imports=""))
    np.testing.assert_array_equal(unedited.probabilities, built_in.probabilities)
    changed, compiled = compiled_by(lambda: fit(edited(tmp_path, name, old, new, imports="")))
    assert compiled == 0 and not np.array_equal(changed.probabilities, built_in.probabilities)


def test_the_edited_number_gives_what_a_program_that_holds_it_gives(tmp_path):
    path = edited(tmp_path, "neo", "WORD_SMOOTHING = 1.0", "WORD_SMOOTHING = 3.0")
    uses = [problem(planted([0.6, 0.4], 200, purity=0.5))]
    as_argument, compiled_in, before = (
        engine.infer(plan(model), uses, Settings())[0].probabilities
        for model in (path, SimpleNamespace(**runpy.run_path(path)), "neo")
    )
    assert np.abs(as_argument - compiled_in).max() < 0.1 * np.abs(as_argument - before).max()


def test_an_edit_of_the_shares_prior_keeps_the_programs_for_the_words(tmp_path):
    uses = [problem(planted([0.6, 0.4], 200))]
    engine.infer(plan("onset"), uses, Settings())
    known = set(programs._compiled)
    path = edited(tmp_path, "onset", "Weibull(RISE, 0.5)", "LogNormal(-3.0, 1.5)")
    engine.infer(plan(path), uses, Settings())
    modules = {name[0].__module__ for name, *_ in programs._compiled.keys() - known}
    assert "dwsi_ppl.inference.shares.sampler" in modules
    assert not modules & {"dwsi_ppl.inference.init.search", "dwsi_ppl.inference.words.collapsed"}


def test_the_groups_numbers_are_arguments_too(tmp_path):
    def gap(spread):
        path = edited(tmp_path, "onset", "GROUP_WANDER = 0.5, 0.25", f"GROUP_WANDER = {spread}")
        return np.ptp(
            dwsi_ppl.fit(uses, model=path, group="party").groups.query("sense == 1")["share"]
        )

    uses = in_groups({"a": [0.7, 0.3], "b": [0.52, 0.48]}, 150)
    usual = gap("0.5, 0.25")
    pooled, compiled = compiled_by(lambda: gap("1e-5, 1e-5"))
    assert pooled < usual / 2 and compiled == 0
