"""The word's own vector, on tiny transformers with seeded weights."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dwsi_ppl.features import meaning_map, passages
from dwsi_ppl.features.names import pieces_or_foreign, relatives
from dwsi_ppl.features.passages import Passage, passage
from dwsi_ppl.features.pretrained.language_model import LanguageModel
from dwsi_ppl.features.pretrained.network import Network
from dwsi_ppl.features.unmasked import Readings, UnmaskedModel
from dwsi_ppl.runtime.subjects import familiarity
from tests.features.checkpoints import WORDS, tokeniser, write, write_transformer

SENTENCE = "The fleet of the bank sailed down the river, and reached the open sea at last."


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DWSI_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def reader(tmp_path):
    return UnmaskedModel(LanguageModel(write_transformer(tmp_path / "lm", "bert")))


def states(reader, tokens, depths, words=WORDS):
    return reader.model.network.states([[words.index(t) for t in tokens.split()]], depths)[0]


def test_two_words_of_a_sentence_have_one_passage():
    text = f"It was May. {SENTENCE} Nobody saw it again."
    found = [passage(*(part.strip() for part in text.partition(w))) for w in ("bank", "river")]
    assert [(p.text, p.text[p.start : p.end]) for p in found] == [
        (SENTENCE, "bank"),
        (SENTENCE, "river"),
    ]
    assert passage("It was May. The", "bank", "fell. Nobody saw it.").text.startswith("It was")


def test_a_text_without_capitals_has_the_same_sentences():
    left, word, right = f"It was May. {SENTENCE} Nobody saw it again.".partition("bank")
    assert passage(left.lower().strip(), word, right.lower()).text == SENTENCE.lower()


@given(*[st.text("ab C.河", max_size=400).map(str.strip)] * 2)
def test_a_passage_holds_its_word_and_is_never_long(left, right):
    found = passage(left, "word", right)
    assert found.text[found.start : found.end] == "word" and len(found.text) <= passages.LONGEST
    assert left.endswith(found.text[: found.start].strip())
    assert right.startswith(found.text[found.end :].strip())


def test_the_vector_is_the_mean_of_the_words_own_tokens_in_two_layers(reader):
    long = passage("c " * 44, "a", "e " * 44)  # It is cut to the model's length, around its word.
    read = reader.read([passage("a b", "c d", "e"), long])
    expected = states(reader, "[CLS] a b c d e [SEP]", [1, 2])
    assert read.word[0] == pytest.approx(expected[3:5].mean(0), abs=3e-3)
    assert read.passage[0] == pytest.approx(expected[1:-1].mean(0), abs=3e-3)
    expected = states(reader, f"[CLS] {'c ' * 19} a {'e ' * 19} [SEP]", [1, 2])
    assert read.word[1] == pytest.approx(expected[20], abs=3e-3)


def test_one_pass_serves_every_target_of_a_passage(reader, monkeypatch, tmp_path):
    first, second = Passage("a b c d e", 2, 3), Passage("a b c d e", 6, 7)
    with monkeypatch.context() as patch:
        patch.setenv("DWSI_CACHE", str(tmp_path / "another"))
        alone = UnmaskedModel(reader.model).read([second])
    done = []
    reader.read([first, first], others={*"acde"}, progress=done.append)
    monkeypatch.delattr(Network, "states")
    np.testing.assert_equal(tuple(reader.read([second])), tuple(alone))
    assert sum(done) == 2


@pytest.mark.parametrize("family", ["distilbert", "xlm-roberta", "mpnet", "modernbert"])
def test_a_probe_sees_from_its_words_place_all_but_the_word_and_is_unseen(tmp_path, family):
    network = LanguageModel(write_transformer(tmp_path, family)).network

    def first_layer(text, *probes):
        tokens = [WORDS.index(token) for token in [*text, *["[MASK]"] * len(probes)]]
        return network.states([tokens], [1], [probes])[0]

    plain, word = first_layer("abcde"), slice(1, 3)
    probed = first_layer("abcde", word)
    assert probed[:5] == pytest.approx(plain, abs=1e-5)
    assert first_layer("abcde", slice(3, 4), word)[-1] == pytest.approx(probed[-1], abs=1e-5)
    assert first_layer("afgde", word)[-1] == pytest.approx(probed[-1], abs=1e-5)
    assert first_layer("abcfe", word)[-1] != pytest.approx(probed[-1], abs=1e-3)


def test_a_model_with_marks_gets_them_around_the_word_and_gives_the_whole_mean(tmp_path):
    folder, words = write_transformer(tmp_path, "xlm-roberta"), [*WORDS[:-2], "<t>", "</t>"]
    write(folder / "tokenizer.json", tokeniser(words))
    reader = UnmaskedModel(LanguageModel(folder))
    read = reader.read([passage("a", "b", "c")])
    expected = states(reader, "[CLS] a <t> b </t> c [SEP]", [2], words).mean(0)
    assert read.word[0] == pytest.approx(expected, abs=3e-3) and not read.probabilities.any()


def test_words_with_vowel_signs_are_words_and_pieces_are_none(tmp_path):
    folder, words = write_transformer(tmp_path, "bert"), ["भारत", "น้ำ", "é", "##ing", "ा", "3"]
    (folder / "tokenizer.json").unlink()
    (folder / "vocab.txt").write_text("\n".join([*WORDS[:10], *words]) + "\n", "utf-8")
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": False}))
    assert LanguageModel(folder).words[10:].tolist() == ["भारत", "น้ำ", "é", "", "", ""]


def test_a_model_without_a_map_is_standardised_by_its_passages(reader):
    rng = np.random.default_rng(0)
    scales, offset = np.array([1, 1, 1000.0]), np.array([0, 0, 5000.0])
    word = np.array([[3, 0, 0], [0, 3, 0]]).repeat(20, 0) * scales + offset
    read = Readings(word, None, rng.normal(size=(40, 3)) * scales + offset, None, None)
    first, second = meaning_map.for_model(reader, read, 0.3)(word, None)[[0, -1]]
    assert abs(first @ second) < 0.2 * first @ first  # The huge shared feature is gone.


def test_a_word_that_the_model_only_copies_is_not_familiar(reader):
    found = [Passage("a b a", 0, 1), Passage("a b c", 0, 1)]
    guesses, copied = np.full((2, 2, 1), WORDS.index("a")), np.array([1.0, 0]).repeat(2)
    read = Readings(None, None, None, guesses, copied.reshape(2, 2, 1))
    assert familiarity(reader.model, found, read, np.zeros(2)) == (0, 0)
    assert familiarity(reader.model, found[::-1], read, np.zeros(2)) == (1, 1)


def test_a_words_relatives_are_its_inflections_derivations_and_pieces():
    words = ["banks", "banking", "riverbank", "shore", "ключи", "замок", "abge", "bed"]
    found = relatives(words, ["bank", "ключ", "abgesang"])
    assert found == ["banks", "banking", "riverbank", "ключи", "abge"]


def test_a_short_token_that_the_text_never_has_is_taken_for_a_piece():
    words = ["ver", "bus", "bahnhof", "tyvärr"]
    assert pieces_or_foreign(words, ["Der Bus verließ uns."], "de") == {"ver", "tyvärr"}
    assert pieces_or_foreign(["河边", "banana"], ["银行"], "zh") == {"banana"}
