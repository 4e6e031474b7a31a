import pytest
from hypothesis import given
from hypothesis import strategies as st

from dwsi_ppl.acronyms.plain_text import find_acronyms
from tests.acronyms.toys import DICTIONARY


@pytest.mark.parametrize(
    ("text", "long_form"),
    [
        ("We use a convolutional neural network (CNN).", "convolutional neural network"),
        ("Deep Convolutional Neural\nNetworks (CNNs; Le 1998)", "convolutional neural network"),
        ("the cable news network ( CNN )", "Cable News Network"),
        ("CNN (Cable News Network) said", "Cable News Network"),
        ('we call it a "condensed nearest-neighbour" (CNN)', "condensed nearest-neighbour"),
        ("the Council of Northern Nations (CNN) met", "Council of Northern Nations"),
        ("Geometric programs (GPs) are convex", "Geometric programs"),
        ("it binds a glycoprotein (GP)", "glycoprotein"),
        ("the general practitioner [GP] came", "general practitioner"),
        ("a GP [good plan] is", "good plan"),
        ("as reported on television (CNN)", None),
        ("critics cannot agree on anything (CNN)", None),
        ("a good model of the whole population (GP)", None),
        ("the GP (see Figure 2)", None),
        ("the GP (GP 2)", None),
    ],
)
def test_definitions(text, long_form):
    assert find_acronyms(text, DICTIONARY)[0].expansion == long_form


def test_the_latest_definition_holds_and_the_first_reaches_back():
    text = "A GP. A Gaussian process (GP). GP. CNN. Her general practitioner (GP). GPs."
    first, second = DICTIONARY["GP"]
    found = [use.expansion for use in find_acronyms(text, DICTIONARY)]
    assert found == [first, first, first, None, second, second]


def test_a_use_is_a_whole_word_in_its_own_sentence():
    text = "No GPU, gp or RCNN here.\nCNN-based tools (see Fig. 2) beat a GP. They are new."
    assert [(use.id, use.text) for use in find_acronyms(text, DICTIONARY)] == [
        ("2:1", "CNN -based tools (see Fig. 2) beat a GP."),
        ("2:37", "CNN-based tools (see Fig. 2) beat a GP ."),
    ]


@given(st.lists(st.sampled_from(["GP", "CNNs", "(", ")", " ", "\n", ". ", "good plan", "é", "_"])))
def test_ids_point_at_the_acronym(pieces):
    text = " GP " + "".join(pieces)
    uses = find_acronyms(text, DICTIONARY)
    assert uses
    for use in uses:
        line, column = map(int, use.id.split(":"))
        assert text.split("\n")[line - 1][column - 1 :].startswith(use.word)
