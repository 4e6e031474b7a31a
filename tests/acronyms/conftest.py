from types import SimpleNamespace

import pytest

from dwsi_ppl.acronyms import train
from dwsi_ppl.features.vectors import write_vectors
from tests.acronyms import toys


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    write_vectors(folder / "words.vec", toys.word_vectors())
    return SimpleNamespace(
        train=toys.write_json(folder / "train.json", toys.records(8)),
        dev=toys.write_json(folder / "dev.json", toys.records(4, seed=1)),
        dictionary=toys.write_json(folder / "diction.json", toys.DICTIONARY),
        encoder=toys.write_encoder(folder / "encoder", toys.word_vectors()),
        vectors=folder / "words.vec",
    )


@pytest.fixture(scope="session")
def pooled_model(toy):
    return train(toy.train, toys.DICTIONARY, encoder=toy.encoder)
