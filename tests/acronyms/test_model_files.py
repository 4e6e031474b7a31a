"""A damaged or foreign file is refused when it is loaded."""

import numpy as np
import pytest

from dwsi_ppl import archive
from dwsi_ppl.acronyms import load, train
from dwsi_ppl.acronyms.model import FORMAT
from dwsi_ppl.errors import InputError
from tests.acronyms.toys import DICTIONARY


def test_a_file_that_is_cut_short_or_has_a_wrong_byte(tmp_path):
    train(None, DICTIONARY, method="frequent").save(path := tmp_path / "model")
    whole, refused = path.read_bytes(), 0
    for at, byte in enumerate(whole):
        path.write_bytes(whole[:at])
        with pytest.raises(InputError, match="not a model"):
            load(path)
        path.write_bytes(whole[:at] + bytes([byte ^ 0xFF]) + whole[at + 1 :])
        try:
            assert load(path).dictionary == DICTIONARY  # Some bytes of a zip file do not matter.
        except InputError:
            refused += 1
    assert refused > len(whole) / 2


@pytest.mark.parametrize("version", [1, 2, FORMAT])
@pytest.mark.parametrize("record", [None, [], {"target": "bank", "shares": np.ones(2)}])
def test_an_archive_of_something_else(tmp_path, version, record):
    archive.write(tmp_path / "model", version, record)
    with pytest.raises(InputError, match="not a model"):
        load(tmp_path / "model")


def test_a_later_format(tmp_path):
    archive.write(tmp_path / "model", FORMAT + 1, {})
    with pytest.raises(InputError, match="later release"):
        load(tmp_path / "model")


@pytest.mark.parametrize(
    ("method", "place", "value"),
    [
        ("encoder", "dictionary GP", ["Gaussian process"]),
        ("encoder", "embedding", None),
        ("encoder", "scorer type", "forest"),
        ("encoder", "scorer weights luck", 1.0),
        ("encoder", "scorer context_centre", np.ones(2)),
        ("encoder", "scorer examples GP years", np.ones(2)),
        ("svm", "scorer classifiers GP weights", np.ones((2, 2))),
        ("svm", "scorer classifiers GP classes", np.array([0, 2])),
        ("knn", "scorer classifiers GP rows", np.array([99])),
    ],
)
def test_parts_that_do_not_fit_together(toy, tmp_path, method, place, value):
    train(toy.train, DICTIONARY, method=method, encoder=toy.encoder).save(tmp_path / "model")
    with (tmp_path / "model").open("rb") as file:
        version, record = archive.read(file)
    part, (*parents, name) = record, place.split()
    for parent in parents:
        part = part[parent]
    part[name] = value
    archive.write(tmp_path / "model", version, record)
    with pytest.raises(InputError, match="or damaged"):
        load(tmp_path / "model")
