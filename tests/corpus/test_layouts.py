"""Columns and folders as well-known corpora have them."""

import html
import json
import sys
from itertools import product

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dwsi_ppl import DwsiWarning, InputError, read_uses
from dwsi_ppl.corpus import streams
from dwsi_ppl.corpus.options import ReadOptions
from tests.corpus.files import cells, read, save

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def test_outer_json_fields_beat_nested_ones(tmp_path):
    post = {
        "created_at": "2018-10-10",
        "full_text": "my bank",
        "user": {"year": 1970, "party": "A"},
    }
    post["quoted_status"] = {"text": "a river bank"}
    assert read(tmp_path, {"a.jsonl": json.dumps(post)}, "year left party") == [(2018, "my", "A")]


def test_sciads_acronym_is_a_place(tmp_path):
    rows = [{"acronym": 1, "expansion": "long form", "id": "D-0", "tokens": ["a", "LF", "b"]}]
    found = read(tmp_path, {"a.json": json.dumps(rows)}, "id target sense left right", None)
    assert found == [("D-0", "LF", "long form", "a", "b")]


def test_a_keyword_column_is_named_and_can_be_overruled(tmp_path):
    files = {"a.csv": "keyword,year,text\nbank,1901,my bank or a bank\nfishing,1950,a river bank\n"}
    with pytest.warns(DwsiWarning, match="'keyword' makes this a table of uses.*word=none"):
        assert len(read(tmp_path, files, "year")) == 1
    assert len(read(tmp_path, files, "keyword", columns="word=none")) == 3


def test_a_concordances_other_forms_are_not_dropped_silently(tmp_path):
    files = {"a.csv": "year,Left,KWIC,Right\n1850,a,Bank,b\n1950,two,banks,c\n"}
    with pytest.warns(DwsiWarning, match=r"rows of banks are left out.*'bank\|banks'"):
        assert read(tmp_path, files, "word") == [("Bank",)]


@pytest.mark.parametrize("offsets", ["4:9", "4:9;15:19", "[4, 9]"])
def test_axolotls_offsets(tmp_path, offsets):
    text = f"word\texample\tindices_target_token\tdate\ngoose\tthe geese flew over\t{offsets}\t1700"
    assert read(tmp_path, {"a.tsv": text}, "target word", None) == [("goose", "geese")]


@pytest.mark.parametrize(
    ("name", "text", "forms"),
    [
        ("t.csv", "lemma,pos\nbank,noun\n", ["bank"]),
        ("t.csv", "word,gloss,forms\nbank,shore,banks|banking\n", ["bank", "banks", "banking"]),
        ("t.tsv", "bank\tN\t0.88\nriver\tN\t1\n", ["bank"]),
        ("t.txt", "bank\tbanks\nnoun\tnouns\n", ["bank", "banks"]),
    ],
)
def test_only_forms_are_taken_from_a_list_of_targets(tmp_path, name, text, forms):
    assert ReadOptions(save(tmp_path, {name: text}) / name).target_forms["bank"] == forms


def test_two_stray_quotes_swallow_no_rows_but_a_real_quotation_may_hold_years(tmp_path):
    text = 'year,text\n1850,"The bank\n1900,a bank\n1950,his bank"\n1990,"in\n1900, a bank"\nx,y\n'
    with pytest.warns(DwsiWarning) as caught:
        uses = read_uses(save(tmp_path, {"a.csv": text}), targets="bank", skip_bad_rows=True)
    assert uses["year"].tolist() == [1850, 1900, 1950, 1990]
    assert "line 2: a quote opens" in str(caught[0].message) and "line 7" in str(caught[1].message)


