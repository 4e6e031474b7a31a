"""The model file is the only statement of the model: no edit is ignored, on either path."""

from pathlib import Path

import jax
import numpy as np
import pytest
from numpyro.infer import MCMC, NUTS

import dwsi_ppl
from dwsi_ppl.inference.problem import Shape
from dwsi_ppl.runtime.model_source import find_model
from tests.inference.arrays import problem
from tests.planted import gold_of_senses, planted

IMPORTS = """
import jax.numpy as jnp
from numpyro import factor, handlers
from numpyro.distributions import Gamma, Kumaraswamy, LogNormal
from dwsi_ppl.models import LogisticNormal
"""
WORD_PRIOR = "MaskedDirichlet(WORD_SMOOTHING, data.vocabulary)"
RANDOM_START = "\ndef start(data, sketch):\n    return {}\n"
FIRST_LINE = "def model(data: Data) -> None:\n"
USES = planted([0.7, 0.3], 400, own=0.45)


def edited(folder, name, old, new, extra=""):
    source = (Path(dwsi_ppl.__file__).parent / "models" / f"{name}.py").read_text()
    assert old in source
    path = folder / f"my_{name}.py"
    path.write_text(source.replace(old, new) + IMPORTS + extra)
    return path


def path_of(model):
    return find_model(model).plan("auto", 5, False, False).path


@pytest.mark.parametrize("name", ["hdp", "neo", "onset"])
def test_an_unedited_copy_takes_collapsed_steps(tmp_path, name):
    assert path_of(edited(tmp_path, name, "model", "model")) == "collapsed"


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("hdp", "Beta(1.0,", "Beta(2.0,"),
        ("hdp", "Beta(1.0,", "Kumaraswamy(1.0,"),  # the same density, of another family
        ("hdp", "(WORD_SMOOTHING,", "(WORD_SMOOTHING + data.frequency,"),
        ("hdp", "(WORD_SMOOTHING,", "(5 / data.vocabulary.sum(),"),
        ("hdp", "(WORD_SMOOTHING,", "(sticks[0],"),
        ("hdp", "MIXING * shares", "MIXING * shares**1.0001"),
        ("hdp", "MIXING * shares", "(1.0 + data.period[:, None]) * shares"),
        ("hdp", "obs=data.words", "obs=data.words[::-1]"),
        ("neo", "shares[data.period]", "shares[0]"),
        ("neo", "shares[data.period]", "shares[jnp.minimum(data.period, 3)]"),
        ("neo", "(SHARE_SMOOTHING,", "(1.0 + jnp.arange(len(data.senses)),"),
        (
            "neo",
            '"uses", len(data.words)):',
            '"uses", len(data.words)), handlers.scale(scale=0.5):',
        ),
        (
            "neo",
            '"uses", len(data.words)):',
            '"uses", len(data.words)), handlers.mask(mask=data.period > 0):',
        ),
        ("onset", "start < 0", "start < -9"),
        ("onset", "jnp.exp(walk)", "jnp.exp(2 * walk)"),
        ("onset", "Weibull(RISE, 0.5)", "Weibull(RISE, 2.0)"),
        ("onset", "background * data.frequency", "background / data.vocabulary.sum()"),
    ],
)
def test_a_change_of_structure_leaves_the_collapsed_path(tmp_path, name, old, new):
    assert path_of(edited(tmp_path, name, old, new)) == "gradient"


def test_collapsed_steps_refuse_a_model_that_they_do_not_fit():
    with pytest.raises(dwsi_ppl.InputError, match="site 'precision'"):
        dwsi_ppl.fit(USES, model="scan", inference="collapsed")


def top_word(fit):
    return fit.words("word", top=1000)["probability"].max()


def certainty(fit):
    return fit.assignments["probability"].mean()


def main_share(fit):
    return fit.senses["share"].max()


def spread_of_shares(fit):
    return fit.prevalence.query("sense == 1")["share"].std()


@pytest.mark.parametrize(
    ("name", "old", "new", "lowered"),
    [
        ("hdp", "WORD_SMOOTHING = 0.5", "WORD_SMOOTHING = 8.0", top_word),
        ("hdp", "MIXING = 1.0", "MIXING = 10.0", certainty),
        ("hdp", "NEW_SENSE = 1.0", "NEW_SENSE = 1e-200", lambda fit: len(fit.senses)),
        ("neo", "WORD_SMOOTHING = 1.0", "WORD_SMOOTHING = 8.0", top_word),
        ("neo", "SHARE_SMOOTHING = 1.0", "SHARE_SMOOTHING = 100.0", spread_of_shares),
        ("onset", "BACKGROUND = 0.1", "BACKGROUND = 0.8", certainty),
        ("onset", "DRIFT = 1.0", "DRIFT = 0.05", spread_of_shares),
    ],
)
def test_a_changed_value_shows_in_a_collapsed_fit(tmp_path, name, old, new, lowered):
    fit = dwsi_ppl.fit(USES, model=edited(tmp_path, name, old, new))
    assert fit.settings["inference"] == "collapsed"
    assert lowered(fit) < 0.97 * lowered(dwsi_ppl.fit(USES, model=name))


