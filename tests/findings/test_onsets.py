from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dwsi_ppl
from dwsi_ppl.findings import onsets as claims
from dwsi_ppl.findings.dating import antedated, first_present, late_starts
from dwsi_ppl.rules import Rules
from tests.planted import gold_of_senses, planted, rising


@pytest.mark.parametrize(
    ("curve", "first"),
    [
        ([0] * 6 + [0.5] * 6, 6),  # the surge's window opens at 2
        ([0] * 6 + [0.1, 0.2, 0.3, 0.4, 0.5, 0.6], 6),
        ([0] * 3 + [0.5] * 9, 3),
        ([0.1, 0.2, 0.3, 0.4] + [0.5] * 8, np.nan),  # under way from the very start
        ([0, 0.2, 0.4] + [0.5] * 9, np.nan),
        ([0.4] * 12, np.nan),
    ],
)
def test_an_onset_is_the_first_presence_inside_the_surge(curve, first):
    np.testing.assert_equal(first_present(np.array(curve)), first)


def onsets(uses, **options):
    fit = dwsi_ppl.fit(uses, **options)
    senses = fit.senses.query("target == 'word'")
    return senses.set_index(
        senses["sense"].map(gold_of_senses(fit, uses.query("target == 'word'")))
    )


@pytest.mark.parametrize("model", ["onset", "hdp", "neo"])
def test_a_planted_onset_is_dated(model):
    senses = onsets(planted(rising(), 1000, purity=0.8), model=model)
    late, old = senses.loc["gold1"], senses.loc["gold0"]
    assert late["onset_probability"] > 0.8 and old["onset_probability"] < 0.1
    assert late["onset_low"] <= late["onset_year"] == 2010 <= late["onset_high"]
    assert old[["onset_year", "onset_low", "onset_high"]].isna().all()


@pytest.mark.parametrize("model", ["onset", "hdp"])
def test_a_gap_in_the_data_is_no_onset(model):
    senses = onsets(planted([0.5, 0.5], years=[1960, *range(2000, 2015)]), model=model, period=1)
    assert senses["onset_year"].isna().all()


@pytest.mark.parametrize("share", [0.3, 0.5, 0.7])
def test_a_sense_that_ends_gives_the_other_no_onset(share):
    senses = onsets(planted(rising(share=share)[::-1], 1000))
    assert senses["onset_probability"].max() < 0.05


def test_a_start_after_all_of_a_senses_uses_is_no_onset():
    target = dwsi_ppl.fit(planted(rising(share=0.4)[::-1], 1000, purity=0.9))._run.target("word")
    starts = np.full_like(target.senses.start_draws, 2018)
    starts[:, :20] = 2003  # the interval still reaches back to its uses
    target = replace(target, fitted=replace(target.senses, start_draws=starts))
    found = claims.onsets(target, late_starts(target), Rules(), None)
    assert [onset.time for onset in found] == [2018, None]


@pytest.mark.parametrize(("labelled", "year"), [(None, 2015), (2013, 2013), (2011, 2011)])
def test_a_sense_does_not_begin_after_a_labelled_use(labelled, year):
    target = dwsi_ppl.fit(planted(rising(), 1000, purity=0.8))._run.target("word")
    late = np.bincount(target.assigned[target.times < 2010], minlength=2).argmin()
    starts = np.full_like(target.senses.start_draws, 2015)
    starts[:, :20] = 2012
    observed = np.where((target.assigned == late) & (target.times == labelled), late, -1)
    senses = replace(target.senses, start_draws=starts)
    start = late_starts(replace(target, fitted=senses, observed=observed))[late]
    assert start.time == start.high == year and start.low <= min(year, 2012)


@pytest.mark.parametrize("sightings", [1, 4])
def test_the_start_before_a_few_sightings_is_covered(sightings):
    rng, times, ranks = np.random.default_rng(0), np.arange(100_000), []
    for _ in range(400):  # The sense is rare from 99,000, and the model sees it from 99,900.
        confirmed = np.sort(rng.integers(99_000, 99_900, sightings))
        draws = antedated(np.full(200, 99_900.0), confirmed, times)
        ranks.append(np.mean(np.nan_to_num(draws) < 99_000))
    assert np.quantile(ranks, [0.05, 0.5, 0.95]) == pytest.approx([0.05, 0.5, 0.95], abs=0.06)


def test_one_long_document_is_no_onset():
    uses = planted(rising(start=19, share=0.9), 1000)
    uses["document"] = uses["id"].where(uses["sense"] == "gold0", "the long one")
    late = onsets(uses).loc["gold1"]
    assert late["documents"] <= 2 and late["onset_probability"] < 0.5


