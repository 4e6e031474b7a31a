"""Which number is a date, and what it covers."""

import pandas as pd
import pytest

from dwsi_ppl import DwsiWarning, InputError, read_uses
from tests.corpus.files import read


def years(written, **reading):
    uses = read_uses(pd.DataFrame({"date": written, "text": "bank"}), targets="bank", **reading)
    return uses["year"].fillna(0).tolist()


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["fic_1855_1280.txt", "news_1936_1937.txt"], [1855, 1936]),
        (["1850s/scan_1203.txt", "1860s/scan_1904.txt"], [1850, 1860]),
        (["1800s/a_1875.txt", "1850s/b_1857.txt"], [1875, 1857]),
        (["1901/doc0999.txt", "1901/doc1000.txt"], [1901, 1901]),
        (["times_1850_p1234.txt", "times_1851_no_1850.txt"], [1850, 1851]),
        (["a_12_1850.txt", "a_1234_1860.txt"], [1860, 1850]),
    ],
)
def test_other_numbers_in_a_name_are_no_years(tmp_path, names, expected):
    assert read(tmp_path, dict.fromkeys(names, "bank"), "year") == [(year,) for year in expected]


@pytest.mark.parametrize("name", ["pg1342.txt", "1342-0.txt", "1342.txt"])
def test_a_gutenberg_book_has_a_number_and_no_licence(tmp_path, name):
    text = (
        "The Project Gutenberg eBook of A bank\r\n[eBook #1342]\n"
        "*** START OF THE PROJECT GUTENBERG EBOOK A\nBANK ***\nThe bank.\n"
        "*** END OF THE PROJECT GUTENBERG EBOOK A BANK ***\nDonate by bank."
    )
    with pytest.warns(DwsiWarning, match="1342 seems to be its number"):
        found = read(tmp_path, {name: text}, "year left right start")
    assert found == [(None, "The", ".", text.replace("\r", "").index("bank."))]


def test_a_name_that_contradicts_its_decade_is_refused(tmp_path):
    with pytest.raises(InputError, match="could be 1904 or 1860"):
        read(tmp_path, {"1860s/a_1904.txt": "bank"}, "year")


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ([1, 2, 3], [1900] * 3),
        ([7, 812, 9000], [1900] * 3),
        ([1850, 1851, 1852], None),
        ([1, 1, 2], None),
    ],
)
def test_numbered_lines_are_told_from_dated_ones(tmp_path, numbers, expected):
    text = "".join(f"{number}\tThe bank\n" for number in numbers)
    found = read(tmp_path, {"d_1900.txt": text}, "year left")
    assert found == [(year, "The") for year in expected or numbers]


@pytest.mark.parametrize("unit", [1, 1000, 1.0])
def test_unix_time_gives_its_day(unit):
    # A few times of 1976, in milliseconds, look like dates with a clock time, and are refused.
    days = pd.date_range("1977-01-01", "2029-01-01", freq="11D")
    seconds = (days - pd.Timestamp("1970-01-01")).days * 86400 + 43_210
    table = pd.DataFrame({"created_utc": seconds * unit, "body": "bank"})
    assert read_uses(table, targets="bank")["date"].tolist() == days.strftime("%F").tolist()


def test_two_digit_years_need_a_word_from_the_user():
    for dates in (["98", "99"], ["1999", "01"]):
        with pytest.raises(InputError, match=r"two-digit year.*--dates years"):
            years(dates)
    assert years(["98", "01"], dates="years") == [98, 1]
    assert years(["79", "150"]) == [79, 150]


def test_periods_with_names():
    assert years(["New", "old"]) == years(["C2", "C1"]) == [2, 1]
    assert years(["b", "a"], dates="a,b") == [2, 1]
    assert years(["new", "old"], dates="old=1800, new=1950") == [1950, 1800]
    assert years(["Tudor", "Stuart"], dates="none") == [0, 0]
    with pytest.raises(InputError, match=r"(?s)year of 'Tudor'.*--dates"):
        years(["Tudor", "Stuart"])
    with pytest.raises(InputError, match="year of 'old'"):
        years(["1850", "old"])
    with pytest.raises(InputError, match="--dates takes"):
        years(["a"], dates="a=soon,b")


TOKEN = "1\tbank\tbank\tNOUN\t_\t_\t0\troot\t_\t_\n\n"


def test_a_conllu_date_belongs_to_its_document(tmp_path):
    comments = [
        "# year = 1800\n\n# date = 1850\n# newdoc id = a\n",
        "# sent_id = 2\n",
        "# newdoc id = b\n# meta::dateCollected = 2019\n# meta::dateCreated = 1950-01-01\n",
        "# newdoc id = c\n",
        "# newdoc\n# date = 2019-05-01\n# year = 1700\n",
    ]
    found = read(tmp_path, {"a.conllu": TOKEN.join([*comments, ""])}, "document year")
    assert found[:4] == [("a", 1850), ("a", 1850), ("b", 1950), ("c", 1800)] and found[4][1] == 1700


def test_a_vertical_date_belongs_to_its_element(tmp_path):
    lines = (
        '<text datefrom="18400101">|<doc date="2019-05-01" year="1850">|bank|</doc>|'
        '<doc>|bank|</doc>|<doc year="1860">|<note date="2020"/>|<s year="1861">|bank|</s>|'
        '<note date="2020">|</note>|bank|</doc>|</text>'
    )
    found = read(tmp_path, {"a.vert": lines.replace("|", "\n")}, "year")
    assert found == [(1850,), (1840,), (1861,), (1860,)]
