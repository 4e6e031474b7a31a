import datetime
import hashlib
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from dwsi_ppl.corpus import streams, use_store
from dwsi_ppl.corpus.gather import gather, read_uses
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.corpus.schema import USES
from dwsi_ppl.errors import DwsiWarning, InputError

DOCUMENTS = pd.DataFrame(
    {"year": [1850, 2000, 2000], "text": ["The river bank.", "A bank, a cell, a bank", "A river"]}
)


def test_documents_give_uses_and_word_counts():
    with gather(DOCUMENTS, ReadOptions(targets="mouse,cell,bank")) as corpus:
        assert list(corpus.sizes.items()) == [("bank", 3), ("cell", 1), ("mouse", 0)]
        assert corpus.uses("bank").schema == corpus.uses("mouse").schema == USES
        assert corpus.uses("cell").rows() == [
            ("2:1", "cell", 2000, None, "2", "A bank, a", "cell", ", a bank", None, 10, 14, 2)
        ]
        assert corpus.corpus_size.rows() == [(1850, 3), (2000, 8)]
        assert corpus.word_counts.rows() == [
            (1850, "bank", 1),
            (1850, "river", 1),
            (2000, "bank", 2),
            (2000, "cell", 1),
            (2000, "river", 1),
        ]


def test_the_result_of_read_uses_gives_the_same_uses():
    with (
        gather(DOCUMENTS, ReadOptions(targets="bank,cell")) as direct,
        gather(read_uses(DOCUMENTS, targets="bank,cell"), ReadOptions()) as again,
    ):
        assert_frame_equal(direct.uses("bank"), again.uses("bank"))
        assert again.word_counts is None


@pytest.mark.parametrize(
    "years",
    [
        [1850.0, float("nan")],
        ["1850", None],
        pd.array([1850, None], "Int64"),
        pd.to_datetime(["1850-06-01", None]),
        [datetime.date(1850, 6, 1), None],
        pd.Categorical([1850, None]),
    ],
)
def test_years_of_any_type_in_a_frame(years):
    table = pd.DataFrame({"year": years, "target": ["a", "b"], "text": [["x", "a"], ["b"]]})
    uses = read_uses(table)
    assert uses.year.tolist() == [1850, pd.NA]
    assert uses.left.tolist() == ["x", ""]


def test_spilled_uses_equal_those_in_memory_and_leave_nothing_behind(tmp_path, monkeypatch):
    path, scratch = tmp_path / "uses.tsv", tmp_path / "scratch"
    rows = (f"{1900 + n}\tleft {n}\t{'abc'[n % 7 % 3]}\tright\n" for n in range(100))
    path.write_text("year\tleft\tword\tright\n" + "".join(rows))
    with gather(path, ReadOptions(targets="b")) as corpus:
        alone = corpus.uses("b")
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(streams, "BLOCK", 300)
    monkeypatch.setattr(use_store, "SPILL_AT", 8000)
    with gather(path, ReadOptions()) as corpus, ThreadPoolExecutor(3) as threads:
        assert len(list(scratch.glob("*/*"))) > 1
        _, spilled, _ = threads.map(corpus.uses, "abc")
        assert pl.concat(corpus.batches())["year"].to_list() == list(range(1900, 2000))
        assert corpus.digests == {"uses.tsv": hashlib.sha256(path.read_bytes()).hexdigest()}
    assert_frame_equal(spilled.drop("row"), alone.drop("row"))
    assert not list(scratch.iterdir())


FAULTY = """id,target,year,left,right
1,bank,1998,a,b
1,cell,1999,a,b
1,bank,1999,again,b
2,bank,,a,b
3,bank,199,a,b
4,bank,19999,a,b
5,,1999,a,b
6,bank,2000,a,b
"""


def test_bad_rows_stop_the_run_or_are_listed(tmp_path):
    path = tmp_path / "uses.csv"
    path.write_text(FAULTY)
    with pytest.raises(InputError, match=r"(?s)5 bad rows.*uses.csv, line 4: .*--skip-bad-rows"):
        gather(path, ReadOptions())
    with gather(path, ReadOptions(skip_bad_rows=True)) as corpus:
        assert corpus.sizes == {"bank": 2, "cell": 1}
        assert corpus.uses("bank")["year"].to_list() == [1998, 2000]
        assert corpus.bad_rows.select("line", "cause").rows() == [
            (4, "duplicate id '1' for 'bank', first in uses.csv, line 2"),
            (5, "no year, though other uses of 'bank' have one"),
            (6, "the year 199 is centuries from the others. If it is right, write AD after it"),
            (7, "the year 19999 looks mistyped"),
            (8, "the target is empty"),
        ]
        assert corpus.bad_rows["text"][0] == "again bank b"
    with pytest.warns(DwsiWarning, match="left out"):
        assert len(read_uses(path, skip_bad_rows=True).attrs["bad_rows"]) == 5


def test_a_remote_year_is_pointed_out_unless_its_era_is_named():
    table = pd.DataFrame({"year": ["1998", "1999", "2000", "199"], "text": ["bank"] * 3 + ["no"]})
    with gather(table, ReadOptions(targets="bank", skip_bad_rows=True)) as corpus:
        assert corpus.bad_rows["line"].to_list() == [4]
        assert corpus.corpus_size["time"].to_list() == [1998, 1999, 2000]
    assert read_uses(table.replace("199", "199 AD"), targets="no").year.tolist() == [199]


def test_a_target_without_hits_is_reported():
    with pytest.warns(DwsiWarning, match="no uses of mouse"):
        read_uses(DOCUMENTS, targets="bank,mouse")
    with pytest.raises(InputError, match="no uses of mouse"):
        read_uses(DOCUMENTS, targets="mouse")


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        ({}, "Say which words to look for"),
        ({"targets": ","}, "lists no target"),
        ({"columns": "body=text"}, "not 'body=text'"),
        ({"columns": "text=body"}, "no column 'body' for text"),
    ],
)
def test_bad_options(reading, message):
    with pytest.raises(InputError, match=message):
        read_uses(DOCUMENTS, **reading)


def test_selecting_targets_points_out_another_spelling():
    table = pd.DataFrame({"target": ["ice", "ICE", "bank"], "left": ["a", "b", "c"], "right": ""})
    with pytest.warns(DwsiWarning, match="uses of ICE are left out"):
        assert read_uses(table, targets="ice").left.tolist() == ["a"]