ROWS = [("Two", "two", "NUM"), ("banks", "bank", "NOUN"), ("&", "&", "CONJ"), ("were", "be", "AUX")]
LAYOUTS = {
    "fic_1936_10080.txt": ("@@10080\n", "{0}\t{1}\t{2}"),
    "mag_1936_7.txt": ("", "7\t123\t{0}\t{1}\t{2}"),
    "parlamint.vert": ('<speech date="1936-09-07">\n', "{0}\t{0}\t{1}\t{2}\tCase=Nom\tt1"),
    "korp.vrt": (
        '<!-- #vrt positional-attributes: ref word msd pos lemma/ -->\n<text year="1936">\n',
        "1\t{0}\tx\t{2}\t|{1}|",
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_vertical_text_of_any_width(tmp_path, name):
    head, row = LAYOUTS[name]
    text = head + "\n".join(row.format(*map(html.escape, cells)) for cells in ROWS)
    found = read(tmp_path, {name: text}, "year left word right", "bank/N")
    assert found == [(1936, "Two", "banks", "& were")]


@settings(max_examples=12)
@given(
    st.lists(
        st.tuples(st.integers(1800, 1999), st.text("a<&'\"", min_size=1, max_size=4)),
        min_size=3,
        max_size=5,
    ),
    st.permutations(range(3)),
    st.integers(20, 200),
)
def test_vertical_speeches_keep_their_dates_and_speakers(tmp_path_factory, speeches, order, block):
    def token(*cells):
        return "\t".join(html.escape(cells[at]) for at in order)

    text = "".join(
        f'<speech who="{html.escape(word)}" date="{year}">\n<s>\n{token(word, word, "X")}\n'
        f"<g/>\n{token('Banks', 'bank', 'N')}\n</s>\n</speech>\n"
        for year, word in speeches
    )
    columns = {role: order.index(at) + 1 for at, role in enumerate(("word", "lemma", "tag"))}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "BLOCK", block)
        folder = tmp_path_factory.mktemp("vertical")
        found = read(folder, {"a.vert": text}, "year who word", "bank/N", columns=columns)
    assert found == [(year, word, "Banks") for year, word in speeches]


def test_semevals_lines_are_each_a_context(tmp_path):
    lefts = ["".join(letters) for size in range(5) for letters in product("ab ", repeat=size)]
    text = "".join(f"{left} plane_nn\n" for left in lefts)
    files = {f"corpus{n}/lemma/c.txt.gz": text for n in (1, 2)}
    files |= {"corpus1/token/c.txt": text, "truth/graded.txt": "plane_nn\t0.88"}
    found = read(tmp_path, files, "year left right", "plane_nn")
    assert found == [(n, " ".join(left.split()), "") for n in (1, 2) for left in lefts]


def test_a_workbooks_carriage_return_is_no_text(tmp_path):
    book = openpyxl.Workbook()
    for row in (["year", "text"], [1850, "my bank_x000D_\nis shut"]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path, {}, "right") == [("is shut",)]


def test_zstd_with_a_long_window(tmp_path):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 29})
    content = packer.compress(b'{"year": 2015, "body": "my bank"}') + packer.flush()
    (tmp_path / "RC.jsonl.zst").write_bytes(content)
    assert read(tmp_path, {}, "year") == [(2015,)]


def test_an_encoding_is_never_guessed_and_can_be_set(tmp_path, dwsi):
    (path := tmp_path / "a.csv").write_bytes("year,text\n1900,zámek a řeka\n".encode("cp1250"))
    command = "extract", path, "--targets", "zámek", "--out", tmp_path / "out.tsv"
    assert "a.csv, line 2: not UTF-8 text" in dwsi(*command).err
    assert dwsi(*command, "--encoding", "cp1250").err.splitlines() == [
        "Read 1 csv file: 1 document, 1 use of 1 target.",
        "Columns: year, text.",
        "Dates: 1900, from the column 'year'.",
    ]
    assert cells(read_uses(path, targets="zámek", encoding="cp1250"), "right") == [("a řeka",)]
    with pytest.raises(InputError, match="--encoding takes"):
        read_uses(path, targets="zámek", encoding="zip")


def test_the_encoding_is_only_for_the_files_that_are_not_unicode(tmp_path):
    (tmp_path / "1900.txt").write_bytes(b" " * 2_000_000 + "für die bank".encode("cp1252"))
    (tmp_path / "1901.txt").write_bytes("für die bank".encode())
    (tmp_path / "1902.txt").write_bytes("für die bank".encode("utf-16"))
    assert read(tmp_path, {}, "left", encoding="cp1252") == [("für die",)] * 3


def test_control_characters_never_reach_the_terminal(tmp_path, dwsi):
    text = "\x1b[2Jyear\x9b,target,text\n1900,\x1b[31mred\x07,a b\n"
    path = save(tmp_path, {"\x1b[1m.csv": text}) / "\x1b[1m.csv"
    for arguments in (["fit"], ["fit", "--targets", "x"], ["extract", "--columns", "year=2jyear"]):
        done = dwsi(*arguments, path, "--out", tmp_path / f"{len(arguments)}{arguments[0]}.tsv")
        assert "\\x1b" in done.err and not {*"\x1b\x07\x9b"} & {*(done.out + done.err)}
