import pandas as pd
import pytest

import dwsi_ppl
from experiments import withheld
from experiments.planted import plant, score
from tests.planted import planted
from tests.planted import planted as simulated

WORDS = ["apple", "bread", "chair", "drum", "eagle"]


@pytest.fixture(scope="module")
def spliced():
    uses = pd.concat(
        planted([1.0], 300, target=word, purity=0.9, years=range(2000, 2020), seed=seed)
        for seed, word in enumerate(WORDS)
    )
    documents = uses.assign(text=uses["left"] + " " + uses["word"] + " " + uses["right"])
    return plant(documents[["year", "text"]], WORDS, seed=0)


def test_the_gold_names_the_word_that_stood_in_each_use(spliced):
    found = dwsi_ppl.read_uses(spliced.documents, targets=spliced.cases["target"].tolist())
    uses = found.drop(columns="sense").merge(spliced.gold)
    assert len(uses) == len(found)
    clear = uses[uses["left"].str.count("anyw") < 5]
    assert clear["left"].str.extract(r"([a-z]+)s0w")[0].tolist() == clear["sense"].tolist()
    late = spliced.cases.dropna().iloc[0]
    assert uses.query("target == @late.target and sense == @late.donor")["year"].min() == late.onset


def test_a_claim_counts_only_near_the_planted_year(spliced):
    fit = dwsi_ppl.fit(spliced.documents, targets=spliced.cases["target"].tolist())
    right = score(fit, spliced, within=2)
    assert (right["F1"], right["steady words with a claim"], right["senses of plain words"]) == (
        1,
        0,
        1,
    )
    moved = spliced._replace(cases=spliced.cases.assign(onset=spliced.cases["onset"] - 6))
    wrong = score(fit, moved, within=2)
    assert (wrong["F1"], wrong["covered"]) == (0, 0)


def test_a_withheld_sense_is_absent_before_the_median_year_and_is_scored():
    whole = simulated([0.6, 0.4], years=range(2000, 2020))
    uses, onsets = withheld.withhold(whole)
    assert onsets == {("word", "gold1")} and uses.query("sense == 'gold1'")["year"].min() == 2010
    fit = dwsi_ppl.fit(uses)
    assert withheld.score(fit, uses, onsets) == {"planted": 1, "right": 1, "false": 0, "F1": 1}
    assert withheld.score(fit, whole, set())["false"] == 1
