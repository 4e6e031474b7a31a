"""Periods finer than a year, on simulated daily posts."""

import numpy as np
import pandas as pd
import pytest

import dwsi_ppl
from tests.planted import planted, rising

DAYS = pd.date_range("2020-01-01", "2021-12-31")
START = DAYS.get_loc("2021-03-01")
POSTS = planted(rising(len(DAYS), START, 0.4), 2 * len(DAYS), years=range(len(DAYS)))
POSTS = POSTS.assign(date=DAYS[POSTS["year"]]).drop(columns="year")


@pytest.fixture(scope="module")
def fit():
    return dwsi_ppl.fit(POSTS, period="month")


@pytest.mark.parametrize(("period", "count"), [("quarter", 8), ("month", 24), ("week", 105)])
def test_a_sense_is_dated_within_its_period(period, count):
    fit = dwsi_ppl.fit(POSTS, period=period)
    (new,) = fit.senses.dropna(subset="onset_year").itertuples()
    start = DAYS[START].to_period(period[0].upper()).start_time
    assert (new.onset_year, new.onset_date) == (2021, start)
    assert new.onset_low_date <= DAYS[START] <= new.onset_high_date
    rows = fit.prevalence.query("sense == 1")
    expected = POSTS.groupby(POSTS["date"].dt.to_period(period[0].upper())).size()
    assert len(rows) == count and rows["uses"].tolist() == expected.tolist()
    assert rows["date"].tolist() == expected.index.start_time.tolist()
    assert rows["year"].tolist() == rows["date"].dt.year.tolist()


def test_a_run_in_months_opens_predicts_and_compares(fit, tmp_path):
    fit.save(tmp_path)
    loaded = dwsi_ppl.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.predict(POSTS), fit.assignments, atol=1e-5)
    assert loaded.assignments["date"].tolist() == POSTS["date"].tolist()
    assert (
        loaded.predict(POSTS.drop(columns="date")[["target", "left", "right"]])["sense"].nunique()
        == 2
    )
    before, across = (
        loaded.changes(2020, after)["change"][0] for after in (("2021-01", "2021-02"), "2021-06-15")
    )
    assert before < 0.2 < 0.35 < across
    assert loaded.words("word", by_period=True)["date"].nunique() == 24
    years = loaded.to_arviz("word").posterior["year"]
    np.testing.assert_allclose(years, 2020 + np.arange(24) / 12, atol=0.01)
    assert dwsi_ppl.evaluate(loaded)["macro_f1"] > 0.95


def test_figures_and_the_report_name_the_months(fit, tmp_path):
    fit.report(tmp_path / "report.html")
    assert "Mar 2021" in (tmp_path / "report.html").read_text()
    labels = [label.get_text() for label in fit.plot("word").axes[1].get_xticklabels()]
    assert labels == ["Jan 2020", "Jul 2020", "Jan 2021", "Jul 2021"]


@pytest.mark.parametrize(("last", "unit"), [("2021-12-31", "month"), ("2020-03-31", "week")])
def test_one_or_two_years_get_a_hint(last, unit):
    with pytest.warns(dwsi_ppl.DwsiWarning, match=f"add --period {unit}"):
        fit = dwsi_ppl.fit(POSTS[POSTS["date"] <= last])
    assert "date" not in fit.prevalence


@pytest.mark.parametrize(
    ("date", "period", "cause"),
    [
        ("2020", "quarter", "line 1: no month in the date '2020'"),
        ("2020-Q3", "month", "no month in the date '2020-Q3'"),
        ("2020-07", "week", "no day in the date '2020-07'"),
        ("03/04/2020", "month", "day or its month first"),
        ("2020-07-15", "fortnight", "quarter, month, week or a whole number"),
    ],
)
def test_dates_that_are_too_coarse_are_refused(date, period, cause):
    with pytest.raises(dwsi_ppl.InputError, match=cause):
        dwsi_ppl.fit(POSTS.head(3).assign(date=date), period=period)
