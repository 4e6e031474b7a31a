import pandas as pd
import pytest

from dwsi_ppl import InputError, read_uses
from tests.corpus.files import read

ENGLISH = (
    "They went to the banks, and he goes to a Bank. The banker had two ice creams and CDs, not cds."
)


def uses(text, targets, **reading):
    return read_uses(pd.DataFrame({"text": [text]}), targets=targets, **reading)


def test_all_forms_are_found_and_listed():
    found = uses(ENGLISH, "bank,go,ice cream,CD", forms="all")
    assert found["word"].tolist() == ["went", "banks", "goes", "Bank", "ice creams", "CDs"]
    assert "Forms of bank: banks 1, bank 1." in found.attrs["read"]


@pytest.mark.parametrize(
    ("target", "text", "forms"),
    [
        (
            "Fuß",
            "Mit den Füßen stand er da, und die Beine taten ihm auf dem Fußboden weh.",
            ["Füßen"],
        ),
        ("книга", "Мы читали книгу и говорили о книгах в книжном магазине.", ["книгу", "книгах"]),
        ("كتاب", "قرأ الطالب الكتاب في المكتبة صباح اليوم", ["الكتاب"]),
        ("ёлка", "Мы долго стояли у ёлки и смотрели на снег.", ["ёлки"]),
        ("کتاب", "من دیروز کتاب\u200cها را از کتابخانه گرفتم", ["کتاب\u200cها"]),
        ("银行", "我今天去银行取钱，然后回家吃饭。", ["银行"]),
    ],
)
def test_the_language_is_that_of_the_text(target, text, forms):
    assert uses(text, target, forms="all")["word"].tolist() == forms


def test_a_language_without_a_lemmatiser_is_refused():
    with pytest.raises(InputError, match="--forms all does not know 'ko'"):
        uses(ENGLISH, "bank", forms="all", language="ko")


def test_a_table_of_uses_is_selected_by_all_forms():
    table = pd.DataFrame({"left": "the", "word": ["bank", "banks", "river"], "right": "shut"})
    assert len(read_uses(table, targets="bank", forms="all", language="en")) == 2


def test_a_use_is_split_at_an_inflected_form():
    table = pd.DataFrame({"target": ["mouse"], "text": "Two mice ran away from the old house"})
    assert read_uses(table, forms="all", language="en")["word"].tolist() == ["mice"]


@pytest.mark.parametrize(("target", "form"), [("학교", "학교에"), ("بنك", "البنك")])
def test_joined_particles_are_mentioned_too(target, form):
    assert f"Passed over: {form} 3." in uses(target + f" {form}" * 3, target).attrs["read"][-1]


def test_exact_matching_says_what_it_passed_over():
    said = uses("bank " + "banks " * 3 + "bankruptcy " * 9, "bank").attrs["read"]
    assert said[-1].startswith("Passed over: banks 3. If these are forms")
    for text, targets in (
        ("bank banks banks banks", "bank|banks"),
        ("bank " * 99 + "banks " * 3, "bank"),
    ):
        assert "Passed over" not in uses(text, targets).attrs["read"][-1]


def test_a_lemma_matches_without_its_compound_marks(tmp_path):
    tokens = [
        ("Keskuspankin", "keskus#pankki"),
        ("raudtee", "raud_tee"),
        ("media", "medium"),
        ("planes", "plane_nn"),
    ]
    text = "".join(
        f"{n}\t{form}\t{lemma}" + "\t_" * 7 + "\n" for n, (form, lemma) in enumerate(tokens, 1)
    )
    found = read(tmp_path, {"a.conllu": text}, "word", "keskuspankki,raudtee,media,plane_nn")
    assert found == [(form,) for form, _ in tokens]
