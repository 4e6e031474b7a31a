"""What every model must do."""

import numpy as np
import pandas as pd
import pytest

import dwsi_ppl
from dwsi_ppl.inference import engine
from dwsi_ppl.inference.words import collapsed
from dwsi_ppl.inference.words.priors import read_priors
from dwsi_ppl.rules import StoppingRules
from dwsi_ppl.settings import Settings
from tests.inference import arrays
from tests.planted import gold_of_senses, planted

YEARS = [-6, -5, -4, -1, 0, 1]  # before the year 0, with a gap
RISE = np.linspace(0.15, 0.75, len(YEARS))
CURVED = planted(np.stack([1 - RISE, RISE], 1), 900, years=YEARS, target="curved")
UNDATED = planted([0.6, 0.4], 200, target="undated", seed=1).assign(year=pd.NA)
BLANK = CURVED.head(1).assign(id="blank", left="the", right="unheard")
USES = pd.concat([CURVED, BLANK, UNDATED], ignore_index=True)
OPTIONS = {"senses": 2, "period": 1}


@pytest.fixture(scope="module", params=["onset", "hdp", "neo", "scan", "detm"])
def model(request):
    return request.param


@pytest.fixture(scope="module")
def fit(model):
    return dwsi_ppl.fit(USES, model=model, **OPTIONS)


def test_it_recovers_senses_and_curves(fit):
    assert dwsi_ppl.evaluate(fit)["macro_f1"] > 0.95
    shares = fit.prevalence.query("target == 'curved' and uses > 0")
    late = shares[shares["sense"].map(gold_of_senses(fit, CURVED)) == "gold1"]
    truth = (CURVED["sense"] == "gold1").groupby(CURVED["year"]).mean()
    assert late["share"].tolist() == pytest.approx(truth.tolist(), abs=0.09)
    assert (late["high"] - late["low"]).between(0.05, 0.16).all()  # 150 uses a period
    assert shares.groupby("year")["share"].sum().tolist() == pytest.approx([1] * 6, abs=1e-4)


def test_gap_years_are_marked(fit):
    gaps = fit.prevalence.query("status == 'no_data'")
    assert sorted(set(gaps["year"])) == [-3, -2]
    assert not gaps["uses"].any() and gaps[["share", "low", "high"]].isna().all(axis=None)


def test_undated_uses_are_one_period(fit):
    rows = fit.prevalence.query("target == 'undated'")
    assert rows["year"].isna().all() and rows["uses"].tolist() == [200, 200]
    assert rows["share"].iloc[0] == pytest.approx((UNDATED["sense"] == "gold0").mean(), abs=0.06)


def test_a_use_without_a_known_word_gets_its_periods_shares(fit):
    assert fit.assignments["id"].tolist() == USES["id"].tolist()
    assert fit.assignments.query("status != 'ok'")[["id", "status"]].to_numpy().tolist() == [
        ["blank", "no_known_word"]
    ]
    shares = fit.prevalence.query("target == 'curved' and year == -6")["share"]
    assert fit.probabilities("curved").loc["blank"].tolist() == pytest.approx(
        shares.tolist(), abs=1e-5
    )


def test_a_target_alone_and_shuffled_gets_what_it_got_among_others(model, fit):
    shuffled = UNDATED.sample(frac=1, random_state=0).assign(sense="hidden")
    alone = dwsi_ppl.fit(shuffled, model=model, **OPTIONS).probabilities("undated")
    pd.testing.assert_frame_equal(
        alone.loc[UNDATED["id"]], fit.probabilities("undated"), check_exact=True
    )


def test_a_companion_in_its_batch_changes_nothing(model):
    pair = [arrays.problem(planted([0.6, 0.4], 200, target=f"t{n}", seed=n), 2) for n in (0, 1)]
    alone, beside = (engine.infer(arrays.plan(model), p, Settings())[-1] for p in (pair[1:], pair))
    np.testing.assert_allclose(beside.probabilities, alone.probabilities, atol=1e-5)


