import polars as pl
import pytest

from dwsi_ppl.corpus.dates.years import parse_years, stray_years

YEARS = {
    1999: "1999|1999.0| 1999 |1999,0|1,999|1999-03-01|03/01/1999|1.3.1999|19990301|1999-2000"
    "|March 1, 1999|1999-03-01T10:00:00+0100|Mon Mar 01 10:00:00 +0000 1999|c. 1999|1999.25"
    "|1.999E+03|１９９９|doc#1534,1999|p. 1203, 1999|fic_1999_1280|[1999, 2005]",
    1998: "1998 Dec-1999 Jan",
    1990: "1990s|1990's",
    1700: "18th century|18th c.",
    -400: "-400|−400|400 BC|400 B.C.E.|-400.0|-0400-01-01|[-400,0]|-400--300|400-300 BC",
    79: "79|AD 79|79 CE",
    None: "|NA|n.d.",
}


@pytest.mark.parametrize("year", YEARS)
def test_dates_as_people_write_them(year):
    dates = YEARS[year].split("|")
    parsed = parse_years(pl.Series(dates))
    assert parsed.select("year", "cause").rows() == [(year, None)] * len(dates)


@pytest.mark.parametrize(
    ("date", "cause"),
    [
        ("03/01/99", "two-digit year"),
        ("Mar-99", "two-digit year"),
        ("19999", "19999 looks mistyped"),
        ("9999", "9999 looks mistyped"),
        ("1534,1850", "could be 1534 or 1850"),
        ("1.999", "cannot tell"),
        ("5th century BC", "cannot tell"),
    ],
)
def test_what_is_unclear_gets_a_cause(date, cause):
    assert cause in parse_years(pl.Series([date]))["cause"][0]


@pytest.mark.parametrize(
    ("rows", "stray"),
    [
        ({199: 1, 1998: 2, 1999: 2}, [199]),
        ({199: 2, 1099: 1, 1812: 500, 2009: 500}, [199, 1099]),
        ({1850: 1, 2000: 1000}, []),
        ({800: 300, 2000: 1000}, []),
        ({-800: 1, -400: 500, -350: 500, 400: 1}, []),
    ],
)
def test_only_rare_and_remote_years_are_stray(rows, stray):
    assert stray_years(rows) == stray
