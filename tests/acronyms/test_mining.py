"""From invented documents to a dictionary, a model and expansions."""

import json
import random
from collections import Counter

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dwsi_ppl
from dwsi_ppl import DwsiWarning, InputError, acronyms
from dwsi_ppl.acronyms.definitions import definitions
from dwsi_ppl.acronyms.uses import uses_in
from dwsi_ppl.acronyms.variants import join_variants
from dwsi_ppl.corpus import streams
from tests.acronyms.toys import DICTIONARY, FILLER, TOPICS
from tests.corpus.test_formats import citation, pubmed

NEURAL, NEWS, NEVUS = DICTIONARY["CNN"]
PROCESS, DOCTOR = DICTIONARY["GP"]


def documents(expansion, count, years=range(2000, 2010), defined=True, seed=0):
    rng, acronym = random.Random(seed), "CNN" if expansion in DICTIONARY["CNN"] else "GP"

    def words():
        return " ".join(rng.sample(TOPICS[expansion].split(), 4) + rng.sample(FILLER.split(), 2))

    first = f"{expansion} ({acronym})" if defined else acronym
    return pd.DataFrame(
        {
            "document": f"{expansion[:5]}-{seed}-{number}",
            "year": years[number % len(years)],
            "text": f"{words()} the {first} {words()}. Our {acronym} {words()}.",
        }
        for number in range(count)
    )


EARLY = pd.concat(
    [documents(meaning, 15) for meaning in (NEURAL, NEWS, PROCESS)] + [documents(DOCTOR, 1)]
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We ran the tidal river survey [TRS] twice.", ("TRS", "tidal river survey")),
        ("A TRS (tidal river survey) ran.", ("TRS", "tidal river survey")),
        ("Some large language models (LLMs; Li 2020) fail", ("LLMs", "large language models")),
        ("with chain-of-thought (CoT) prompts", ("CoT", "chain-of-thought")),
        ("a sequence-to-sequence (Seq2Seq) model", ("Seq2Seq", "sequence-to-sequence")),
        ("as in earlier work (ACL, 2020)", None),
        ("Tidal. River survey (TRS)", None),
        ("the BERT (BERT base) model", None),
    ],
)
def test_definitions(text, expected):
    assert [found[:2] for found in definitions(text)] == [expected] * bool(expected)


def test_variants_are_joined_and_other_meanings_are_not():
    forms = {
        "semantic role labeling": 8,
        "Semantic-Role Labelling": 1,
        "semantic roles labeling": 2,
        "semantic role lableing": 1,
        "self-regulated learners": 3,
        "Self-Regulated Learner": 1,
        "sentence representation learning": 1,
    }
    entries = join_variants(Counter(forms))
    assert Counter(entries.values()) == {
        "semantic role labeling": 4,
        "Self-Regulated Learner": 2,
        "sentence representation learning": 1,
    }
    assert (
        len({*join_variants(Counter(["domain generation", "domain generalization"])).values()}) == 2
    )


@given(st.lists(st.sampled_from(["GP", "GPs", "GPU", "good plan (GP)", "GP [grand prix]", "x."])))
def test_each_use_has_the_definition_in_force_and_never_shows_it(pieces):
    pieces = [*pieces, "good plan (GP)"]
    uses = acronyms.mine(pd.DataFrame({"text": [" , ".join(pieces)]})).uses
    meant = [
        {"g": "good plan", "]": "grand prix"}.get(p[0] if p[0] == "g" else p[-1])
        for p in pieces
        if p not in ("GPU", "x.")
    ]
    assert uses["sense"].tolist() == pd.Series(meant).ffill().bfill().tolist()
    assert not (uses["left"] + uses["right"]).str.contains("plan|prix").any()


def test_acronyms_that_start_at_one_place_have_a_fixed_order():
    for listed in ["MT", "MT-Pref"], ["MT-Pref", "MT"]:
        assert [use.acronym for use in uses_in("on MT-Pref", listed, [])] == ["MT", "MT-Pref"]


def test_the_command_writes_the_same_from_many_batches_and_guards_its_files(
    tmp_path, dwsi, monkeypatch
):
    texts = pd.concat([EARLY, documents(NEWS, 3, defined=False, seed=1)]).assign(venue="x")
    texts.to_csv(path := tmp_path / "texts.csv", index=False)
    mined = acronyms.mine(texts)
    assert mined.dictionary == {"CNN": [NEWS, NEURAL], "GP": [PROCESS, DOCTOR]}
    assert mined.uses["sense"].isna().sum() == 6 and len(mined.uses) == 2 * len(texts)
    monkeypatch.setattr(streams, "BLOCK", 3000)
    assert dwsi("acronyms", "mine", path, "--out", tmp_path / "out").status == 0
    assert json.loads((tmp_path / "out/dictionary.json").read_text()) == mined.dictionary
    columns = ["id", "year", "sense", "left", "right", "venue"]
    assert dwsi_ppl.read_uses(tmp_path / "out/uses.tsv")[columns].equals(mined.uses[columns])
    assert "--overwrite" in dwsi("acronyms", "mine", path, "--out", tmp_path / "out").err
    with pytest.raises(InputError, match="define no acronym"):
        acronyms.mine(documents(NEWS, 3, defined=False))