@pytest.fixture(scope="module")
def by_gradient():
    options = {"senses": 2, "inference": "gradient", "restarts": 1}
    return {name: dwsi_ppl.fit(USES, model=name, **options) for name in ("hdp", "neo", "onset")}


def test_every_conjugate_model_also_fits_by_gradient_steps(by_gradient):
    for fit in by_gradient.values():
        assert fit.settings["inference"] == "gradient"
        assert dwsi_ppl.evaluate(fit)["macro_f1"] > 0.9


@pytest.mark.filterwarnings("ignore:.*fewer senses survived", "ignore:.*sense slots")
@pytest.mark.parametrize(
    ("name", "old", "new", "lowered"),
    [
        pytest.param(
            "hdp", WORD_PRIOR, "LogisticNormal(0.0, 0.01, data.vocabulary)", top_word, id="words"
        ),
        pytest.param(
            "hdp",
            "MaskedDirichlet(MIXING * shares,",
            "LogisticNormal(-4.0 * jnp.arange(len(data.senses)), 0.1,",
            lambda fit: 1 - main_share(fit),
            id="proportions",
        ),
        pytest.param("hdp", "Beta(1.0, NEW_SENSE)", "Beta(1e5, 1e5)", main_share, id="sticks"),
        pytest.param(
            "neo",
            FIRST_LINE,
            FIRST_LINE + '    WORD_SMOOTHING = sample("eta", LogNormal(4.0, 0.01))\n',
            top_word,
            id="hyperprior",
        ),
        pytest.param(
            "neo", "word_probs), obs", "word_probs, 0.3), obs", certainty, id="likelihood"
        ),
        pytest.param(
            "neo",
            '    with plate("uses"',
            '    factor("even", -1e4 * ((shares[:, 0] - 0.5) ** 2).sum())\n    with plate("uses"',
            lambda fit: fit.prevalence["share"].max(),
            id="factor",
        ),
    ],
)
def test_an_edit_shows_in_a_gradient_fit(tmp_path, by_gradient, name, old, new, lowered):
    fit = dwsi_ppl.fit(USES, model=edited(tmp_path, name, old, new), senses=2, restarts=1)
    assert fit.settings["inference"] == "gradient"
    assert lowered(fit) < lowered(by_gradient[name]) * (0.5 if lowered is top_word else 0.99)


def test_logistic_normal_words_from_a_random_start_stay_finite(tmp_path, shared_data):
    endless = "from dwsi_ppl.models import Options\nOPTIONS = Options(tolerance=0.0)\n"
    prior = "LogisticNormal(0.0, 1.0, data.vocabulary)"
    model = edited(tmp_path, "hdp", WORD_PRIOR, prior, RANDOM_START + endless)
    with pytest.warns(dwsi_ppl.DwsiWarning, match="before it converged"):
        fit = dwsi_ppl.fit(shared_data / "bank.tsv", model=model, restarts=1, max_steps=3000)
    assert fit.diagnose()["steps"].item() == 3000
    assert dwsi_ppl.evaluate(fit)["v_measure_mean"] > 0.25


def test_both_paths_agree_with_nuts_on_the_shares():
    uses = planted([[0.85, 0.15], [0.35, 0.65]], 300, own=0.6, years=[2000, 2001])
    tiny = problem(uses)
    data = tiny.data(Shape(len(tiny), tiny.vocabulary_size, 2), np.ones(2, bool))
    sampler = MCMC(
        NUTS(find_model("neo").model.model), num_warmup=150, num_samples=200, progress_bar=False
    )
    sampler.run(jax.random.key(0), jax.device_put(data))
    draws = np.asarray(sampler.get_samples()["shares"])
    first = draws[:, :, draws[:, 0].mean(0).argmax()]

    for inference in ("collapsed", "gradient"):
        fit = dwsi_ppl.fit(uses, model="neo", senses=2, inference=inference)
        rows = fit.prevalence[fit.prevalence["sense"].map(gold_of_senses(fit, uses)) == "gold0"]
        assert rows["share"].tolist() == pytest.approx(first.mean(0), abs=0.02)
        assert (
            pytest.approx(np.quantile(first, [0.05, 0.95], 0), abs=0.035)
            == rows[["low", "high"]].to_numpy().T
        )
