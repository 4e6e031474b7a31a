"""A user's other columns, and dates finer than a year."""

import json

import numpy as np
import pandas as pd
import pytest

from dwsi_ppl import InputError, read_uses

TABLE = pd.DataFrame(
    {
        "year": [1990, 1991],
        "Party": ["left", None],
        "=seats": [7, 12],
        "line": ["a", "b"],
        "text": ["the bank by the bank", "a bank"],
    }
)
WRITERS = {
    "csv": lambda path: TABLE.to_csv(path, index=False),
    "jsonl": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "parquet": lambda path: TABLE.assign(vector=[[0.5], [0.1]], raw=b"\xff").to_parquet(path),
    "xlsx": lambda path: TABLE.rename(columns={"=seats": "'=seats"}).to_excel(path, index=False),
}


def cells(uses, *names):
    return uses[list(names)].astype(object).where(uses.notna(), None).values.tolist()


@pytest.mark.parametrize("kind", WRITERS)
def test_other_columns_travel_with_each_use(kind, tmp_path):
    WRITERS[kind](path := tmp_path / f"texts.{kind}")
    uses = read_uses(path, targets="bank")
    assert cells(uses, *uses.columns[11:]) == [["left", "7", "a"]] * 2 + [[None, "12", "b"]]


def test_files_may_have_different_columns_and_a_table_of_uses_keeps_them(dwsi, tmp_path):
    TABLE.to_csv(tmp_path / "a.csv", index=False)
    record = {"text": "bank", "meta": {"date": "1992-07-15", "genre": "verse"}, "note": "x" * 2000}
    (tmp_path / "b.jsonl").write_text(json.dumps(record))
    dwsi("extract", *sorted(tmp_path.iterdir()), "--targets", "bank", "--out", tmp_path / "u.tsv")
    assert "\t'=seats\t" in (tmp_path / "u.tsv").read_text()
    uses = read_uses(tmp_path / "u.tsv")
    assert sorted(uses.columns[11:]) == ["=seats", "Party", "date", "genre", "line", "note"]
    assert cells(uses, "Party", "genre", "date")[::3] == [
        ["left", None, None],
        [None, "verse", "1992-07-15"],
    ]
    assert uses["note"].str.len().max() == 1001


@pytest.mark.filterwarnings("ignore:m.csv, line 1")
@pytest.mark.parametrize("dated", [True, False])
def test_a_metadata_tables_columns_travel_too(dated, tmp_path):
    (folder := tmp_path / "texts").mkdir()
    for name in "a_1950", "b_1960":
        (folder / f"{name}.txt").write_text("the bank")
    table = pd.DataFrame({"file": ["a_1950", "b_1960.txt"], "dialect": ["north", "south"]})
    table.assign(**{"date": ["1 May 1851", "1852"]} if dated else {}).to_csv(
        tmp_path / "m.csv", index=False
    )
    uses = read_uses(folder, targets="bank", metadata=tmp_path / "m.csv")
    years = (1851, 1852) if dated else (1950, 1960)
    assert cells(uses, "year", "dialect") == [[years[0], "north"], [years[1], "south"]]


def dates_of(**columns):
    return cells(read_uses(pd.DataFrame(columns).assign(text="bank"), targets="bank"), "date")


FORMS = [
    "%Y-%m-%d",
    "%Y/%m/%d %H:%M",
    "%Y-%m-%dT%H:%M:%S+02:00",
    "%Y%m%d",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y %H:%M:%S",
    "%-d %B %Y",
    "%b %-d, %Y",
    "%d-%b-%Y",
    "%Y %b %d",
    "%a %b %d %H:%M:%S +0000 %Y",
]


@pytest.mark.parametrize("form", FORMS)
def test_dates_as_people_write_them(form):
    seconds = np.random.default_rng(0).integers(-(10**9), 2 * 10**9, 60)
    days = pd.to_datetime(seconds, unit="s")
    written = [day.strftime(form) for day in days]
    assert dates_of(date=written) == [[day] for day in days.strftime("%F")]


def test_partial_dates_and_dates_in_several_columns():
    written = [
        "2020-07",
        "July 2020",
        "7/2020",
        "2020 Q3",
        "2020",
        "1990-91",
        "2020.5",
        "2021-02-30",
        "decade 1990",
    ]
    assert dates_of(date=written) == [["2020-07"]] * 3 + [["2020-Q3"]] + [[None]] * 5
    assert dates_of(year=[2020, 1999], date="2020-07-15") == [["2020-07-15"], [None]]
    parts = dates_of(year=2020, Month=["7", "Feb"], Day=[15, None])
    assert parts == [["2020-07-15"], ["2020-02"]]
    assert dates_of(date=[44027, 44028]) == [["2020-07-15"], ["2020-07-16"]]


def test_a_files_name_gives_its_date(tmp_path):
    for name in "a_2020-07-15", "b20200716", "c_2020_08", "d_1990-1999":
        (tmp_path / f"{name}.txt").write_text("bank")
    found = cells(read_uses(tmp_path, targets="bank"), "date")
    assert found == [["2020-07-15"], ["2020-07-16"], ["2020-08"], [None]]


def test_a_file_that_is_listed_twice_must_agree_with_itself(tmp_path):
    (tmp_path / "a.txt").write_text("the bank")
    (table := tmp_path / "m.csv").write_text("file,year,dialect\na,1950,north\na,1950,south\n")
    with pytest.raises(InputError, match="line 3: a second 'dialect' for a"):
        read_uses(tmp_path / "a.txt", targets="bank", metadata=table)
