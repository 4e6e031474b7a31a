"""Fits of small problems agree with plain NumPyro NUTS, or with importance sampling in NumPy."""

import jax
import numpy as np
import pandas as pd
import pytest
from numpyro.infer import MCMC, NUTS, init_to_value

import dwsi_ppl
from dwsi_ppl.models import stick_breaking
from dwsi_ppl.models.registry import MODELS
from tests.planted import planted, rising

YEARS = [2000, 2001, 2002]
USES = planted([[0.9, 0.1], [0.7, 0.3], [0.4, 0.6]], 150, purity=0.6, years=YEARS)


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
    [("neo", {"auto": "collapsed", "gradient": "gradient"}), ("scan", {"auto": "gradient"})],
)
def test_shares(name, ways):
    """`ways` says which method each value of `inference` must lead to."""
    fits = [dwsi_ppl.fit(USES, model=name, senses=2, inference=way) for way in ways]
    draws = nuts(name, fits[0])
    shares = jax.nn.softmax(draws["share_logits"]) if name == "scan" else draws["shares"]
    for way, fit in zip(ways, fits, strict=True):
        assert_bands_agree(fit, np.asarray(shares[..., 0]))
        assert fit.settings["inference"] == ways[way]
    sites = fits[0].to_arviz("word").posterior
    if name == "scan":
        assert float(sites["precision"].mean()) == pytest.approx(
            draws["precision"].mean(), abs=0.25
        )


def onset_posterior(counts, draws=600_000):
    """Draws given counts [periods, 2] of the true senses, by importance resampling of the prior.

    Plain NUTS cannot cross a start of 0. This is written from the equations in the docs, and shares
    no code with the package.
    """
    rng, periods = np.random.default_rng(0), len(counts)
    stick, size = rng.random((draws, 1, 1)), (draws, 1, 2)
    start, end = rng.uniform(1 - 1 / 0.3, 1, size), rng.uniform(0, 1 / 0.3, size)
    rise, stray = 0.05 * rng.weibull(0.5, size), np.exp(rng.uniform(*np.log([0.001, 0.05]), size))
    deviations = np.append(1, np.full(periods - 1, periods**-0.5))[:, None]
    walk = (deviations * rng.standard_normal((draws, periods, 2))).cumsum(1)

    def parts(weights):
        return weights / weights.sum(-1, keepdims=True)

    time = np.linspace(0, 1, periods)[:, None]
    risen = np.where(start < 0, 1, (time - start) / rise).clip(0, 1)
    lasting = np.where(end > 1, 1, (end - time) / rise).clip(0, 1)
    weights = np.concatenate([stick, 1 - stick], -1) * np.exp(walk)
    shares = parts(parts(weights * (risen * lasting + 1e-6)) + stray * parts(weights))

    importance = parts(np.exp((counts * np.log(shares)).sum((1, 2))))
    assert 1 / np.square(importance).sum() > 1000  # This is the effective sample size.
    kept = rng.choice(draws, 10_000, p=importance)
    return {"shares": shares[kept], "start": start[kept, 0], "stray": stray[kept, 0]}


@pytest.fixture(scope="module")
def late():
    uses = planted(rising(6, 3), 90, purity=0.9, years=range(2000, 2006))
    return uses, onset_posterior(pd.crosstab(uses["year"], uses["sense"]).to_numpy())


@pytest.mark.parametrize(("way", "method"), [("auto", "collapsed"), ("nuts", "nuts")])
def test_the_onset_models_shares_and_starts(late, way, method):
    uses, truth = late
    fit = dwsi_ppl.fit(uses, senses=2, period=1, inference=way)
    assert_bands_agree(fit, truth["shares"][..., 0])
    sites = fit.to_arviz("word").posterior.sel(sense=2)
    for name, error in (("start", {"abs": 0.06}), ("stray", {"rel": 0.4})):
        quartiles = np.quantile(truth[name][:, 1], [0.25, 0.75])
        assert sites[name].quantile([0.25, 0.75]).to_numpy() == pytest.approx(quartiles, **error)
    assert fit.senses["onset_year"][1] == 2003
    assert fit.settings["inference"] == method
    assert fit.predict(uses)["sense"].equals(fit.assignments["sense"])
    assert fit.score(uses)["perplexity"].item() == pytest.approx(perplexity(uses), rel=0.05)


def perplexity(uses):
    """That of the known words, under each true sense's smoothed counts and the true shares."""
    words = uses.assign(word=(uses["left"] + " " + uses["right"]).str.split()).explode("word")
    words = words[words.groupby("word")["id"].transform("nunique") > 1]
    counts = pd.crosstab(words["word"], words["sense"]) + 0.3
    probs = (
        0.9 * counts / counts.sum()
        + 0.1 * words["word"].value_counts(normalize=True).sort_index().to_numpy()[:, None]
    )
    of_words = np.log(probs.stack()[list(zip(words["word"], words["sense"], strict=True))]).sum()
    shares = uses.groupby(["year", "sense"])["id"].transform("size") / uses.groupby("year")[
        "id"
    ].transform("size")
    return np.exp(-(of_words + np.log(shares).sum()) / len(words))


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
