"""Lost senses and first attestations, on simulated uses."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

import dwsi_ppl
from dwsi_ppl.findings import antedating
from tests.planted import gold_of_senses, planted, rising

DYING, BORN = (planted(shares, 1000, purity=0.8) for shares in (rising()[::-1], rising()))


def by_gold(fit, uses):
    return fit.senses.set_index(fit.senses["sense"].map(gold_of_senses(fit, uses)))


@pytest.fixture(scope="module")
def dying():
    return dwsi_ppl.fit(DYING)


@pytest.mark.parametrize("model", ["onset", "neo"])
def test_a_planted_loss_is_dated(model):
    senses = by_gold(dwsi_ppl.fit(DYING, model=model), DYING)
    lost, lasting = senses.loc["gold1"], senses.loc["gold0"]
    assert lost["loss_probability"] > 0.8 and lasting["loss_probability"] < 0.1
    assert lost["loss_low"] <= lost["loss_year"] == lost["last_use"] == 2009 <= lost["loss_high"]
    assert lost["loss_kind"] == "lost sense" and pd.isna(lasting["loss_year"])


def test_a_new_sense_kills_no_other_and_a_gap_at_the_end_is_no_loss():
    gapped = planted([0.5, 0.5], years=[*range(2000, 2015), 2050])
    for uses in (BORN, gapped):
        assert dwsi_ppl.fit(uses, period=1).senses["loss_probability"].max() < 0.1


def test_a_sense_does_not_end_before_a_confirmed_use(dying):
    use, sense = DYING.query("year == 2012")["id"][:1], by_gold(dying, DYING)["sense"]["gold1"]
    lost = dying.move("word", use, sense).senses.set_index("sense").loc[sense]
    assert lost["last_use"] == lost["loss_year"] == lost["loss_low"] == 2012


def test_a_loss_shows_in_the_report_the_figure_and_the_terminal(dying, tmp_path, dwsi):
    dying.save(run := tmp_path / "run")
    assert "2009 (2009 to" in dwsi("rename", run, "word", 1, "a").out
    dying.report(page := tmp_path / "report.html")
    assert "It lost a sense" in page.read_text("utf-8")
    assert "until 2009" in dying.plot("word").axes[0].get_legend().get_texts()[1].get_text()


def test_an_antedating_is_among_the_candidates_and_confirming_it_moves_the_dates():
    """It has only one word of the new sense, and so the fit gives it to the old one."""
    uses, early = BORN.copy(), BORN.query("year == 2007").index[0]
    uses.loc[early, ["left", "right"]] = "anyw1 anyw2 anyw3 words1w9", "anyw4 anyw5"
    fit = dwsi_ppl.fit(uses)
    before = by_gold(fit, uses).loc["gold1"]
    table = fit.uses(earliest=True, sense=before["sense"])
    is_it = table["id"] == uses["id"][early]
    assert table["rank"].tolist() == [*range(1, 21)] and (before["first_use"] == 2010)
    assert table["rank"][is_it].item() <= 10 and table["sense"][is_it].item() != before["sense"]
    after = fit.seed(table.assign(confirmed=np.where(is_it, "x", ""))).senses.set_index("sense")
    assert after.loc[before["sense"], ["first_use", "onset_year"]].tolist() == [2007, 2007]


def test_candidates_are_ranked_as_by_enumeration(dying):
    rng, whole = np.random.default_rng(0), dying._run.target("word")
    q, years = rng.uniform(0.05, 0.95, 8), np.arange(2000, 2008)
    starts = rng.choice(years[3:6], (1, 50, 2)).astype(float)
    senses = replace(
        whole.senses,
        probabilities=np.column_stack([q, 1 - q]),
        shares=np.full((20, 2), q[years >= np.median(starts[..., 0])].mean()),
        start_draws=starts,
    )
    target = replace(whole, uses=whole.uses[:8], words=whole.words[:8], fitted=senses)
    first = np.zeros(8)
    for start, pattern in product(range(8), product([0, 1], repeat=8)):
        prior = 0.9 * (starts[..., 0] == years[start]).mean() + 0.1 / 8
        if 1 in pattern[start:]:
            first[pattern.index(1, start)] += prior * np.where(pattern, q, 1 - q).prod()
    assert antedating.candidates(target, 0, 8).tolist() == np.argsort(-first).tolist()
