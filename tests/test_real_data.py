"""Floors under the scores in docs/reference/results.md, on real text with other people's labels."""

import pytest

import dwsi_ppl


@pytest.mark.parametrize(
    ("data", "model", "senses", "v_measure", "macro_f1"),
    [
        ("bank", "hdp", "auto", 0.50, 0.87),
        ("bank", "neo", "gold", 0.58, 0.90),
        ("bank", "onset", "auto", 0.595, 0.90),
        ("wiki_dated", "hdp", "gold", 0.37, 0.64),
    ],
)
@pytest.mark.filterwarnings("ignore:.*fewer senses survived")
@pytest.mark.slow
def test_scores(shared_data, data, model, senses, v_measure, macro_f1):
    scores = dwsi_ppl.evaluate(
        dwsi_ppl.fit(shared_data / f"{data}.tsv", model=model, senses=senses, lm=False)
    )
    assert scores["v_measure_mean"] >= v_measure
    assert scores["macro_f1"] >= macro_f1


def test_the_default_on_a_sample_of_bank(shared_data):
    uses = dwsi_ppl.read_uses(shared_data / "bank.tsv").sample(500, random_state=0)
    try:
        fit = dwsi_ppl.fit(uses)
    except dwsi_ppl.InputError as error:
        if "could not be downloaded" not in str(error):
            raise
        pytest.skip("the language model cannot be downloaded")
    assert len(fit.senses) == 2 and dwsi_ppl.evaluate(fit)["v_measure_mean"] >= 0.8
