import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dwsi_ppl
from dwsi_ppl.features.normal_form import fold
from dwsi_ppl.features.tokens import Tokeniser
from tests.planted import planted

pytestmark = pytest.mark.filterwarnings("ignore:no uses of")


def uses_in(text, target):
    return dwsi_ppl.read_uses(pd.DataFrame({"text": [f"{text} ; end"]}), targets=[target, "end"])[
        :-1
    ]


def words(text, **options):
    return pl.select(Tokeniser(frozenset(), **options).words(pl.lit(text))).item().to_list()


SAME = [
    ("liberty", "lib-\nerty"),
    ("liberty", "lib- \r\n  erty"),
    ("liberty", "lib¬\nerty"),
    ("liberty", "LIB-\nERTY"),
    ("liberty", "lib\xader\xad\nty"),
    ("liberty", "_liberty_"),
    ("liberty", "__Liberty__"),
    ("liberty", "ｌｉｂｅｒｔｙ"),
    ("o'clock", "o’clock"),
    ("o’clock", "oʼclock"),
    ("well-known", "well‑known"),
    ("fiſh", "ﬁsh"),
    ("Straße", "STRASSE"),
    ("strasse", "STRAẞE"),
    ("Bürger", "Buͤrger"),
    ("insan", "İnsan"),
    ("ışık", "Işık"),
    ("λόγος", "ΛΌΓΟΣ"),
    ("замок", "за́мок"),
    ("שלום", "שָׁלוֹם"),
    ("كتاب", "كِتَـابٌ"),
    ("mRNA", "mR\xadNA"),
]


@pytest.mark.parametrize(("target", "written"), SAME)
def test_one_word_is_found_and_counted_however_it_is_written(target, written):
    (use,) = uses_in(f"a {written} b", target).itertuples()
    assert f"a {written} b"[use.start : use.end] == written.strip("_")
    (beside,) = uses_in(f"{written} x", "x")["left"]
    assert words(beside) == words(target)


@pytest.mark.parametrize(("target", "written"), [("ılık", "ILIK"), ("self-rule", "self-\nrule")])
def test_a_target_decides_what_the_text_leaves_open(target, written):
    assert len(uses_in(written, target)) == 1


@pytest.mark.parametrize(
    ("target", "written"),
    [
        ("bank", "bank-\nruptcy"),
        ("bank", "bank\xadrupt"),
        ("plane", "plane_nn"),
        ("cafe", "café"),
        ("sınır", "sinir"),
        ("sinir", "sınır"),
        ("все", "всё"),
        ("мои", "мой"),
        ("कल", "काल"),
        ("re-cover", "recover"),
        ("AIDS", "aidſ"),
    ],
)
def test_real_distinctions_stay(target, written):
    assert uses_in(written, target).empty


def test_what_only_looks_like_a_broken_word_stays_apart_and_quotes_keep_their_spelling():
    (use,) = uses_in("ſaid Anglo-\nSaxon bank² -\nthe bank--\nor", "Saxon").itertuples()
    assert use.left == "ſaid Anglo-"
    assert words(use.right) == ["bank", "2", "the", "bank", "or", "end"]


@given(st.text("aIİıßẞſςΣﬁé\u0301\xad_’-\n ", max_size=12))
def test_folding_twice_changes_no_word(text):
    assert words(fold(text)[0]) == words(text) or "-\n" in fold(text)[0]


def test_saved_runs_and_acronym_models_keep_their_tokens():
    saved = Tokeniser(frozenset(), normal_form=False)
    assert pl.select(saved.words(pl.lit("Straße ſo"))).item().to_list() == ["straße", "ſo"]


def test_long_s_makes_no_sense():
    uses = planted([1.0], 300)
    early = uses["year"] < 2005
    uses.loc[early, ["left", "right"]] = uses[["left", "right"]].replace("s", "ſ", regex=True)
    assert len(dwsi_ppl.fit(uses).senses) == 1
