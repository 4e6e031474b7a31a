"""An edit changes the update of the sites that it touches, and of no others."""

import jax.numpy as jnp
import pytest

import dwsi_ppl
from dwsi_ppl.inference.structure.dataflow import flows
from experiments.swaps import SWAPS, swapped
from tests.edits import FIRST_LINE, USES_PLATE, edited
from tests.inference.arrays import plan
from tests.planted import planted


def updates(model, encoded=False):
    planned = plan(model, views=encoded)
    return planned.inference, bool(planned.roles.shares)


def test_flows_follow_sources_and_know_what_is_affine():
    def program(inputs):
        x, y = inputs["x"], inputs["y"]
        return {
            "line": x * y / 2 + 1,
            "square": x * x,
            "turned": x[::-1],
            "over": y / x,
            "none": jnp.ones(3),
        }

    found = flows(program, {"x": jnp.ones(3), "y": jnp.ones(3)})
    assert {
        name: ("".join(sorted(f.sources)), "".join(sorted(f.affine))) for name, f in found.items()
    } == {
        "line": ("xy", "xy"),
        "square": ("x", ""),
        "turned": ("x", ""),
        "over": ("xy", "y"),
        "none": ("", ""),
    }


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("hdp", "Beta(1.0,", "Kumaraswamy(1.0,"),
        ("hdp", "(WORD_SMOOTHING,", "(WORD_SMOOTHING + data.frequency,"),
        ("hdp", "(WORD_SMOOTHING,", "(5 / data.vocabulary.sum(),"),
        ("hdp", "MIXING * shares", "(1.0 + data.period[:, None]) * shares"),
        ("hdp", "MIXING * shares", "MIXING * shares**1.0001"),
        ("neo", "shares[data.period]", "shares[jnp.minimum(data.period, 3)]"),
        ("neo", USES_PLATE, '    factor("even", -(shares**2).sum())\n' + USES_PLATE),
        ("onset", "jnp.exp(walk)", "jnp.exp(2 * walk)"),
        ("onset", "background * data.frequency", "background / data.vocabulary.sum()"),
    ],
)
def test_these_edits_leave_the_words_collapsed(tmp_path, name, old, new):
    assert updates(edited(tmp_path, name, old, new)) == ("collapsed", True)


@pytest.mark.parametrize("swap", SWAPS)
def test_an_edit_of_time_leaves_the_words_and_encodings_collapsed(tmp_path, swap):
    assert updates(swapped(*SWAPS[swap], tmp_path / "my.py"), encoded=True) == ("collapsed", True)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("neo", "MaskedDirichlet(WORD_SMOOTHING,", "LogisticNormal(0.0, 1.0,"),
        ("neo", "word_probs), obs", "word_probs.at[:, 900].set(0.0)), obs"),
        ("neo", "word_probs), obs", "word_probs[::-1]), obs"),
        ("neo", "word_probs), obs", "word_probs, 1.0 * (data.words < 900)), obs"),
        ("neo", USES_PLATE, '    factor("flat", -(word_probs**2).sum())\n' + USES_PLATE),
    ],
)
def test_an_edit_of_the_words_leaves_the_shares_to_mcmc(tmp_path, name, old, new):
    assert updates(edited(tmp_path, name, old, new)) == ("gradient", True)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("hdp", "(WORD_SMOOTHING,", "(sticks[0],"),
        ("hdp", "obs=data.words", "obs=data.words[::-1]"),
        ("hdp", "MaskedDirichlet(MIXING * shares,", "LogisticNormal(0.0, 1.0,"),
        ("neo", "(SHARE_SMOOTHING,", '(jnp.exp(param("level", 0.0)),'),
        ("neo", USES_PLATE, USES_PLATE[:-1] + ", handlers.scale(scale=0.5):"),
        ("neo", USES_PLATE, USES_PLATE[:-1] + ", handlers.mask(mask=data.period > 70):"),
    ],
)
def test_sites_that_cannot_be_parted_take_gradient_steps_together(tmp_path, name, old, new):
    assert updates(edited(tmp_path, name, old, new)) == ("gradient", False)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("neo", FIRST_LINE, FIRST_LINE + '    WORD_SMOOTHING = sample("eta", Gamma(1.0))\n'),
        (
            "onset",
            'deterministic("background", BACKGROUND)',
            'sample("background", Beta(1.0, 9.0))',
        ),
        ("neo", "shares[data.period]", "shares[data.words[:, 0] % 2]"),
        ("hdp", "MIXING * shares,", "MIXING * shares * alpha,"),
    ],
)
def test_a_hyperparameter_or_a_covariate_gets_gibbs_sampling(tmp_path, name, old, new):
    path = edited(tmp_path, name, old, new)
    if "alpha" in new:
        path.write_text(
            path.read_text().replace(
                FIRST_LINE, FIRST_LINE + '    alpha = sample("alpha", Gamma(1.0))\n'
            )
        )
    assert updates(path) == ("gibbs", True)


def test_views_that_do_not_share_a_sense_are_noticed(tmp_path):
    model = edited(tmp_path, "onset", "shares = view.sense_probs(", "view.sense_probs(")
    assert updates(model, encoded=True) == ("gradient", False)


@pytest.mark.parametrize(
    ("model", "inference", "uses", "message"),
    [
        ("scan", "collapsed", 50, "site 'word_logits' is not conjugate"),
        ("scan", "gibbs", 50, "site 'word_logits' is not conjugate"),
        ("detm", "nuts", 50, "'use_logits' is a site of single uses"),
        ("neo", "nuts", 4001, "'word' has 4,001"),
    ],
)
def test_a_method_refuses_what_it_cannot_fit(model, inference, uses, message):
    with pytest.raises(dwsi_ppl.InputError, match=message):
        dwsi_ppl.fit(planted([0.5, 0.5], uses), model=model, inference=inference)


@pytest.mark.parametrize(
    ("old", "new", "timeless"),
    [
        ("Beta(1.0,", "Kumaraswamy(1.0,", True),
        ("MIXING * shares", "(1.0 + data.period[:, None]) * shares", False),
        ("Beta(1.0,", "Beta(1.0 + data.periods.sum(),", False),
        (FIRST_LINE, FIRST_LINE + '    sample("x", Gamma(jnp.ones(len(data.periods))))\n', False),
    ],
)
def test_periods_are_pooled_only_if_the_shares_know_nothing_of_them(tmp_path, old, new, timeless):
    assert plan(edited(tmp_path, "hdp", old, new)).roles.timeless == timeless