def test_one_repeated_sentence_is_no_onset():
    uses = planted([1.0], years=range(2000, 2020))
    repeats = uses.query("year >= 2012").assign(
        left="god bless these united", right="states and their people"
    )
    both = pd.concat([uses, repeats.assign(id="again-" + repeats["id"])])
    assert len(dwsi_ppl.fit(both, lm=False).senses) == 1
    senses = dwsi_ppl.fit(both, lm=False, keep_reprints=True).senses
    assert senses["onset_year"].isna().all() and claims.TOO_NARROW in set(senses["onset_note"])


def test_general_drift_is_no_onset_but_a_new_sense_amid_it_is():
    years = range(2000, 2020)
    steady = [planted([1.0], target=f"steady{n}", years=years, drift=0.4, seed=n) for n in range(4)]
    changing = planted(rising(start=14, share=0.7), 1000, drift=0.2, purity=0.9)
    fit = dwsi_ppl.fit(pd.concat([*steady, changing]))
    senses, changes = fit.senses, fit.changes().set_index("target")
    assert changes["change"]["steady0"] > changes["change"]["word"] > 0.6
    assert changes.index[0] == "word"
    assert changes["beyond_drift"]["word"] > 2 * changes["beyond_drift"]["steady0"]
    assert senses.dropna(subset="onset_year")[["target", "onset_year"]].to_numpy().tolist() == [
        ["word", 2014]
    ]
    era = senses.query("target == 'steady0' and onset_kind == 'era'").iloc[0]
    assert era["late_probability"] > 0.7 and era["late_year"] == 2010
    assert 0 < era["onset_probability"] < 0.5 and "general drift" in era["onset_note"]


def test_a_new_sense_that_is_cut_into_topics_gets_one_onset():
    uses = planted(rising(share=0.6), 1500, purity=0.9)
    topic = (uses["sense"] == "gold1") & (np.random.default_rng(1).random(len(uses)) < 0.4)
    uses.loc[topic, "right"] = uses["right"].str.replace("words1", "other")
    steady = planted([1.0], target="steady", years=range(2000, 2020))
    senses = dwsi_ppl.fit(pd.concat([uses, steady]), granularity=4).senses.query("target == 'word'")
    late = senses.query("late_probability > 0.9")
    assert late["onset_kind"].tolist() == ["new sense", "topic"]
    assert senses["onset_year"].dropna().tolist() == [2010]


def test_without_other_text_drift_is_not_ruled_out():
    assert "not ruled out" in onsets(planted(rising(), 600)).loc["gold1", "onset_note"]


def test_thin_early_data_is_said_to_be_so():
    early = planted([1.0], 1, years=[1900]).assign(id=["a"])
    late = onsets(pd.concat([early, planted([0.7, 0.3], seed=1)])).loc["gold1"]
    assert late["onset_probability"] < 0.5 and "too thin" in late["onset_note"]
    assert late["onset_kind"] == "too thin"


def test_earlier_periods_list_no_word_that_they_never_saw():
    uses = planted(rising(), 600)
    listed = dwsi_ppl.fit(uses, period=1).words("word", top=1000, by_period=True)
    seen = uses.assign(word=(uses["left"] + " " + uses["right"]).str.split()).explode("word")
    pairs = set(zip(listed["year"], listed["word"], strict=True))
    assert len(pairs) > 500 and pairs <= set(zip(seen["year"], seen["word"], strict=True))


@pytest.mark.parametrize("years", [[1850, 1990], [*range(1840, 1851), *range(1990, 2001)]])
def test_an_onset_in_a_gap_gets_the_whole_gap(years):
    late = onsets(planted(rising(len(years), len(years) // 2), 440, years=years)).loc["gold1"]
    assert late[["onset_low", "onset_year", "onset_high"]].tolist() == [
        1851,
        1990,
        1990,
    ]


def test_documents_in_random_order_seldom_give_an_onset():
    rng, targets = np.random.default_rng(0), []
    for number in range(12):
        late = rng.beta(0.15, 0.4, 30)  # a document keeps to its sense
        uses = planted(np.stack([1 - late, late], 1), target=f"t{number}", seed=number)
        targets.append(uses.assign(document=uses["year"].astype(str)))
    run = dwsi_ppl.fit(pd.concat(targets))._run
    late = [np.isfinite(target.senses.start_draws).mean((0, 1)).max() for target in run.targets()]
    assert np.mean(np.array(late) >= 0.5) < 0.1


def test_shares_are_on_no_grid():
    uses = planted([[0.53, 0.47], [0.55, 0.45]], 4000, purity=1.0, years=[2000, 2001])
    rows = dwsi_ppl.fit(uses).prevalence.query("sense == 1")
    seen = (uses["sense"] == "gold0").groupby(uses["year"]).mean()
    assert rows["share"].tolist() == pytest.approx(seen.tolist(), abs=0.003)
    assert (rows["high"] - rows["low"]).tolist() == pytest.approx([0.0367] * 2, abs=0.006)
