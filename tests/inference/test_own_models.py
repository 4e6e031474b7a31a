"""What modellers write beyond a swapped prior: unlike senses, discrete sites, more observations."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pytest
from numpyro import plate, sample
from numpyro.distributions import Bernoulli, Beta, Normal
from scipy import stats

import dwsi_ppl
from dwsi_ppl.inference.structure import enumeration, inspection
from dwsi_ppl.inference.structure.traces import log_density, trace_with
from dwsi_ppl.models import MaskedDirichlet, OneSense, RandomWalk, softmax
from tests.inference.arrays import plan, problem
from tests.inference.test_gibbs import EDITS, drawn
from tests.planted import gold_of_senses, planted


def words_of(data, smoothing=0.3):
    with plate("senses", len(data.senses)):
        return sample("word_probs", MaskedDirichlet(smoothing, data.vocabulary))


def test_the_commoner_sense_takes_the_place_that_may_end_and_keeps_it_when_corrected():
    uses, model = planted([[0.95, 0.05]] * 7 + [[0, 1]] * 3, 300), EDITS / "second_sense_ends.py"
    fit = dwsi_ppl.fit(uses, model=model, senses=2)
    for each in fit, fit.move("word", ["word-0"], 1):
        assert gold_of_senses(each, uses)[1] == "gold0" and (drawn(each, "last") == 6).mean() > 0.95
        assert each.prevalence.query("sense == 1 and year > 2006")["high"].max() < 0.25


@pytest.mark.parametrize(("gold", "inference"), [(0, "auto"), (1, "auto"), (1, "gradient")])
@pytest.mark.slow
def test_a_prior_on_a_word_draws_its_sense_to_that_place(gold, inference):
    def model(data):
        is_cue = jnp.arange(len(data.vocabulary)) == data.word_id(f"WORDs{gold}w0")
        word_probs = words_of(
            data, 0.3 + 50.0 * is_cue * (jnp.arange(len(data.senses)) == 0)[:, None]
        )
        shares = sample("shares", MaskedDirichlet(1.0, data.senses))
        with plate("uses", len(data.words)):
            sample("words", OneSense(data, shares, word_probs), obs=data.words)

    fit = dwsi_ppl.fit(uses := planted([0.7, 0.3], 200), model=model, senses=2, inference=inference)
    first = int(fit.to_arviz("word").constant_data["sense_of_component"][0])
    assert gold_of_senses(fit, uses)[first] == f"gold{gold}"


@pytest.mark.parametrize("name", ["hdp", "neo", "onset", "scan", "detm"])
def test_the_built_in_models_pass_inspection_and_treat_senses_alike(name):
    uses = problem(planted([0.5, 0.5], 100))
    inspection.check(plan(name), uses)
    found = inspection.inspect(plan(name), uses)
    assert name == "detm" or not (found.shares_differ or found.words_differ)


def walking(step, normalise):
    def model(data):
        scale = step(sample("scale", Normal()))
        logits = sample("logits", RandomWalk(1.0, scale, data.periods[:, None] & data.senses))
        shares, word_probs = normalise(logits, data.senses)[data.period], words_of(data)
        with plate("uses", len(data.words)):
            sample("words", OneSense(data, shares, word_probs), obs=data.words)

    return model


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (walking(lambda x: x, softmax), "'logits' has an impossible 'step'.* depends on 'scale'"),
        (walking(jnp.exp, lambda x, _: jax.nn.sigmoid(x)), "given shares that sum to"),
    ],
)
def test_a_model_that_cannot_be_fitted_is_told_why(model, message):
    with pytest.raises(dwsi_ppl.InputError, match=message):
        dwsi_ppl.fit(planted([0.5, 0.5], 50), model=model)


def with_a_coin(switches_words):
    def model(data):
        rate, word_probs = sample("rate", Beta(1.0, 1.0)), words_of(data)
        with plate("uses", len(data.words)):
            coin = sample("coin", Bernoulli(rate), infer={"enumerate": "parallel"})
            sample("late", Bernoulli(0.2 + 0.6 * coin), obs=1 * (data.period > 4))
            shares = softmax(coin[:, None] * jnp.arange(len(data.senses)), data.senses)
            weights = 1 - 0.5 * coin[:, None] if switches_words else 1.0
            sample("words", OneSense(data, shares, word_probs, weights), obs=data.words)

    return model


@pytest.mark.parametrize(("switches_words", "method"), [(False, "gibbs"), (True, "gradient")])
def test_a_discrete_site_of_each_use_is_summed_out(switches_words, method):
    model, uses = with_a_coin(switches_words), problem(planted([0.5, 0.5], 30))
    data = jax.device_put(uses.data(uses.unpadded_shape, np.ones(2, bool)))
    rng = np.random.default_rng(0)
    values = {"rate": 0.3, "word_probs": rng.dirichlet(np.ones(uses.vocabulary_size), 2)}
    each = (
        log_density(trace_with(model, data, values | {"coin": jnp.full(30, c)})) for c in (0, 1)
    )
    (shared, tails), (_, heads) = each
    ours = log_density(trace_with(lambda data: enumeration.summed_out(model, data), data, values))
    assert ours[0] == shared and ours[1] == pytest.approx(np.logaddexp(tails, heads), rel=1e-5)
    assert plan(model).inference == method


def test_every_observed_site_is_fitted_and_reaches_arviz():
    def model(data):
        rate, word_probs = sample("rate", Beta(1.0, 1.0)), words_of(data)
        level = sample("level", Normal())
        sample("survey", Normal(level, 1.0), obs=2.0)
        shares = sample("shares", MaskedDirichlet(1.0, data.senses))
        with plate("uses", len(data.words)):
            sample("late", Bernoulli(rate), obs=1 * (data.years[data.period] >= 2007))
            sample("words", OneSense(data, shares, word_probs), obs=data.words)

    fit = dwsi_ppl.fit(planted([0.5, 0.5], 100), model=model, senses=2)
    tree = fit.to_arviz("word", predictive=True)
    for group in "log_likelihood", "observed_data", "posterior_predictive", "prior_predictive":
        assert {*tree[group].data_vars} == {"words", "late", "survey"}
    rate, level = (tree.posterior[name].to_numpy() for name in ("rate", "level"))
    assert (rate.mean(), level.mean()) == pytest.approx((31 / 102, 1.0), rel=0.1)
    late = stats.bernoulli(rate[..., None]).logpmf(tree.observed_data["late"].to_numpy())
    assert tree.log_likelihood["late"].to_numpy() == pytest.approx(late, abs=1e-4)
    assert tree.log_likelihood["survey"].to_numpy() == pytest.approx(
        stats.norm(level).logpdf(2), abs=1e-4
    )
    assert float(tree.posterior_predictive["late"].mean()) == pytest.approx(0.3, abs=0.02)


def test_a_site_that_has_not_mixed_is_named_and_more_draws_can_be_had():
    uses = planted([0.5, 0.5], 100)
    few, many = (dwsi_ppl.fit(uses, model="neo", senses=2, draws=n) for n in (10, 250))
    assert (few.targets["verdict"].item(), many.targets["verdict"].item()) == (
        "not mixed",
        "healthy",
    )
    assert "'shares' (R-hat" in (advice := few.diagnose()["advice"].item()) and "--draws" in advice
    assert drawn(many, "shares").shape[:2] == (4, 250)


def test_a_fit_in_64_bits_gives_the_same_senses():
    uses = planted([0.7, 0.3], 100)
    usual = dwsi_ppl.fit(uses, model="neo", senses=2)
    numpyro.enable_x64()
    try:
        wide = dwsi_ppl.fit(uses, model="neo", senses=2)
    finally:
        numpyro.enable_x64(False)
    assert wide.predict(uses)["sense"].equals(usual.assignments["sense"])
    assert 0 < np.abs(wide.prevalence["share"] - usual.prevalence["share"]).max() < 0.05


def test_each_document_may_have_an_effect():
    def model(data):
        size = len(data.documents), len(data.senses)
        leaning, word_probs = (
            sample("leaning", Normal(0, 2).expand(size).to_event(2)),
            words_of(data),
        )
        with plate("uses", len(data.words)):
            shares = softmax(leaning[data.document], data.senses)
            sample("words", OneSense(data, shares, word_probs), obs=data.words)

    uses = planted([0.6, 0.4], 100)
    with pytest.raises(dwsi_ppl.InputError, match="no column 'document'"):
        dwsi_ppl.fit(uses, model=model)
    fit = dwsi_ppl.fit(uses := uses.assign(document=uses["sense"]), model=model, senses=2)
    assert np.diff(drawn(fit, "leaning").mean((0, 1))).ravel() == pytest.approx([-5, 5], abs=1.5)
    unclear = uses[:2].assign(left="anyw0", right="anyw1", document=["gold1", "gold0"])
    assert fit.predict(unclear)["sense"].tolist() == [2, 1]


@pytest.mark.parametrize(
    ("name", "site"), [("detm", "trend"), ("scan", "share_logits"), ("onset", "walk")]
)
def test_the_prior_drift_over_a_span_is_the_same_for_any_period(name, site):
    def variance(periods):
        uses = problem(planted([1.0], 80, years=range(periods)))
        data = plan(name).data(uses, uses.unpadded_shape, np.ones(1, bool))
        data = data._replace(period_length=80 / periods, period_frequency=None)
        walk = trace_with(plan(name).model.model, jax.device_put(data), {"precision": 2.0})[site]
        return periods * float(walk["fn"].step) ** 2

    assert variance(4) == pytest.approx(variance(40), rel=1e-4)


@pytest.mark.parametrize("true", ["hdp", "neo", "onset"])
@pytest.mark.slow
def test_unseen_text_ranks_the_model_that_simulated_it_first(true):
    uses = dwsi_ppl.simulate(true, uses=2000, senses=3, vocabulary=100, seed=2)
    fits = {
        m: dwsi_ppl.fit(uses[:1000], model=m, lm=False, window=5) for m in ("hdp", "neo", "onset")
    }
    assert max(fits, key=lambda m: fits[m].score(uses[1000:])["log_likelihood"].item()) == true
