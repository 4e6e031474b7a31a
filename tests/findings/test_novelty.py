"""Onsets in whole documents: words that arrive, and the calibration on decoys. All simulated."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.integrate import quad
from scipy.special import expit
from scipy.stats import norm

import dwsi_ppl
from dwsi_ppl.api import stages
from dwsi_ppl.features.periods import Periods
from dwsi_ppl.findings.language import Language
from dwsi_ppl.findings.new_words import arrival
from dwsi_ppl.findings.novelty import Calibration
from dwsi_ppl.findings.target import Target
from dwsi_ppl.runtime import decoys
from tests.planted import planted, rising

YEARS = np.arange(1980, 2020)
SIZES = np.geomspace(1000, 20_000, len(YEARS)).round()  # the corpus grows


def arrived(rates, seed, confirmed=()):
    years = np.repeat(YEARS, np.random.default_rng(seed).poisson(rates * SIZES))
    uses = pl.DataFrame({"year": years}).with_columns(document=pl.lit(None, pl.String))
    target = Target("word", "ok", "", uses, Periods.covering(years, 1), [], None)
    language = Language.of(pl.DataFrame({"word": "a", "time": YEARS, "count": SIZES}))
    return arrival(target, language, 0.1, confirmed)


def test_a_word_does_not_arrive_after_a_confirmed_use():
    rates = np.where(YEARS >= 2005, 0.005, 0.0)
    assert arrived(rates, 0).time == 2005 and arrived(rates, 0, [2001]).high <= 2001
    assert arrived(rates, 0, [1980]) is None


@pytest.mark.parametrize("rise", [1, 5])
def test_a_word_that_arrives_is_dated(rise):
    starts = range(1995, 2015)
    found = [arrived(0.003 * ((YEARS - year + 1) / rise).clip(0, 1), year) for year in starts]
    assert min(start.probability for start in found) > 0.95
    assert max(abs(start.time - year) for start, year in zip(found, starts, strict=True)) <= 1
    assert (
        np.mean([start.low <= y <= start.high for start, y in zip(found, starts, strict=True)])
        >= 0.9
    )


@pytest.mark.parametrize("rates", [0.0002, 0.003, np.geomspace(0.0003, 0.003, len(YEARS))])
def test_a_word_that_is_rare_or_spreads_slowly_has_not_arrived(rates):
    found = [arrived(rates, seed) for seed in range(20)]
    assert not any(start and start.probability > 0.5 for start in found)


def as_documents(*frames):
    uses = pd.concat(frames, ignore_index=True)
    return uses[["year"]].assign(text=uses["left"] + " " + uses["word"] + " " + uses["right"])


def test_a_new_word_has_its_onset_though_it_has_one_sense():
    new = planted([1.0], 200, target="modem", years=range(2010, 2020))
    old = planted([1.0], 600, target="table", years=range(2000, 2020))
    senses = dwsi_ppl.fit(as_documents(new, old), targets=["modem", "table"]).senses
    assert senses["onset_kind"].tolist() == ["new word", ""]
    assert senses["onset_year"][0] == 2010 and senses["late_probability"][0] == 0


def test_the_calibration_is_the_posterior_of_an_offset():
    clusters = [(2.0, False), (1.0, False), (3.0, True), (-1.0, False), (0.5, False)]

    def density(offset):
        odds = [expit(x + offset) ** 0.5 if new else expit(-x - offset) for x, new in clusters]
        return norm.pdf(offset) * np.prod(odds)

    total = quad(density, -12, 12)[0]
    for odds in (-2, 1, 4):
        exact = quad(lambda b, odds=odds: expit(odds + b) * density(b), -12, 12)[0] / total
        assert Calibration.fitted(clusters).probability(odds) == pytest.approx(exact, abs=0.01)
    assert Calibration.fitted([]) == Calibration()


def test_decoys_are_planted_in_the_users_documents_once(tmp_path, monkeypatch):
    words, years = ["alpha", "bravo", "delta"], range(2000, 2020)
    others = [planted([1.0], 300, target=w, years=years, seed=n) for n, w in enumerate(words)]
    documents = as_documents(planted(rising(), 600), *others)
    monkeypatch.setattr(decoys, "choose", lambda counts: words)
    fit = dwsi_ppl.fit(documents, targets="word", out=tmp_path)
    saved = json.loads((tmp_path / "run.json").read_text())["rules"]["calibration"]
    assert saved["planted"] == saved["late_clusters"] == 3 and saved["offset"] > 0
    assert fit.targets["target"].tolist() == ["word"]
    monkeypatch.delattr(stages, "calibrate")
    assert dwsi_ppl.fit(documents, targets="word", out=tmp_path).senses.equals(fit.senses)


def test_decoys_are_common_words_of_steady_frequency_and_a_small_corpus_has_none():
    words = ["".join("abcdefghij"[int(digit)] for digit in f"{n:04}") for n in range(400)]
    totals, early = np.arange(400) * 10, np.resize([0.5, 0.2, 0.8], 400)
    counts = pl.concat(
        pl.DataFrame({"word": words, "count": (totals * part).astype(int), "time": year})
        for year, part in ((2000, early), (2001, 1 - early))
    )
    chosen = [words.index(word) for word in decoys.choose(counts)]
    assert len(chosen) == decoys.WORDS and (early[chosen] == 0.5).all()
    assert decoys.USES <= totals[chosen].min() <= totals[chosen].max() <= 2200
    assert decoys.choose(counts.filter(pl.col("word").is_in(words[:100]))) == []