def test_a_loaded_run_is_the_fresh_one(fit, tmp_path):
    fit.save(tmp_path / "run")
    loaded = dwsi_ppl.load(tmp_path / "run")
    for table in ("assignments", "prevalence", "senses", "targets"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(fit, table))
    pd.testing.assert_frame_equal(loaded.predict(USES), fit.predict(USES), check_exact=True)
    pd.testing.assert_frame_equal(loaded.predict(USES), fit.assignments, atol=1e-5)


def test_it_predicts_unseen_uses_in_unseen_years(fit):
    new = planted([0.5, 0.5], 100, target="curved", years=[-3, 50], seed=5)
    predicted = fit.predict(new)["sense"].map(gold_of_senses(fit, CURVED))
    assert (predicted == new["sense"]).mean() > 0.95


def test_text_like_its_own_is_likelier_than_text_with_the_senses_mixed_up(fit):
    new = planted([0.5, 0.5], 100, target="curved", years=[0], seed=5)
    mixed_up = new.assign(right=np.roll(new["right"], 1))
    like, unlike = (fit.score(uses)["perplexity"].item() for uses in (new, mixed_up))
    assert 35 < like < min(55, unlike)


def test_restarts_that_agree_are_healthy_unless_a_guide_gives_the_sites(fit):
    table, has_guide = fit.diagnose(), fit.settings["model"] == "detm"
    assert table["verdict"].tolist() == ["approximate" if has_guide else "healthy"] * 2
    assert (table["held_out_gain"] > 0).all() and (has_guide or (table["r_hat"] < 1.05).all())


def test_its_own_steps_raise_its_objective(model, fit):
    if fit.settings["inference"] == "gradient":
        assert (fit.diagnose().eval("objective - first_objective") > 50).all()
    else:  # from labels that know nothing, rather than from the search's
        chosen, uses = arrays.plan(model), arrays.problem(CURVED)
        start = np.eye(2)[np.random.default_rng(0).integers(2, size=len(CURVED))]
        priors = read_priors(chosen, [uses], 16)[0]
        shares = np.full((2, uses.period_count, 2), 0.5)
        task = collapsed.WordTask(uses, priors, np.stack([start, start[::-1]]), shares)
        (fitted,) = collapsed.fit_first_block(
            [(task, collapsed.Stopping(5000, True))], chosen.mixed, StoppingRules()
        )
        assert (fitted.objective - fitted.first_objective > 1000).all()


def test_a_fit_stopped_far_too_early_is_not_healthy(model):
    with pytest.warns(dwsi_ppl.DwsiWarning, match="before it converged"):
        fit = dwsi_ppl.fit(CURVED, model=model, max_steps=2, **OPTIONS)
    assert fit.diagnose()["verdict"].item() == fit.targets["verdict"].item() == "not converged"


def test_it_simulates_from_its_prior(model):
    uses = dwsi_ppl.simulate(model, uses=2000, periods=4, senses=2, seed=3)
    pd.testing.assert_frame_equal(
        uses, dwsi_ppl.simulate(model, uses=2000, periods=4, senses=2, seed=3)
    )
    cells = uses.groupby(["year", "sense"])["share"].agg(["first", "size"])
    error = 0.2 if model in ("hdp", "detm") else 0.07  # A main sense is no mean proportion.
    assert (cells["size"] / 500).tolist() == pytest.approx(cells["first"].tolist(), abs=error)
    assert uses["left"].str.split().str.len().eq(5).all()


def test_the_posterior_has_named_axes_and_restarts_as_chains(fit):
    share = fit.to_arviz("curved").posterior["share"]
    assert dict(share.sizes) == {"chain": 4, "draw": 100, "year": 8, "sense": 2}
    by_chain = share.sel(year=1, sense=1).mean("draw").to_numpy()
    reported = fit.prevalence.query("target == 'curved' and year == 1 and sense == 1")[
        "share"
    ].item()
    assert by_chain == pytest.approx([reported] * 4, abs=0.04)
