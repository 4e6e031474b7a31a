"""The model file is the only statement of the model: no edit is ignored."""

import numpy as np
import pytest

import dwsi_ppl
from experiments.swaps import SWAPS, swapped
from tests.edits import FIRST_LINE, USES_PLATE, edited
from tests.planted import planted, rising

WORD_PRIOR = "MaskedDirichlet(WORD_SMOOTHING, data.vocabulary)"
RANDOM_START = "\ndef start(data, sketch):\n    return {}\n"
USES = planted([0.7, 0.3], 400, purity=0.45)
LATE = planted(rising(), 400, purity=0.6)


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
        (
            "neo",
            USES_PLATE,
            '    factor("even", -1e4 * ((shares[:, 0] - 0.5) ** 2).sum())\n' + USES_PLATE,
            spread_of_shares,
        ),
        ("onset", "BACKGROUND = 0.1", "BACKGROUND = 0.8", certainty),
        ("onset", "DRIFT = 1.0", "DRIFT = 0.05", spread_of_shares),
    ],
)
def test_a_changed_value_shows_in_a_collapsed_fit(tmp_path, name, old, new, lowered):
    fit = dwsi_ppl.fit(USES, model=edited(tmp_path, name, old, new))
    assert fit.settings["inference"] == "collapsed"
    assert lowered(fit) < 0.97 * lowered(dwsi_ppl.fit(USES, model=name))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_an_edit_at_random_indices_moves_those_and_no_others(tmp_path, seed):
    """Smoothing of 1000 for some periods' shares, or for some words, swamps just those."""
    rng, of_shares = np.random.default_rng(seed), seed % 2
    chosen = rng.choice(np.arange(6, 20) if of_shares else np.arange(20, 100), 3, replace=False)
    axis = "len(data.periods))[:, None]" if of_shares else "len(data.vocabulary))"
    name = "SHARE_SMOOTHING" if of_shares else "WORD_SMOOTHING"
    new = f"(jnp.where(jnp.isin(jnp.arange({axis}, jnp.array({chosen.tolist()})), 1000.0, {name}),"
    uses = planted([0.85, 0.15], 800, purity=0.8, years=range(20))
    fit = dwsi_ppl.fit(uses, model=edited(tmp_path, "neo", f"({name},", new), senses=2)
    if of_shares:
        moved = fit.prevalence.query("sense == 1")["share"].to_numpy() < 0.55
    else:
        moved = fit._run.target("word").senses.word_probs[0].min(0) > 0.05
    assert np.flatnonzero(moved).tolist() == sorted(chosen)


def test_a_prior_that_forbids_late_starts_gives_no_onset(tmp_path):
    model = edited(tmp_path, "onset", "Uniform(1 - 1 / STARTS_LATE, 1.0)", "Uniform(-2.0, -1.0)")
    assert dwsi_ppl.fit(LATE, model=model).senses["onset_probability"].tolist() == [0, 0]


@pytest.mark.slow
def test_a_tiny_change_of_a_prior_makes_a_tiny_change(tmp_path):
    model = edited(tmp_path, "onset", "Weibull(RISE, 0.5)", "Weibull(RISE, 0.51)")
    before, after = dwsi_ppl.fit(LATE), dwsi_ppl.fit(LATE, model=model)
    assert before.senses["onset_year"][1] == after.senses["onset_year"][1] == 2010
    for table, column in (("senses", "onset_probability"), ("prevalence", "share")):
        assert np.abs(getattr(before, table)[column] - getattr(after, table)[column]).max() < 0.02


@pytest.mark.parametrize("swap", ["A hyperprior on the drift", "A Student-t walk"])
@pytest.mark.slow
def test_another_family_keeps_the_senses_and_the_onset(tmp_path, swap):
    fit = dwsi_ppl.fit(LATE, model=swapped(*SWAPS[swap], tmp_path / "my.py"))
    assert dwsi_ppl.evaluate(fit)["macro_f1"] > 0.97
    assert fit.senses["onset_year"].fillna(0).tolist() == [0, 2010]


@pytest.mark.parametrize("name", ["hdp", "onset"])
@pytest.mark.slow
def test_the_concentration_moves_the_number_of_senses_of_an_ambiguous_target(tmp_path, name):
    uses = planted([0.4, 0.3, 0.2, 0.1], {"hdp": 40, "onset": 60}[name], purity=0.5)
    few, many = (
        len(
            dwsi_ppl.fit(
                uses, model=edited(tmp_path, name, "SENSE = 1.0", f"SENSE = {gamma}")
            ).senses
        )
        for gamma in (0.01, 100.0)
    )
    assert few < many


def test_a_fit_whose_objective_got_worse_is_not_converged(tmp_path, dwsi):
    wild = "OPTIONS = Options(learning_rate=2.0, tolerance=99.0)\n"
    model = edited(tmp_path, "neo", WORD_PRIOR, "LogisticNormal(0.0, 9.0, data.vocabulary)", wild)
    USES.to_csv(tmp_path / "uses.csv", index=False)
    done = dwsi("fit", tmp_path / "uses.csv", "--model", model, "--out", tmp_path / "run")
    assert "Verdict 'not converged': word" in done.out and "got worse" in done.err
    row = dwsi_ppl.load(tmp_path / "run").diagnose().iloc[0]
    assert row["objective"] < row["first_objective"] and not row["converged"]


@pytest.mark.slow
def test_the_onset_model_holds_when_all_its_sites_take_gradient_steps(tmp_path):
    scaled = USES_PLATE[:-1] + ", handlers.scale(scale=0.99):"
    fit = dwsi_ppl.fit(LATE, model=edited(tmp_path, "onset", USES_PLATE, scaled))
    assert (
        dwsi_ppl.evaluate(fit)["macro_f1"] > 0.97 and fit.targets["verdict"].item() == "approximate"
    )
    late = fit.prevalence.query("sense == 2")["share"].to_numpy()
    assert late[:8].max() < 0.15 and late[12:].min() > 0.3


@pytest.fixture(scope="module")
def by_gradient():
    options = {"senses": 2, "inference": "gradient"}
    return {name: dwsi_ppl.fit(USES, model=name, **options) for name in ("hdp", "neo", "onset")}


@pytest.mark.slow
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
        pytest.param(
            "neo",
            FIRST_LINE,
            FIRST_LINE + '    WORD_SMOOTHING = sample("eta", LogNormal(4.0, 0.01))\n',
            top_word,
            id="hyperprior",
        ),
    ],
)
@pytest.mark.slow
def test_an_edit_shows_in_a_gradient_fit(tmp_path, by_gradient, name, old, new, lowered):
    fit = dwsi_ppl.fit(USES, model=edited(tmp_path, name, old, new), senses=2, inference="gradient")
    assert lowered(fit) < lowered(by_gradient[name]) * (0.5 if lowered is top_word else 0.99)


@pytest.mark.slow
def test_logistic_normal_words_from_a_random_start_stay_finite(tmp_path, shared_data):
    endless = "OPTIONS = Options(tolerance=0.0)\n"
    prior = "LogisticNormal(0.0, 1.0, data.vocabulary)"
    model = edited(tmp_path, "hdp", WORD_PRIOR, prior, RANDOM_START + endless)
    with pytest.warns(dwsi_ppl.DwsiWarning, match="before it converged"):
        fit = dwsi_ppl.fit(shared_data / "bank.tsv", model=model, restarts=1, max_steps=3000)
    assert fit.diagnose()["steps"].item() == 3000
    assert dwsi_ppl.evaluate(fit)["v_measure_mean"] > 0.25
