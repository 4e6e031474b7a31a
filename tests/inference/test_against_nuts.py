"""Fits of small problems agree with NumPyro's own NUTS on the same model file."""

import jax
import numpy as np
import pytest
from numpyro.infer import MCMC, NUTS, init_to_value

import dwsi_ppl
from dwsi_ppl.models import stick_breaking
from dwsi_ppl.models.registry import MODELS
from tests.planted import planted, rising

YEARS = [2000, 2001, 2002]
USES = planted([[0.9, 0.1], [0.7, 0.3], [0.4, 0.6]], 150, own=0.6, years=YEARS)


def nuts(name, fit):
    """Started with each sense's words, so that its senses have the fit's order."""
    data, listed = fit.data("word"), fit._run.target("word").senses.word_probs
    first = {"word_probs": listed[0], "word_logits": np.log(listed * listed.shape[-1])}
    kernel = NUTS(MODELS[name].model, max_tree_depth=6, init_strategy=init_to_value(values=first))
    sampler = MCMC(kernel, num_warmup=200, num_samples=600, progress_bar=False)
    sampler.run(jax.random.key(0), data)
    return sampler.get_samples()


def assert_bands_agree(fit, draws):
    rows = fit.prevalence.query("sense == 1")
    assert rows["share"].tolist() == pytest.approx(np.mean(draws, 0), abs=0.025)
    assert (
        pytest.approx(np.quantile(draws, [0.05, 0.95], 0), abs=0.045)
        == rows[["low", "high"]].to_numpy().T
    )


@pytest.mark.parametrize(
    ("name", "ways"),
    [("neo", ["collapsed", "gradient"]), ("scan", ["auto"])],
)
def test_shares(name, ways):
    fits = [dwsi_ppl.fit(USES, model=name, senses=2, window=5, inference=way) for way in ways]
    draws = nuts(name, fits[0])
    shares = jax.nn.softmax(draws["share_logits"]) if name == "scan" else draws["shares"]
    for way, fit in zip(ways, fits, strict=True):
        assert_bands_agree(fit, np.asarray(shares[..., 0]))
        assert way in ("auto", fit.settings["inference"])
    sites = fits[0].to_arviz("word").posterior
    if name == "scan":
        assert float(sites["precision"].mean()) == pytest.approx(
            draws["precision"].mean(), abs=0.25
        )


def test_the_onset_models_shares_and_starts():
    """Plain NUTS cannot cross a start of 0, so this takes `--inference nuts`."""
    uses = planted(rising(6, 3), 180, own=0.7, years=range(2000, 2006))
    fit, exact = (dwsi_ppl.fit(uses, window=5, inference=way) for way in ("auto", "nuts"))
    ours, theirs = (each.to_arviz("word").posterior for each in (fit, exact))
    assert_bands_agree(fit, theirs["shares"].to_numpy()[..., 0].reshape(-1, 6))
    for site in ("start", "stray"):
        quartiles = (
            own[site].sel(sense=2).quantile([0.25, 0.75]).to_numpy() for own in (ours, theirs)
        )
        assert next(quartiles) == pytest.approx(next(quartiles), abs=0.06)
    assert exact.senses["onset_year"][1] == fit.senses["onset_year"][1] == 2003
    assert exact.settings["inference"] == "nuts" and "divergences" in exact.diagnose()
    assert exact.predict(uses)["sense"].equals(exact.assignments["sense"])
    assert exact.score(uses)["perplexity"].item() == pytest.approx(
        fit.score(uses)["perplexity"].item(), rel=0.02
    )


def test_the_hdps_sticks_and_shares():
    fit = dwsi_ppl.fit(USES, model="hdp")
    draws, data = nuts("hdp", fit), fit.data("word")
    theirs = np.asarray(jax.vmap(stick_breaking, (0, None))(draws["sticks"], data.senses))[:, 0]
    ours = fit.to_arviz("word").posterior["sticks"].sel(sense=1).to_numpy()
    assert np.quantile(ours, [0.05, 0.5, 0.95]) == pytest.approx(
        np.quantile(theirs, [0.05, 0.5, 0.95]), abs=0.03
    )
    main = np.asarray(draws["proportions"][..., 0] > 0.5)
    by_period = [main[:, np.asarray(data.period) == period].mean() for period in range(3)]
    assert fit.prevalence.query("sense == 1")["share"].tolist() == pytest.approx(
        by_period, abs=0.03
    )
