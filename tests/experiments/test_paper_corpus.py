import numpy as np
import polars as pl
import pytest

import dwsi_ppl
from dwsi_ppl.features.tokens import Tokeniser
from experiments import paper_corpus, sense_counts
from experiments.command import run_command

COUNTS = pl.DataFrame(
    [("AA", "x", 1990, 30), ("AA", "y", 1990, 0), ("AA", "y", 2000, 12), ("B c", "z", 1950, 5)],
    sense_counts.COLUMNS,
    orient="row",
)


@pytest.mark.parametrize("name", ["uses.tsv", "uses.parquet"])
def test_the_file_has_the_scaled_counts(tmp_path, monkeypatch, name):
    monkeypatch.setattr(paper_corpus, "BATCH", 25)
    counts, out = tmp_path / "counts.tsv", tmp_path / name
    COUNTS.write_csv(counts, separator="\t")
    paper_corpus.main(["--out", str(out), "--counts", str(counts), "--scale", "2"])
    uses = pl.read_csv(out, separator="\t") if out.suffix == ".tsv" else pl.read_parquet(out)
    assert uses.columns == ["id", "target", "year", "sense", "left", "word", "right"]
    assert sorted(uses.group_by("target", "sense", "year").len().rows()) == [
        ("AA", "x", 1990, 60),
        ("AA", "y", 2000, 24),
        ("B c", "z", 1950, 10),
    ]
    assert uses["id"].is_unique().all()
    assert ((Tokeniser().contexts(uses, 6).codes >= 0) == ([True] * 5 + [False]) * 2).all()


def test_small_counts_are_right_on_average():
    ones = pl.DataFrame({"count": np.ones(10_000)})
    scaled = sense_counts.scaled(ones, 0.1, np.random.default_rng(0))
    assert scaled["count"].sum() == pytest.approx(1000, abs=90)


def test_invented_counts_have_the_wanted_sizes():
    random = np.random.default_rng(0)
    equal = sense_counts.invented(np.full(3, 40), random)
    assert equal.group_by("target").agg(pl.sum("count"))["count"].to_list() == [40, 40, 40]
    sizes = sense_counts.paper_like(random).group_by("target").agg(pl.sum("count"))["count"]
    assert (len(sizes), sizes.sum()) == (188, pytest.approx(24e6, abs=188))


def test_the_seed_decides_the_words():
    first, again, other = (pl.concat(paper_corpus.simulate(COUNTS, seed=s)) for s in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_senses_overlap_so_that_an_oracle_errs():
    random = np.random.default_rng(0)
    language, shares = paper_corpus.Language(2, random), np.array([0.8, 0.2])
    senses = random.choice(2, 40_000, p=shares)
    words, probs = language.sample(senses, random), language.word_probs()
    oracle = (np.log(probs)[:, words].sum(-1) + np.log(shares)[:, None]).argmax(0)
    assert 0.97 < np.mean(oracle == senses) < 0.995
    assert len(np.unique(words)) > 30_000
    for sense in (0, 1):
        seen = np.bincount(words[senses == sense].ravel(), minlength=probs.shape[1])
        assert np.abs(seen / seen.sum() - probs[sense]).max() < 0.002


def test_counts_without_a_column_exit_2(tmp_path, capsys):
    counts = tmp_path / "counts.tsv"
    COUNTS.drop("year").write_csv(counts, separator="\t")
    arguments = ["--out", str(tmp_path / "uses.tsv"), "--counts", str(counts)]
    with pytest.raises(SystemExit, match="2"):
        run_command(lambda: paper_corpus.main(arguments))
    assert "needs rows with target, sense, year, count" in capsys.readouterr().err


@pytest.mark.parametrize("model", ["onset", "hdp"])
@pytest.mark.slow
def test_a_rare_sense_survives_the_minibatches_of_a_large_target(model):
    counts = pl.DataFrame(
        {"target": "word", "sense": ["usual", "rare"], "year": 2000, "count": [37_600, 2_400]}
    )
    uses = pl.concat(paper_corpus.simulate(counts)).to_pandas()
    fit = dwsi_ppl.fit(uses, model=model, window=5)
    assert len(fit.senses) == 2 and dwsi_ppl.evaluate(fit)["f1_by_rank"]["first"] > 0.6
