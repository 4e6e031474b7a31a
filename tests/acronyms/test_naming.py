import numpy as np
import polars as pl
import pytest

from dwsi_ppl.acronyms.dictionary import headword, is_ranked
from dwsi_ppl.acronyms.naming import name_senses
from dwsi_ppl.errors import InputError
from dwsi_ppl.features.encoder import Encoder
from tests.acronyms.toys import DICTIONARY

NEURAL, NEWS, NEVUS = DICTIONARY["CNN"]


def names(expansions, senses, encoder=None, ranked=False):
    """Each sense is a list of texts that hold "CNN"."""
    rows = [text.partition("CNN") for sense in senses for text in sense]
    members = np.eye(len(senses)).repeat([len(sense) for sense in senses], axis=0)
    uses = pl.DataFrame(rows, ["left", "word", "right"], orient="row")
    return name_senses(expansions, uses, 0.9 * members + 0.01, encoder, ranked)


def named(*arguments):
    return [name.expansion for name in names(*arguments)]


def test_shared_words_name_a_sense_but_one_common_word_does_not():
    neural = ["a CNN is a neural network", "convolutional layers of the CNN network"]
    news = ["cable channels like CNN", "CNN breaks the news", "the network CNN"]
    assert named([NEWS, NEURAL], [neural, news, ["a CNN"], []]) == [NEURAL, NEWS, None, None]
    assert named([NEWS, NEVUS], [neural]) == [None]
    assert named([], [neural]) == [None]


def test_stray_words_in_a_large_sense_name_nothing():
    assert named([NEWS], [["CNN on cable network news"] + ["a CNN layer"] * 199]) == [None]


def test_definitions_settle_a_name_or_show_that_the_dictionary_lacks_it():
    alike = ["the CNN is a neural network"] * 5
    senses = [[*alike, "a cellular neural network (CNN)"], ["a CNN", "Cable News Network (CNN)"]]
    assert named([NEURAL, NEWS], senses) == [None, NEWS]


def test_one_stray_definition_does_not_name_a_sense_of_other_uses():
    neural, defining = ["a neural CNN"] * 9, ["Cable News Network (CNN)"]
    assert named([NEURAL, NEWS], [neural + defining]) == [None]
    assert named([NEURAL, NEWS], [["a CNN"] * 7 + defining * 3]) == [NEWS]


def test_order_counts_only_in_a_ranked_dictionary_and_never_names_a_sense_alone():
    def chance(expansions, ranked):
        return names(expansions, [["a neural CNN network"] * 5], None, ranked)[0].probability

    first, last = [NEURAL, NEWS, NEVUS], [NEVUS, NEWS, NEURAL]
    assert chance(first, True) > chance(first, False) > chance(last, True)
    assert chance(first, False) == pytest.approx(chance(last, False))
    for size in range(1, 40):
        assert named([f"word{n}" for n in range(size)], [["a CNN"] * 5], None, True) == [None]


def test_an_alphabetical_dictionary_is_not_ranked():
    assert is_ranked(DICTIONARY)
    assert not is_ranked({"CNN": [NEWS]})
    for key in None, str.lower:
        entries = {"X": sorted("aBcDeFgHiJkLmNoP", key=key)}
        assert not is_ranked(entries)
        assert not is_ranked({"X": [*entries["X"], "added later"]})


def test_a_large_sense_is_sampled_from_end_to_end(toy):
    encoder, sizes = Encoder(toy.encoder), []
    encode = encoder.encode
    encoder.encode = lambda texts: sizes.append(len(texts)) or encode(texts)
    uses = ["CNN anchor"] * 1000 + ["CNN pixel"] * 4000
    assert named([NEWS, NEURAL], [uses, ["CNN skin"]], encoder) == [NEURAL, None]
    assert max(sizes) == 200


def test_the_default_encoder_names_senses_that_share_no_word_with_their_expansion():
    try:
        encoder = Encoder()
    except InputError:
        pytest.skip("the default encoder cannot be downloaded")
    neural = ["we train a CNN on ImageNet", "the CNN has max pooling", "a CNN classifies images"]
    news = ["CNN broadcast live from Baghdad", "a CNN anchor spoke", "viewers turned to CNN"]
    assert named([NEWS, NEURAL, NEVUS], [neural, news], encoder) == [NEURAL, NEWS]
    assert named([NEWS, NEVUS], [neural], encoder) == [None]
    assert named([NEURAL, NEVUS], [news], encoder) == [None]


def test_headwords():
    entries = dict.fromkeys(["CNN", "DP", "DPs", "MoS", "MOS"])
    words = ["cnn", "CNNs", "DPs", "mos", "GP"]
    assert [headword(entries, word) for word in words] == ["CNN", "CNN", "DPs", None, None]
