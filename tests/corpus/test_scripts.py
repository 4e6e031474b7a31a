import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dwsi_ppl import read_uses
from dwsi_ppl.acronyms.definitions import definitions
from dwsi_ppl.features.tokens import Tokeniser
from tests.corpus.files import cells


def found(text, targets, names="word"):
    return cells(read_uses(pd.DataFrame({"text": [text]}), targets=targets), names)


@pytest.mark.parametrize(
    ("left", "word", "right"),
    [
        ("我今天去", "银行", "取钱，然后回家。"),
        ("昨日は", "銀行", "に行きました。"),
        ("เขาไป", "ธนาคาร", "เมื่อวานนี้"),
        ("新的", "人工智能", "技术"),
    ],
)
def test_a_word_is_found_in_text_without_spaces(left, word, right):
    places = (len(left), len(left + word))
    assert found(left + word + right, word, "left right start end") == [(left, right, *places)]


@given(st.text("我去银行ไปธนาคารの a\xad\u200b\u200f\uffff\n。", max_size=25))
def test_offsets_hold_in_any_mix_of_scripts(before):
    text = f"{before} 。银行。"
    assert {text[start:end] for start, end in found(text, "银行", "start end")} == {"银行"}


def test_contexts_are_segmented_unless_the_user_has_done_it():
    def words(**how):
        return pl.select(Tokeniser(**how).words(pl.lit("今天去银行"))).item().to_list()

    assert words() == ["今天", "去", "银行"]
    assert words(tokenised=True) == words(scripts=False) == ["今天去银行"]


@pytest.mark.parametrize(
    ("target", "written"),
    [
        ("بانک", "بانك"),
        ("سياست", "سیاست"),
        ("الإسلام", "الاسلام"),
        ('צה"ל', "צה״ל"),
        ("צה״ל", "צה”ל"),
        ("בית-ספר", "בית־ספר"),
        ("\u200fكتاب جديد", "كتاب\u200f جديد"),
        ("银行", "我昨天去了银\n行取钱"),
        ("Freiheit", "Frei=\nheit"),
    ],
)
def test_keyboards_and_direction_marks_make_no_difference(target, written):
    assert len(found(f"x \u200f{written}\u200e y", [target])) == 1


def test_real_differences_stay():
    assert found("على علي", "علي") == [("علي",)]


def dates(*written):
    table = pd.DataFrame({"date": written, "text": "bank"})
    uses = read_uses(table, targets="bank")
    return list(uses["date"].fillna(uses["year"].astype(str)) if "date" in uses else uses["year"])


@pytest.mark.parametrize(
    "written",
    [
        *[
            "2020年7月15日",
            "二〇二〇年七月十五日",
            "2020년 7월 15일",
            "令和2年7月15日",
            "民國109年7月15日",
        ],
        *["١٥/٠٧/٢٠٢٠", "15\u200f/07\u200f/2020", "15 يوليو 2020", "١٥ تموز ٢٠٢٠", "15 ביולי 2020"],
        *[
            "15 กรกฎาคม 2563",
            "๑๕ ก.ค. ๒๕๖๓",
            "15 июля 2020 г.",
            "2020年7月15日 10:30",
            "2020. 7. 15.",
        ],
        *["۱۳۹۹/۰۴/۲۵", "۲۵ تیر ۱۳۹۹", "24 ذو القعدة 1441 هـ"],
    ],
)
def test_dates_are_read_in_other_scripts_and_calendars(written):
    assert dates(written) == ["2020-07-15"]


@pytest.mark.parametrize(
    ("written", "year"),
    [
        ("平成元年", 1989),
        *[("1492 م", 1492), ("۱۲۵۸ میلادی", 1258), ("300 ق.م", -300), ("300 до н. э.", -300)],
        *[("1441 AH", 2020), ("24 брумера 1799", 1799)],
        ("1990年代", 1990),
        ("公元前400年", -400),
        ("พ.ศ. 2500", 1957),
        ("۱۳۵۷", 1978),
    ],
)
def test_years_are_read_in_other_scripts_and_calendars(written, year):
    assert dates(written) == [year]


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_unix_time_has_one_unit_for_a_column(unit):
    days = ["1900-01-01", "1960-01-01", "1970-01-15", "1971-01-01", "2000-01-01"]
    assert dates(*pd.to_datetime(days).as_unit(unit).astype("int64")) == days


@pytest.mark.parametrize(
    ("long_form", "acronym"),
    [
        ("Организация Объединённых Наций", "ООН"),
        ("Ευρωπαϊκή Ένωση", "ΕΕ"),
        ("Électricité Générale", "EG"),
        ("Österreichische Bundes Bahnen", "ÖBB"),
    ],
)
def test_acronyms_are_defined_in_any_alphabet(long_form, acronym):
    assert [found[:2] for found in definitions(f"x {long_form} ({acronym}) y")] == [
        (acronym, long_form)
    ]
