import pytest

from dwsi_ppl.findings.onsets import Onset
from dwsi_ppl.report import palette, wording


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        (1990, 1990, "1990"),
        (1990, 1999, "1990–1999"),
        (-400, -391, "400–391 BC"),
        (-50, 49, "50 BC–AD 49"),
    ],
)
def test_ranges_of_years(first, last, expected):
    assert wording.span(first, last) == expected


def test_estimates_are_not_rounded_to_certainties():
    assert [*map(wording.percent, (0, 0.006, 0.994, 1))] == ["under 1%", "1%", "99%", "over 99%"]


@pytest.mark.parametrize(
    ("onset", "expected"),
    [
        (
            Onset(0.97, -350, -360, -340),
            "This sense appeared around 350 BC, most likely between 360 BC and 340 BC "
            "(90% interval). The probability that it is new is 97%.",
        ),
        (Onset(0.6, 0, 0, 0), "This sense appeared in 0. The probability that it is new is 60%."),
        (
            Onset(0.1),
            "This sense was probably there from the start. The probability that it is new is 10%.",
        ),
        (
            Onset(0.3, note="the early data is too thin to tell"),
            "This sense cannot be called new. The probability that it is new is 30%. "
            "The early data is too thin to tell.",
        ),
    ],
)
def test_onsets_in_a_sentence(onset, expected):
    assert wording.onset(onset) == expected


def test_no_two_of_24_senses_look_alike():
    assert len({(palette.colour(sense), palette.line(sense)) for sense in range(1, 25)}) == 24