@pytest.fixture(scope="module")
def model(toy):
    mined = acronyms.mine(EARLY)
    return acronyms.train(mined.uses, mined.dictionary, encoder=toy.encoder)


def test_undefined_uses_are_expanded_and_a_new_meaning_is_offered(model, tmp_path):
    model.save(tmp_path / "model")
    later = [
        documents(meaning, 8, [2012], defined=False, seed=2) for meaning in (NEURAL, NEWS, NEVUS)
    ]
    found = acronyms.load(tmp_path / "model").predict(pd.concat(later))
    assert found["prediction"].fillna("").tolist() == [NEURAL] * 16 + [NEWS] * 16 + [""] * 16
    assert set(found["status"][32:]) == {"none of these"} and found["cluster"][:32].isna().all()
    (words,) = set(found["cluster"][32:])
    assert len(set(words.split()) & set(TOPICS[NEVUS].split())) == 5


def test_the_year_decides_where_the_words_cannot(toy):
    old = documents(NEURAL, 20, range(1990, 1995))
    new = documents(NEURAL, 20, range(2015, 2020), seed=1).replace(NEURAL, NEWS, regex=True)
    mined = acronyms.mine(pd.concat([old, new]))
    model = acronyms.train(mined.uses, mined.dictionary, encoder=toy.encoder, none_of_these=False)
    asked = documents(NEURAL, 2, [1992, 2018], defined=False, seed=2)
    assert model.predict(asked)["prediction"].tolist() == [NEURAL] * 2 + [NEWS] * 2


def test_any_corpus_is_read_and_its_own_definitions_are_reported(model, tmp_path):
    text = "The CNN anchor and reporter saw a tidal river survey (TRS). The TRS ended."
    (tmp_path / "a.xml").write_text(pubmed(citation(7, text)))
    (tmp_path / "a.txt").write_text(text)
    for name in ("a.xml", "a.txt"):
        found = model.predict(tmp_path / name)
        assert found["prediction"].tolist() == [NEWS, *["tidal river survey"] * 2]
        assert found["status"].tolist() == ["predicted", "defined", "defined"]


def test_a_dictionary_alone_is_enough(toy, tmp_path, dwsi):
    options = "--dictionary", toy.dictionary, "--encoder", toy.encoder
    assert dwsi("acronyms", "train", *options, "--out", tmp_path / "model").status == 0
    assert acronyms.score(toy.dev, acronyms.load(tmp_path / "model").predict(toy.dev))["f1"] == 1


def test_mined_labels_seed_a_fit_that_dates_an_expansion():
    late = documents(NEVUS, 30, range(2010, 2020))
    undefined = documents(NEVUS, 30, range(2010, 2020), defined=False, seed=1)
    texts = [documents(NEURAL, 120, range(2000, 2020)), documents(PROCESS, 2), late, undefined]
    uses = acronyms.mine(pd.concat(texts)).uses
    with pytest.warns(DwsiWarning, match="seeds of GP"):
        senses = dwsi_ppl.fit(uses, targets="CNN", seeds=uses).senses
    assert senses[["name", "uses"]].to_numpy().tolist() == [[NEURAL, 240], [NEVUS, 120]]
    assert senses["onset_year"].fillna(0).tolist() == [0, 2010]


def test_clusters_of_one_expansion_are_joined_and_a_name_has_its_probability(tmp_path):
    texts = [documents(meaning, 40) for meaning in (NEURAL, NEWS, NEVUS)]
    uses = acronyms.mine(pd.concat(texts)).uses
    named = uses["sense"] != NEVUS
    uses.loc[named, "left"] += f" {NEURAL}"  # two topics of one meaning
    (path := tmp_path / "d.json").write_text(json.dumps(DICTIONARY))
    senses = dwsi_ppl.fit(uses, dictionary=path, senses=3).senses
    assert senses["uses"].tolist() == [160, 80] and senses["name"][0] == NEURAL
    assert senses["name_probability"][0] > 0.9 and senses["name"].isna()[1]
