"""Hyperparameters and covariates' effects have their exact posteriors."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, gammaln, softmax

import dwsi_ppl
from dwsi_ppl.inference.words import conditional
from dwsi_ppl.inference.words.priors import Priors
from experiments import prior_calibration
from tests.planted import planted

EDITS = Path(prior_calibration.__file__).with_name("edits")
LEVELS = [0.05, 0.5, 0.95]


def quantiles(grid, log_density):
    weights = softmax(log_density)
    return np.interp(LEVELS, weights.cumsum() - weights / 2, grid)


def drawn(fit, name):
    return fit.to_arviz(fit.targets["target"].item()).posterior[name].to_numpy()


def test_the_smoothing_has_its_dirichlet_multinomial_posterior():
    uses = planted([0.6, 0.4], 300, purity=0.8)
    fit = dwsi_ppl.fit(uses, model=EDITS / "learnt_smoothing.py", senses=2)
    data, grid = fit.data("word"), np.linspace(0.05, 2, 400)[:, None, None]
    words = np.where(data.present, data.words, -1)
    counts = np.stack(
        [
            np.bincount(
                words[uses["sense"] == sense].ravel() + 1, minlength=len(data.vocabulary) + 1
            )[1:]
            for sense in ("gold0", "gold1")
        ]
    )
    mass = len(data.vocabulary) * grid[..., 0]
    density = (gammaln(grid + counts) - gammaln(grid)).sum((1, 2))
    density += (gammaln(mass) - gammaln(mass + counts.sum(1))).sum(1)
    exact = quantiles(
        grid.ravel(), density + stats.lognorm(0.7, 0, np.exp(-0.5)).logpdf(grid.ravel())
    )
    assert np.quantile(drawn(fit, "smoothing"), LEVELS) == pytest.approx(exact, rel=0.05)
    assert (fit.settings["inference"], fit.targets["verdict"].item()) == ("gibbs", "healthy")


@pytest.mark.slow
def test_both_concentrations_of_the_hdp_have_their_posterior(tmp_path):
    """The senses share no word and hardly may, so quadrature on the true counts is exact."""
    rng = np.random.default_rng(0)
    is_first = rng.random((400, 10)) < rng.beta(0.7, 0.3, (400, 1))
    words = np.char.add(np.where(is_first, "a", "b"), rng.integers(30, size=(400, 10)).astype(str))
    sides = {"left": [*map(" ".join, words[:, :5])], "right": [*map(" ".join, words[:, 5:])]}
    uses = pd.DataFrame({"target": "x", "word": "x", "year": 2000, **sides})
    story = (EDITS / "learnt_mixing.py").read_text().replace("Dirichlet(0.5,", "Dirichlet(0.01,")
    (tmp_path / "sparse.py").write_text(story)
    fit = dwsi_ppl.fit(uses, model=tmp_path / "sparse.py", max_senses=4)
    assert len(fit.senses) == 2

    alpha, gamma, v = np.ix_(
        np.linspace(0.5, 2, 40), np.linspace(0.005, 2, 200), np.linspace(0.55, 0.85, 40)
    )
    # With e = -log(1 - the second stick), each use has a Dirichlet-multinomial over three parts.
    density = []
    for e in np.arange(0.25, 400, 0.5)[np.r_[:40, 40:800:10]]:
        a, b = alpha * v, alpha * (1 - v) * -np.expm1(-e)
        terms = (
            n
            * (
                gammaln(a + k)
                - gammaln(a)
                + gammaln(b + 10 - k)
                - gammaln(b)
                + gammaln(alpha)
                - gammaln(alpha + 10)
            )
            for k, n in enumerate(np.bincount(is_first.sum(1), minlength=11))
        )
        density.append(sum(terms) + np.log(gamma) - gamma * e + np.log(10 if e > 20 else 1))
    priors = stats.beta(1, gamma).logpdf(v) + sum(
        stats.gamma(2, 0, 0.5).logpdf(x) for x in (alpha, gamma)
    )
    joint = softmax(np.array(density) + priors).sum((0, 3))
    for name, grid, margin in ("mixing", alpha, joint.sum(1)), ("new_sense", gamma, joint.sum(0)):
        exact = quantiles(grid.ravel(), np.log(margin + 1e-300))
        assert np.quantile(drawn(fit, name), LEVELS) == pytest.approx(exact, rel=0.12, abs=0.02)


def test_a_covariate_of_text_has_the_effect_of_a_logistic_regression():
    parts = {
        "poems": planted([0.8, 0.2], 200, years=[2000], purity=0.9),
        "news": planted([0.4, 0.6], 200, years=[2000], purity=0.9, seed=1),
    }
    uses = pd.concat(part.assign(Genre=name) for name, part in parts.items()).drop(columns="id")
    fit = dwsi_ppl.fit(uses, model=EDITS / "genre_effect.py", senses=2)
    news, poems = pd.crosstab(uses["Genre"], uses["sense"]).to_numpy()
    level, effect = np.ix_(*[np.linspace(-2, 4, 300)] * 2)
    density = stats.binom(200, expit(level)).logpmf(news[0]) - (level**2 + effect**2) / 4
    density += stats.binom(200, expit(level + effect)).logpmf(poems[0])
    exact = quantiles(effect.ravel(), np.log(softmax(density).sum(0) + 1e-300))
    assert np.quantile(2 * drawn(fit, "contrast")[..., 0], LEVELS) == pytest.approx(exact, abs=0.08)
    assert fit.prevalence["share"][0] == pytest.approx((news[0] + poems[0]) / 400, abs=0.01)

    unclear = uses[:2].assign(left="anyw0", right="anyw1", Genre=["poems", "news"])
    assert fit.predict(unclear)["sense"].tolist() == [1, 2]
    with pytest.raises(dwsi_ppl.InputError, match=r"'genre' is 'plays'.* one of 'news', 'poems'"):
        fit.predict(unclear.assign(Genre="plays"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda uses: uses.assign(kind=1), "no such column. Its other columns are: 'kind'"),
        (lambda uses: uses.assign(genre=["1"] * 49 + [None]), "empty in the use word-49"),
        (lambda uses: uses.assign(genre=["1"] * 49 + ["n/k"]), "both numbers and text"),
    ],
)
def test_a_bad_covariate_is_named(change, message):
    with pytest.raises(dwsi_ppl.InputError, match=message):
        dwsi_ppl.fit(change(planted([1.0], 50)), model=EDITS / "genre_effect.py")


def test_the_marginal_of_the_encodings_is_a_multivariate_normals():
    encodings = np.random.default_rng(0).normal(1, 2, (7, 1))
    counts = conditional.Counts(
        np.zeros((1, 1)),
        None,
        np.array([[encodings.sum()], [7]]),
        np.array([[np.square(encodings).sum()]]),
    )

    def error(centre_spread, use_spread):
        priors = Priors(
            np.ones((1, 1)), centre_mean=0.5, centre_spread=centre_spread, use_spread=use_spread
        )
        exact = stats.multivariate_normal(
            np.full(7, 0.5), centre_spread**2 + use_spread**2 * np.eye(7)
        )
        return float(conditional.log_marginal(priors, counts)) - exact.logpdf(encodings[:, 0])

    assert error(1.0, 1.0) == pytest.approx(error(0.3, 2.5), abs=1e-3)


@pytest.mark.slow
def test_ranks_of_the_truth_are_uniform():
    ranks = prior_calibration.ranks(EDITS / "learnt_smoothing.py", replicates=16, uses=100)
    by_quantity = ranks.groupby("quantity")
    assert 0.84 <= by_quantity["covered"].mean()["share"] <= 0.96
    assert stats.kstest(by_quantity.get_group("smoothing")["rank"], "uniform").pvalue > 0.01
