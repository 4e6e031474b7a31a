import bz2
import csv
import datetime
import gzip
import io
import json
import lzma
import unicodedata
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dwsi_ppl.corpus import limits, streams
from dwsi_ppl.corpus.gather import read_uses
from dwsi_ppl.errors import DwsiWarning, InputError

HEADER = ["id", "target", "year", "sense", "left", "word", "right"]
ROWS = [
    ["007", "NA", 1999, "null", 'a café, "so-called"', "NA", "costs 5 €; more"],
    ["NA", "null", 2001, "007", "the", "null", ""],
    ["3", "NA", 2003, "NA", "", "na", "levels"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def delimited(rows, separator="\t", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def zipped(*contents):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, content in enumerate(contents):
            archive.writestr(f"uses{number}.tsv", content)
    return packed.getvalue()


def workbook(*sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def saved(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def rows_of(uses):
    return uses[HEADER].to_numpy().tolist()


TSV = delimited([HEADER, *ROWS])
VARIATIONS = {
    "clean.tsv": TSV,
    "table.txt": TSV,
    "commas.csv": delimited([HEADER, *ROWS], ","),
    "semicolons.csv": "sep=;\n" + delimited([HEADER, *ROWS], ";"),
    "bars.csv": delimited([HEADER, *ROWS], "|"),
    "all-quoted.tsv": delimited([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "unquoted.tsv": "\n".join("\t".join(map(str, row)) for row in [HEADER, *ROWS]),
    "bom.tsv": TSV.encode("utf-8-sig"),
    "utf-16.tsv": TSV.encode("utf-16"),
    "utf-16-unmarked.tsv": TSV.encode("utf-16-be"),
    "windows.tsv": TSV.replace("\n", "\r\n"),
    "old-mac.tsv": TSV.replace("\n", "\r"),
    "decomposed.tsv": unicodedata.normalize("NFD", TSV),
    "titled.tsv": delimited([["Text"], [], [f" {n.upper()} " for n in HEADER], *ROWS]),
    "gaps.tsv": delimited([HEADER, [], ROWS[0], [""] * 7, *ROWS[1:], []]),
    "margins.csv": delimited([["", *row, ""] for row in [HEADER, *ROWS]], ","),
    "renamed.tsv": TSV.replace("target\tyear\tsense", "Lemma\tPublication date\tlabel"),
    "uses.tsv.gz": gzip.compress(TSV.encode()),
    "uses.tsv.bz2": bz2.compress(TSV.encode()),
    "uses.tsv.xz": lzma.compress(TSV.encode()),
    "uses.tsv.zst": pa.compress(TSV.encode(), "zstd", asbytes=True),
    "uses.zip": zipped(TSV),
    "list.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "by-column.json": pd.DataFrame(RECORDS).to_json(),
    "uses.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "list.jsonl": json.dumps(RECORDS, indent=1),
    "nested.json": "\n".join(json.dumps({"use": record}) for record in RECORDS),
    "uses.parquet": pd.DataFrame(RECORDS).to_parquet(),
    "uses.parquet.gz": gzip.compress(pd.DataFrame(RECORDS).to_parquet()),
    "uses.xlsx": workbook([["My uses"], [], HEADER, ROWS[0], [], *ROWS[1:]]),
    "two-sheets.xlsx": workbook([HEADER, ROWS[0]], [HEADER, *ROWS[1:]]),
}


@pytest.mark.parametrize("name", VARIATIONS)
def test_an_ordinary_variation_gives_the_clean_result(tmp_path, name):
    assert rows_of(read_uses(saved(tmp_path, name, VARIATIONS[name]))) == ROWS


@pytest.mark.parametrize("name", ["list.json", "uses.jsonl", "uses.parquet", "windows.tsv"])
def test_block_ends_change_nothing(tmp_path, monkeypatch, name):
    monkeypatch.setattr(streams, "BLOCK", 7)
    assert rows_of(read_uses(saved(tmp_path, name, VARIATIONS[name]))) == ROWS


def test_stray_quotes_in_a_tsv_stay_and_join_no_rows(tmp_path):
    rows = [['" he said', "bank", 'and left "'], ["x", "bank", '"open'], ["y", "bank", 'shut"']]
    rows += [['"never closed', "bank", "z"], ["last", "bank", "row"]]
    text = "\n".join(map("\t".join, [["left", "word", "right"], *rows]))
    uses = read_uses(saved(tmp_path, "uses.tsv", text))
    assert uses[["left", "word", "right"]].to_numpy().tolist() == rows


@settings(max_examples=20)
@given(
    st.lists(st.tuples(*[st.text('ab ",;\t\né', max_size=8)] * 2), min_size=4, max_size=10),
    st.sampled_from(",;\t"),
    st.integers(30, 90),
)
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, contexts, separator, block):
    rows = [["left", "word", "right"], *([left, "w", right] for left, right in contexts)]
    path = saved(tmp_path_factory.mktemp("csv"), "uses.csv", delimited(rows, separator))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "BLOCK", block)
        uses = read_uses(path)
    expected = [[" ".join(side.split()) for side in sides] for sides in contexts]
    assert uses[["left", "right"]].to_numpy().tolist() == expected


def test_line_numbers_count_titles_and_lines_inside_quotes(tmp_path):
    text = 'My corpus\nyear,text\n1999,"a\nbank"\n\n2000,a bank,surplus\nsoon,a bank\n'
    with pytest.raises(InputError, match=r"(?s)line 6: 3 cells .* has 2.*line 7: .*'soon'"):
        read_uses(saved(tmp_path, "a.csv", text), targets="bank")


def test_spreadsheet_dates(tmp_path):
    rows = [["date", "text"], [datetime.datetime(1999, 3, 1), "bank"], [1850.0, "bank"]]
    uses = read_uses(saved(tmp_path, "a.xlsx", workbook(rows)), targets="bank")
    assert uses.year.tolist() == [1999, 1850]
    days = saved(tmp_path, "a.csv", "date,text\n36220,bank\n36526.5,bank\n")
    assert read_uses(days, targets="bank").year.tolist() == [1999, 2000]


def test_an_option_maps_other_column_names(tmp_path):
    path = saved(tmp_path, "a.csv", "Written on,Speech,text\n1999,the bank,no\n")
    uses = read_uses(path, targets="bank", columns="year=written on,text=Speech")
    assert uses[["year", "left"]].to_numpy().tolist() == [[1999, "the"]]
    with pytest.warns(DwsiWarning, match="undated. If one of Written on holds dates"):
        read_uses(path.with_name("a.csv"), targets="bank", columns={"text": "Speech", "id": "text"})


REFUSED = {
    "empty.tsv": ("", "empty.tsv is empty"),
    "header.tsv": ("target\tleft\tright\n", "header.tsv: no uses"),
    "half.tsv": ("target\tleft\nbank\ta\n", "line 1: no 'right' column among 'target', 'left'"),
    "headless.txt": ("1999,a bank\n2000,a bank\n", "line 1: no 'text' column"),
    "binary.txt": ("a bank\n\0", "binary.txt, line 2: binary data"),
    "twice.csv": ("year,text,Year\n1,a,2\n", "two columns are called 'year'"),
    "russian.csv": ("text\nx\nречной банк\n".encode("cp1251"), "line 3: not UTF-8"),
    "western.csv": ("text\ncafé bank\n".encode("cp1252"), "line 2: not UTF-8.*--encoding: cp1252"),
    "two.zip": (zipped(TSV, TSV), "two.zip.*an archive of 2 files"),
    "mixed.csv": ("text\ncafé\n".encode() + b"caf\xe9\n", "line 3: not UTF-8"),
    "cut.tsv.gz": (gzip.compress(TSV.encode())[:-20], "damaged or cut short"),
    "cut.json": ('[{"text": "bank"},\n', "line 2: the JSON list is cut short"),
    "broken.json": ('[{"text": "bank"},\n{"text" 1}]', "line 2: not JSON"),
    "broken.jsonl": ('{"text": "bank"}\n{"text\n[1]', r"(?s)line 2: not JSON.*line 3: not a JSON"),
    "deep.json": ("[" * 100_000, "limit of 100 levels"),
    "deep.jsonl": ('{"a":' * 200 + "1" + "}" * 200, "line 1: nested deeper"),
    "fake.xlsx": (TSV, "not a sound xlsx"),
    "fake.parquet": (TSV, "not a sound Parquet"),
    "old.xls": (TSV, "save this spreadsheet as .xlsx"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_its_cause(tmp_path, name):
    content, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        read_uses(saved(tmp_path, name, content), targets="bank")


def test_limits_on_lines_and_decompression(tmp_path, monkeypatch):
    text = "text\n" + "bank " * 100_000
    monkeypatch.setattr(limits, "FREE_EXPANSION", 1000)
    with pytest.raises(InputError, match="limit of 200 times its size"):
        read_uses(saved(tmp_path, "a.csv.gz", gzip.compress(text.encode())), targets="bank")
    monkeypatch.setattr(limits, "LINE_LENGTH", 1000)
    monkeypatch.setattr(streams, "BLOCK", 500)
    with pytest.raises(InputError, match="line 2: longer than the limit of 1,000"):
        read_uses(saved(tmp_path, "a.csv", text), targets="bank")
