"""Groups, on simulated uses with planted differences."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import dwsi_ppl
from tests.edits import edited
from tests.planted import gold_of_senses, in_groups, planted, rising

YEARS = np.arange(2000, 2020)


def two(second):
    return np.stack([1 - np.asarray(second), np.asarray(second)], -1)


LEANING = in_groups({"A": two(0.2), "=B": two(0.6)}, target="leaning", years=YEARS)


def second_sense(fit, uses, table="groups"):
    """The rows of the planted sense `gold1`."""
    labels = fit.assignments.assign(gold=uses["sense"].to_numpy()).query(
        "gold == 'gold1' and status == 'ok'"
    )
    senses = labels.groupby("target")["sense"].agg(lambda ids: ids.mode()[0]).reset_index()
    return getattr(fit, table).merge(senses)


@pytest.fixture(scope="module")
def cases():
    abrupt = two(np.where(YEARS < 2010, 0.15, 0.75))
    shuffled = np.random.default_rng(0).permutation(LEANING["party"])
    drifting = planted(abrupt, 800, target="drifting", years=YEARS).drop(columns="id")
    is_later = np.random.default_rng(1).random(800) < expit(drifting["year"] - 2009.5)
    uses = pd.concat(
        [
            LEANING,
            LEANING.assign(target="shuffled", party=shuffled),
            drifting.assign(party=np.where(is_later, "later", "earlier")),
            drifting.assign(target="apart", party=np.where(drifting["year"] < 2010, "old", "new")),
            in_groups({"A": rising(20, 6), "B": rising(20, 12)}, target="lagging", years=YEARS),
            in_groups({"A": rising(20, 9), "B": rising(20, 9)}, target="abreast", years=YEARS),
            in_groups({"A": two(0.4)}, target="alone", years=YEARS),
            in_groups({"A": two(0.4), "B": two(0.4)}, 2, target="rare"),
        ],
        ignore_index=True,
    )
    with pytest.warns(dwsi_ppl.DwsiWarning, match="rare skipped"):
        fit = dwsi_ppl.fit(uses, group="Party", senses=2)
    return fit, second_sense(fit, uses).set_index(["target", "group"])


def test_a_planted_difference_is_found(cases):
    rows = cases[1].loc["leaning"]
    drawn = (LEANING["sense"] == "gold1").groupby(LEANING["party"]).mean()
    assert rows["share"].to_dict() == pytest.approx(drawn.to_dict(), abs=0.03)
    assert rows["difference"]["=B"] == pytest.approx(np.ptp(rows["observed_share"]), abs=0.02)
    assert rows["higher_probability"].to_dict() == {"A": 0, "=B": 1}


@pytest.mark.parametrize("target", ["shuffled", "drifting", "apart"])
def test_neither_chance_nor_other_years_make_a_difference(cases, target):
    rows = cases[1].loc[target]
    assert rows["higher_probability"].between(0.05, 0.95).all()
    assert rows["low"].max() < rows["high"].min()
    assert target == "shuffled" or np.ptp(rows["observed_share"]) > 0.4


def test_who_took_a_sense_up_first(cases):
    lagging, abreast = (cases[1].loc[target] for target in ("lagging", "abreast"))
    assert lagging["first_probability"]["A"] > 0.95 > 0.05 > lagging["first_probability"]["B"]
    assert lagging["onset_year"].to_dict() == pytest.approx({"A": 2006, "B": 2012}, abs=1)
    assert abreast["first_probability"].max() < 0.5
    assert cases[1].loc["leaning"]["first_probability"].isna().all()


def test_the_groups_add_up_to_each_periods_shares(cases):
    fit = cases[0]
    rows = fit.group_prevalence.assign(expected=lambda row: row["share"] * row["uses"])
    totals = rows.groupby(["target", "sense", "year"])[["expected", "uses", "sense_uses"]].sum()
    whole = fit.prevalence.set_index(["target", "sense", "year"]).loc[totals.index]
    np.testing.assert_allclose(totals["expected"] / totals["uses"], whole["share"], atol=0.01)
    assert totals["sense_uses"].tolist() == whole["sense_uses"].tolist()
    assert set(rows.query("target == 'apart' and group == 'old' and year > 2009")["status"]) == {
        "no_data"
    }


def test_groups_are_saved_and_follow_a_merge(cases, tmp_path):
    cases[0].merge("leaning", [1, 2]).save(tmp_path)
    written, loaded = pd.read_csv(tmp_path / "groups.tsv", sep="\t"), dwsi_ppl.load(tmp_path)
    assert written.query("target == 'leaning'")[["group", "share"]].values.tolist() == [
        ["'=B", 1.0],
        ["A", 1.0],
    ]
    pd.testing.assert_frame_equal(loaded.original().groups, cases[0].groups)
    drawn = loaded.to_arviz("lagging").posterior
    assert drawn["group_share"].sel(group="A").shape == drawn["share"].shape
    assert (
        drawn["group_wander"].median()
        > 5 * loaded.to_arviz("abreast").posterior["group_wander"].median()
    )


@pytest.mark.parametrize("model", ["onset", "hdp"])
@pytest.mark.slow
def test_undated_intervals_cover_the_planted_shares(model):
    rng = np.random.default_rng(3)
    truth = expit(logit(0.4) + 0.7 * rng.standard_normal((20, 4)))
    uses = pd.concat(
        in_groups(dict(zip("abcd", two(share), strict=True)), 100, target=f"w{n:02}", seed=n)
        for n, share in enumerate(truth)
    ).assign(year=None)
    fit = dwsi_ppl.fit(uses, model=model, group="party", senses=2)
    rows = second_sense(fit, uses).sort_values(["target", "group"])
    assert 0.8 <= ((rows["low"] <= truth.ravel()) & (truth.ravel() <= rows["high"])).mean() <= 0.98
    assert (rows["high"] - rows["low"]).mean() < 0.17


@pytest.mark.slow
def test_the_model_file_decides_how_far_groups_are_pooled(tmp_path):
    uses = in_groups({"A": two(0.4), "B": two(0.55)}, 200, years=YEARS)
    uses = uses.assign(id=uses.index.astype(str))
    pooled = edited(tmp_path, "onset", "GROUP_WANDER = 0.5, 0.25", "GROUP_WANDER = 1e-6, 1e-6")
    fits = [dwsi_ppl.fit(uses, model=model, group="party", senses=2) for model in ("onset", pooled)]
    assert [fit.groups["difference"].abs().max() > 0.04 for fit in fits] == [True, False]
    assert fits[0].assignments.equals(dwsi_ppl.fit(uses, senses=2).assignments)
    assert len(gold_of_senses(fits[0], uses)) == 2


def test_a_wrong_column_is_named():
    uses = in_groups({"A": two(0.5)}, 20)
    with pytest.raises(dwsi_ppl.InputError, match=r"no column 'sense' for --group.*'party'"):
        dwsi_ppl.fit(uses, group="sense")


def test_groups_that_took_turns_are_not_compared_and_each_ones_first_use_is_quoted(tmp_path):
    uses = planted(rising(), 600, years=YEARS)
    mixed = uses.assign(target="mixed", party=np.resize([*"AAB"], 600), id="m" + uses["id"])
    in_turn = uses.assign(party=np.where(uses["year"] // 4 % 2, "A", "B"))
    fit = dwsi_ppl.fit(pd.concat([in_turn, mixed]), group="party")
    late = fit.groups.dropna(subset="first_probability").set_index(["target", "group"])
    assert late["took_turns"].groupby("target").all().to_dict() == {"mixed": False, "word": True}
    assert late["first_use"]["word"].to_dict() == {"A": 2012, "B": 2010}
    fit.report(page := tmp_path / "report.html")
    assert page.read_text("utf-8").count("The groups took turns") == 1
    assert "<b><bdi>A</bdi></b> · <b>2012</b>" in page.read_text("utf-8")
