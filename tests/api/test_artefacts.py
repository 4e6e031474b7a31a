"""Simulated documents whose language never changes, with one thing planted in each corpus."""

import numpy as np
import pandas as pd
import pytest

import dwsi_ppl
from dwsi_ppl.features.genres import lies_between

WORDS = [
    a + b + c
    for a in ("ba", "de", "ki", "lo", "mu")
    for b in ("ka", "le", "mi", "no")
    for c in "nlrmt"
]
TOPICS = np.reshape(WORDS, (4, -1))
ADVERT = "subscribe today to the paper and receive a silver spoon with every annual order sent"


def corpus(text_of, documents=800):
    """`text_of` is given a document's year, its genre, and a maker of text around some word."""
    rng, rows = np.random.default_rng(0), []

    def around(word, topic):
        words = rng.choice(TOPICS[topic], 30).tolist()
        return " ".join([*words[:15], word, *words[15:]])

    for number in range(documents):
        year = 1900 + number % 40
        genre = "sport" if year >= 1920 and rng.random() < 0.5 else "news"
        rows.append((year, genre, text_of(year, genre, around, rng)))
    return pd.DataFrame(rows, columns=["year", "genre", "text"])


def respelt(year, genre, around, rng):
    return (
        around("intereft" if year < 1920 else "interest", 0)
        + " "
        + around("other", rng.integers(4))
    )


def replaced(year, genre, around, rng):
    """A lookalike goes as the word comes, but it had other neighbours."""
    return (
        around(*(("intereft", 1) if year < 1920 else ("interest", 0)))
        + " "
        + around("x", rng.integers(4))
    )


def senses(documents, targets):
    return dwsi_ppl.fit(documents, targets=targets, lm=False).senses.set_index("target")


def test_a_new_spelling_is_neither_a_new_word_nor_a_lost_one():
    found = senses(corpus(respelt), "interest,intereft")
    assert found["onset_year"].isna().all() and found["loss_year"].isna().all()
    assert (
        "only the spelling changed: see 'intereft'"
        in found.loc[["interest"], "onset_note"].tolist()
    )


def test_a_spelling_is_found_whatever_its_case():
    documents = corpus(respelt).replace({"intere": "Intere"}, regex=True)
    fit = dwsi_ppl.fit(documents, targets="Interest", case_sensitive=True, lm=False)
    assert "spelling" in fit.senses["onset_kind"].tolist()


def test_a_new_word_is_claimed_though_a_lookalike_went():
    assert "new word" in senses(corpus(replaced), "interest")["onset_kind"].tolist()


@pytest.mark.parametrize(
    ("text_of", "spellings"), [(respelt, {"intereft": "interest"}), (replaced, {})]
)
def test_discover_joins_only_true_spellings(text_of, spellings):
    table = dwsi_ppl.discover(corpus(text_of))
    assert table.attrs["spellings"] == spellings
    assert table.query("kind == 'new'")["word"].tolist() == ([] if spellings else ["interest"])


def test_an_advert_counts_once_in_discover():
    def advertised(year, genre, around, rng):
        return around("x", rng.integers(4)) + f" {ADVERT}" * (year >= 1925 and rng.random() < 0.3)

    table = dwsi_ppl.discover(corpus(advertised))
    assert table["q_value"].min() > 0.05 and not table["word"].isin(ADVERT.split()).any()


def test_formulae_do_not_seem_to_vanish():
    def formulaic(year, genre, around, rng):
        number = rng.integers(40)
        formula = " ".join(["whereas", *np.random.default_rng(number).choice(WORDS, 15)])
        return f"{formula} {around('x', rng.integers(4))}"

    table = dwsi_ppl.discover(corpus(formulaic), stop_words=None).set_index("word")
    assert table.loc["whereas", "kind"] == "changed" and table["q_value"].min() > 0.05


def mixed(year, genre, around, rng):
    """Sport brings a sense of "pitch" and the word "goal". The other two change in every genre."""
    is_sport, is_late = genre == "sport", year >= 1920
    texts = [around("pitch", int(is_sport)), around("goal" if is_sport else "x", 2)]
    texts += [
        around("web", 2 + (is_late and rng.random() < 0.6)),
        around("radio" if is_late else "x", 2),
    ]
    return " ".join([*texts, *(around("x", topic) for topic in range(4))])


def test_a_shift_of_genres_does_not_top_discover():
    table = dwsi_ppl.discover(corpus(mixed)).set_index("word")
    kinds = table.loc[["pitch", "goal", "web", "radio"], "kind"].tolist()
    assert kinds == ["genre", "genre", "changed", "new"] and table.index[0] == "web"


@pytest.mark.parametrize("column", ["genre", "source"])
def test_a_shift_of_genres_is_no_new_sense_or_word(column):
    found = senses(corpus(mixed).rename(columns={"genre": column}), "pitch,goal,web,radio")
    assert sorted({*found.dropna(subset="onset_year").index}) == ["radio", "web"]
    withdrawn = found.query("onset_kind == 'genre'")
    assert {*withdrawn.index} == {"goal", "pitch"}
    assert withdrawn["onset_note"].str.endswith("see 'sport'").all()


@pytest.mark.parametrize(
    ("hits", "sizes", "is_between"),
    [
        ([[0, 0], [0, 90]], [[100, 100], [0, 100]], True),
        ([[0, 1], [9, 90]], [[100, 100], [10, 100]], True),
        ([[0, 40], [0, 90]], [[100, 100], [0, 100]], False),  # The old genre took it up too.
        ([[0, 0], [0, 90]], [[100, 100], [20, 100]], False),  # The growing genre once lacked it.
        ([[0, 0], [0, 90]], [[100, 0], [0, 100]], False),  # The genres are only eras.
        ([[0, 0], [0, 10]], [[100, 5], [0, 100]], False),  # Five late uses cannot show an absence.
    ],
)
def test_when_a_change_lies_between_genres(hits, sizes, is_between):
    rate = np.sum(hits) / np.sum(sizes)
    assert lies_between(np.array(hits), np.array(sizes), rate * (1 - rate)) == is_between


def test_a_reprint_counts_for_each_group_and_names_ignore_case(tmp_path):
    stories = corpus(mixed, 120)
    papers = pd.concat([stories.assign(paper=name) for name in ("Times", "Post", "POST")])
    fit = dwsi_ppl.fit(
        papers, targets="pitch", group="paper", lm=False, senses=2, out=tmp_path / "r"
    )
    assert fit.prevalence["uses"].sum() == 2 * 120
    assert fit.groups.groupby("group")["uses"].max().to_dict() == {"Times": 120, "Post": 120}
    assert fit.groups["difference"].abs().max() < 0.05
    loaded = dwsi_ppl.load(tmp_path / "r").drop("pitch", 2)
    assert loaded.groups["uses"].nunique() == 1 and loaded.groups["uses"].max() < 120
