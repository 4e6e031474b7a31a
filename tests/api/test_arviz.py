"""What a modeller does with a fit: ArviZ, the model's data, and scores of new text."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import digamma

import dwsi_ppl
from dwsi_ppl.api.modelling import with_log_ratios
from dwsi_ppl.findings import arviz_stats
from tests.planted import planted, rising

pytestmark = pytest.mark.filterwarnings("ignore:::arviz")
USES = planted(rising(10, 5), 200, purity=0.6)
arviz = arviz_stats.import_arviz()


@pytest.fixture(scope="module")
def fits():
    options = {
        "onset": {},
        "one": {"model": "neo", "senses": 1},
        "hdp": {"model": "hdp"},
    }
    return {name: dwsi_ppl.fit(USES, **chosen) for name, chosen in options.items()}


@pytest.fixture(scope="module")
def trees(fits):
    return {name: fit.to_arviz("word", predictive=True) for name, fit in fits.items()}


def test_the_posterior_has_every_shared_site_with_distinct_draws(fits):
    posterior = fits["onset"].to_arviz("word").posterior
    for name in ("sticks", "start", "rise", "end", "stray", "walk"):
        assert posterior[name].dims == ("chain", "draw", *["year"] * (name == "walk"), "sense")
        assert all(len(np.unique(chain, axis=0)) >= 100 for chain in posterior[name].to_numpy())


def test_shares_bands_and_starts_are_those_of_the_draws(fits):
    fit = fits["onset"]
    posterior = fit.to_arviz("word").posterior
    draws = posterior["shares"].transpose("chain", "draw", "sense", "year").to_numpy()
    expected = np.vstack([draws.mean((0, 1))[None], np.quantile(draws, [0.05, 0.95], (0, 1))])
    assert (
        pytest.approx(expected.reshape(3, -1), abs=1e-5)
        == fit.prevalence[["share", "low", "high"]].to_numpy().T
    )
    start = posterior["start"].to_numpy()
    late = (start[..., 1] > start[..., 0].clip(0)).mean()
    assert fit.senses["late_probability"][1] == pytest.approx(late) and late > 0.9


@pytest.mark.slow
def test_loo_prefers_the_models_that_have_the_planted_senses(trees):
    assert arviz.compare(trees).index.tolist() == ["onset", "hdp", "one"]


def test_loo_does_not_flatter_drifting_words():
    uses = dwsi_ppl.simulate("neo", uses=1200, senses=2, vocabulary=60, seed=1)
    fits = {m: dwsi_ppl.fit(uses[:600], model=m, senses=2) for m in ("neo", "scan")}
    held_out = {m: fit.score(uses[600:])["log_likelihood"].item() for m, fit in fits.items()}
    trees = {m: fit.to_arviz("simulated", predictive=True) for m, fit in fits.items()}
    assert arviz.compare(trees).index[0] == max(held_out, key=held_out.get) == "neo"


def test_one_senses_likelihood_is_the_dirichlet_multinomials(fits, trees):
    data = fits["one"].data("word")
    counts = np.bincount(np.asarray(data.words)[np.asarray(data.present)]) + 1
    expected = (digamma(counts) - digamma(counts.sum()))[data.words] * data.present
    found = trees["one"].log_likelihood["words"].mean(["chain", "draw"])
    assert found.to_numpy() == pytest.approx(np.asarray(expected).sum(1), abs=0.25)
    assert found["use"].to_numpy().tolist() == USES["id"].tolist()


@pytest.mark.parametrize("name", ["onset", "hdp"])
def test_replicates_are_like_the_words_and_prior_draws_are_not(trees, name):
    def frequencies(group):
        words = getattr(trees[name], group)["words"].to_numpy().ravel()
        return np.bincount(words, minlength=120) / len(words)

    seen = frequencies("observed_data")
    assert np.abs(frequencies("posterior_predictive") - seen).sum() < 0.11
    assert np.abs(frequencies("prior_predictive") - seen).sum() > 0.5
    assert stats.kstest(trees[name].prior["sticks"].to_numpy().ravel(), "uniform").pvalue > 0.01


def test_a_predictive_check_can_be_plotted(trees):
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    assert len(arviz.plot_ppc(trees["onset"], num_pp_samples=5).lines) > 5
    plt.close("all")


def test_r_hat_is_the_largest_of_arvizs_for_any_site(fits):
    sites = ["sticks", "start", "rise", "end", "stray", "walk", "shares"]
    expected = arviz.rhat(fits["onset"].to_arviz("word"), var_names=sites)
    worst = max(float(expected[name].max()) for name in sites)
    assert fits["onset"].diagnose()["r_hat"].item() == pytest.approx(worst, abs=1e-3)


def test_k_hat_is_the_shape_of_the_ratios_tail():
    assert arviz_stats.k_hat(np.random.default_rng(0).exponential(0.8, 20_000)) == pytest.approx(
        0.8, abs=0.15
    )


def test_k_hat_tells_an_exact_posterior_from_a_rough_one():
    clear = planted([0.5, 0.5], 200, purity=1.0)
    collapsed, rough = (
        dwsi_ppl.fit(clear, model="neo", senses=2, inference=way)
        for way in ("collapsed", "gradient")
    )
    exact = with_log_ratios(collapsed._run, collapsed._run.target("word"))
    assert np.std(exact.senses.log_ratios) < 0.1
    row = rough.diagnose().iloc[0]
    assert row["k_hat"] > 0.7 and "k-hat is high" in row["note"] and row["verdict"] == "healthy"


def test_a_score_is_the_conjugate_predictive_and_counts_unknown_words(fits):
    words = (USES["left"] + " " + USES["right"]).str.split().explode()
    shared = words.reset_index().groupby(0)["index"].nunique() > 1
    counts = words.value_counts()[shared] + 1
    new = pd.DataFrame(
        {"target": "word", "year": 2003, "left": ["anyw0 unheard", "anyw1"], "right": ""}
    )
    expected = np.log(counts[["anyw0", "anyw1"]] / counts.sum())
    row = fits["one"].score(new).iloc[0]
    assert row[["uses", "words", "unknown_words"]].tolist() == [2, 2, 1]
    assert row["log_likelihood"] == pytest.approx(expected.sum(), abs=0.05)
    assert row["perplexity"] == pytest.approx(np.exp(-expected.mean()), rel=0.03)


def test_merged_senses_leave_the_sites_to_the_models_components(fits):
    tree = fits["onset"].merge("word", [1, 2]).to_arviz("word")
    assert (
        tree.posterior["sticks"].dims[2:] == ("component",) and tree.posterior.sizes["sense"] == 1
    )
    assert tree.constant_data["sense_of_component"].to_numpy().tolist() == [1, 1]
