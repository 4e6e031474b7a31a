import bz2
import gzip
import json
import lzma
import struct
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.features.vectors import read_vectors, write_vectors

# Written by fastText 0.9.2 and gensim 4.4 from invented text, with the vectors that they report.
PEERS = Path(__file__).with_name("vector_files")
TRUTH = json.loads((PEERS / "vectors.json").read_text(encoding="utf-8"))
ASKED = list(TRUTH["fasttext.bin"])
finite = st.floats(width=32, allow_nan=False, allow_infinity=False)
tables = st.dictionaries(
    st.text("abé語1.", min_size=1), arrays("f4", 3, elements=finite), min_size=1
)


def read(tmp_path, content, words):
    (tmp_path / "vectors").write_bytes(content)
    return {w: v.tolist() for w, v in read_vectors(tmp_path / "vectors", words).items()}


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("name", TRUTH)
def test_files_read_as_their_own_library_reads_them(tmp_path, name, pack):
    found = read(tmp_path, pack((PEERS / name).read_bytes()), ASKED)
    assert found == {word: pytest.approx(vector, abs=1e-6) for word, vector in TRUTH[name].items()}


@given(tables)
def test_written_vectors_read_back_exactly(tmp_path_factory, vectors):
    path = tmp_path_factory.getbasetemp() / "written.vec"
    write_vectors(path, vectors)
    np.testing.assert_equal(read_vectors(path, [*vectors, "absent"]), vectors)


def test_binary_records_may_straddle_blocks_and_end_in_a_line_feed(tmp_path):
    rows = [b"w%d " % n + struct.pack("<300f", *[n / 4] * 300) + b"\n" for n in range(2000)]
    found = read(tmp_path, b"2000 300\n" + b"".join(rows), [f"w{n}" for n in range(2000)])
    assert found == {f"w{n}": [n / 4] * 300 for n in range(2000)}


def test_a_word_prefers_its_own_case_and_then_the_first_other(tmp_path):
    content = b"Bank 1 1\nParis 2 2\nPARIS 3 3\nbank 4 4\nriver 5 5\n"
    assert read(tmp_path, content, {"bank", "paris"}) == {"bank": [4, 4], "paris": [2, 2]}


def test_windows_text_and_gloves_phrases(tmp_path):
    content = b"\xef\xbb\xbfthe 1 2 \r\nat name@domain.com 0 0\r\n\r\n\xff 7 7\r\nat\t3\t4\r\n"
    assert read(tmp_path, b"2 2\nbank 2 1 2\nbank 3 4\n", ["bank"]) == {"bank": [3, 4]}
    assert read(tmp_path, content, ["the", "at"]) == {"the": [1, 2], "at": [3, 4]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "line 1: not word vectors"),
        (b"Some prose, and no numbers.", "line 1: not word vectors"),
        (b"2 2\nthe 1 2\nbank 1\n", "line 3: expected 2 numbers, found 1"),
        (b"1 2\nbank 0,5 1\n", "line 2: '0,5' is not a number"),
        (b"1 2\nbank x 1\n", "line 2: 'x' is not a number"),
        (b"bank nan 1\n", "'bank' holds a number that is not finite"),
        (b"1 2\nbank 1 2 3\n", "every line has more than the 2"),
        (gzip.compress(b"bank 1 2\n" * 99, mtime=0)[:-9], "ended before"),
        ((PEERS / "word2vec.bin").read_bytes()[:-1], "cut short"),
        ((PEERS / "fasttext.bin").read_bytes()[:130], "cut short"),
        ((PEERS / "fasttext.bin").read_bytes()[:1000], "cut short"),
    ],
    ids=range(11),
)
def test_bad_files_name_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=f"vectors: .*{message}"):
        read(tmp_path, content, ["bank"])


def test_the_head_of_a_text_file_is_read_with_a_warning(tmp_path):
    with pytest.warns(DwsiWarning, match="1 of the 900 words"):
        assert read(tmp_path, b"900 2\nbank 1 2\n", ["bank"]) == {"bank": [1, 2]}


def test_a_failed_write_keeps_the_old_file(tmp_path):
    write_vectors(tmp_path / "out", {"bank": np.array([0.5, 2])})
    with pytest.raises(InputError, match="not one word"):
        write_vectors(tmp_path / "out", {"river bank": np.ones(2)})
    assert (tmp_path / "out").read_text() == "1 2\nbank 0.5 2.0\n"
