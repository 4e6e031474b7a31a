import re

import msgspec
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dwsi_ppl.corpus.gather import read_uses
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.features.tokens import Tokeniser


def found(text, targets, **reading):
    uses = read_uses(pd.DataFrame({"text": [text]}), targets=targets, **reading)
    return [f"{target}={word}" for target, word in zip(uses.target, uses.word, strict=True)]


@pytest.mark.parametrize(
    ("text", "targets", "hits"),
    [
        ("Bank, embankment, banks, bank's", "bank", "bank=Bank,bank=bank"),
        ("banks and a bank", {"bank": ["banks"]}, "bank=banks,bank=bank"),
        ("Ice\n cream, not ice. Cream", "ice cream", "ice cream=Ice cream"),
        ("ice cream", "ice,ice cream", "ice cream=ice cream,ice=ice"),
        ("New York and York", "York|New York", "York=New York,York=York"),
        ("AIDS aids Aids", "AIDS", "AIDS=AIDS"),
        ("Ice ICE ice", "Ice,ICE", "Ice=Ice,ICE=ICE"),
        ("C, C++ and C + +; IL-2", ["C++", "IL-2"], "C++=C++,IL-2=IL-2"),
        ("cafe\u0301 cafe CAFÉ", "café", "café=café,café=CAFÉ"),
        ("ο ΚΌΣΜΟΣ είναι", "κόσμος", "κόσμος=ΚΌΣΜΟΣ"),
        ("我 去 银行 取钱", "银行", "银行=银行"),
    ],
)
def test_targets_are_found_on_word_boundaries(text, targets, hits):
    assert found(text, targets) == hits.split(",")


def test_case_can_be_set_for_all_targets():
    assert found("Bank bank", "bank", case_sensitive=True) == ["bank=bank"]
    assert found("aids", "AIDS", case_sensitive=False) == ["AIDS=aids"]


def test_tokenised_text_is_taken_as_it_is():
    assert found("the IL-2 and IL cells", "IL", tokenised=True) == ["IL=IL"]
    words = pl.select(Tokeniser(tokenised=True).words(pl.lit("the IL-2 , e.g. rose"))).item()
    assert words.to_list() == ["il-2", "e.g.", "rose"]


@settings(max_examples=12)
@given(st.lists(st.text("aé𝒳 ,\n", max_size=30), min_size=10, max_size=20), st.integers(1, 3))
def test_hits_offsets_and_reach_agree_with_a_regular_expression(texts, reach):
    texts = [f"{text} a" for text in texts]
    uses = read_uses(pd.DataFrame({"text": texts}), targets="a", reach=reach)
    expected = [
        (
            *hit.span(),
            re.findall(r"\w+", text[: hit.start()])[-reach:],
            re.findall(r"\w+", text[hit.end() :])[:reach],
        )
        for text in texts
        for hit in re.finditer(r"\ba\b", text)
    ]
    sides = (uses[side].map(lambda text: re.findall(r"\w+", text)) for side in ("left", "right"))
    assert list(zip(uses.start, uses.end, *sides, strict=True)) == expected


def test_a_use_in_one_text_is_split_at_its_target():
    texts = ["bank by the bank of the river", "Banks lend", "it sank fast", "one two three four"]
    table = pd.DataFrame({"lemma": ["bank", "bank", "sink", "five"], "sentence": texts})
    with pytest.warns(DwsiWarning, match="do not hold their target.* line 4"):
        uses = read_uses(table, targets="bank,sink|sank,five")
    assert uses[["left", "word", "right"]].to_numpy().tolist() == [
        ["bank by the", "bank", "of the river"],
        ["", "Banks", "lend"],
        ["it", "sank", "fast"],
        ["one two", "five", "three four"],
    ]


def test_targets_from_a_file(tmp_path):
    (tmp_path / "targets.txt").write_text("bank\tbanks\r\n\r\nNA\r\nice  cream\n", "utf-16")
    forms = ReadOptions(targets=str(tmp_path / "targets.txt")).target_forms
    assert forms == {"bank": ["bank", "banks"], "NA": ["NA"], "ice cream": ["ice cream"]}
    with pytest.raises(InputError, match=r"target\.txt: no such file"):
        ReadOptions(targets="target.txt")


def test_stop_words_by_language_list_file_or_none(tmp_path):
    (tmp_path / "mine.txt").write_text("UFER\nthe\n")

    def kept(stop_words):
        saved = msgspec.json.encode(ReadOptions(stop_words=stop_words).tokeniser)
        return " ".join(
            pl.select(
                msgspec.json.decode(saved, type=Tokeniser).words(pl.lit("the, und Ufer"))
            ).item()
        )

    choices = ["en", "de", "none", ["und"], tmp_path / "mine.txt"]
    assert list(map(kept, choices)) == ["und ufer", "the ufer", "the und ufer", "the ufer", "und"]
    with pytest.raises(InputError, match=r"not 'german'.* de,"):
        kept("german")
