import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.spatial.distance import jensenshannon
from scipy.stats import spearmanr

import dwsi_ppl
from dwsi_ppl.eval import sampled, semeval
from tests.planted import planted

SHARES = {"a": [[0.9, 0.1], [0.2, 0.8], [0.3, 0.7]], "b": [[0.5, 0.5], [0.45, 0.55], [0.9, 0.1]]}
USES = pd.concat(
    planted(shares, 300, target=name, years=[1900, 1950, 2000]) for name, shares in SHARES.items()
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """It is fitted on SemEval's own layout."""
    folder = tmp_path_factory.mktemp("semeval")
    start = USES["left"].str.len() + 1
    usages = USES[["word", "year"]].assign(
        sentence_id=USES["id"].str[2:],
        text=USES["left"] + " " + USES["word"] + " " + USES["right"],
        period_label=USES["year"].astype(str) + "s",
        start=start,
        end=start + 1,
    )
    usages.to_json(folder / "usages.jsonl", orient="records", lines=True)
    dwsi_ppl.fit(folder / "usages.jsonl", model="neo", language="sv", out=folder / "run")
    return folder / "run"


def test_an_audit_is_blind_and_in_proportion_and_survives_a_spreadsheet(run, tmp_path, dwsi):
    dwsi("audit", run, "--out", file := tmp_path / "audit.xlsx")
    sample, assigned = pd.read_excel(file, dtype=str), dwsi_ppl.load(run).assignments
    assert len(sample) == 100 and sample["sense"].isna().all() and "probability" not in sample
    sizes = sample[["target", "id"]].merge(assigned).value_counts(["target", "sense"])
    assert (sizes - assigned.value_counts(["target", "sense"]) / 6).abs().max() < 1

    book, gold = openpyxl.load_workbook(file), USES.set_index("id")["sense"]
    for number, row in enumerate(book.active.iter_rows(min_row=2)):
        label = gold[f"{row[0].value}-{row[6].value}"]
        row[5].value, row[6].value = label.upper() if number % 2 else label, "mangled"
    book.save(file)
    scores = json.loads(dwsi("evaluate", run, "--gold", file, "--json").out)
    assert (scores["uses"], scores["unlabelled_uses"]) == (100, 500)
    assert 0.93 < scores["intervals"]["accuracy"][0] < scores["accuracy"] < 1


def test_the_interval_of_accuracy_covers_where_the_samples_own_would_flatter(monkeypatch):
    monkeypatch.setattr(sampled, "_WARM_UP", 20)
    monkeypatch.setattr(sampled, "_DRAWS", 60)
    rng, table = np.random.default_rng(0), np.array([[60, 10], [25, 60], [15, 30]])
    assert sampled.accuracy_draws([table], [np.zeros(2, int)]).tolist() == [0.6]
    covered, apparent = [], []
    for _ in range(20):
        cells = rng.multivariate_hypergeometric(table.ravel(), 8, size=8).reshape(8, 3, 2)
        draws = sampled.accuracy_draws([*cells], [*(100 - cells.sum(1))])
        covered.append(np.quantile(draws, 0.05) < 0.6 < np.quantile(draws, 0.95))
        apparent.append(sampled.accuracy_draws([*cells], [np.zeros(2, int)])[0] - draws.mean())
    assert sum(covered) >= 15 and np.mean(apparent) > 0.02


def test_extended_bcubed_follows_its_definition():
    rng = np.random.default_rng(0)
    gold, induced = (
        np.eye(3, dtype=int)[rng.integers(3, size=(2, 30))].max(0),
        rng.integers(3, size=30),
    )
    shared, same = gold @ gold.T, induced[:, None] == induced
    precision = np.mean([np.minimum(shared[n, same[n]], 1).mean() for n in range(30)])
    recall = np.mean(
        [(same[n, shared[n] > 0] / shared[n, shared[n] > 0]).mean() for n in range(30)]
    )
    assert semeval.bcubed(gold, induced)[:2] == pytest.approx((precision, recall))


def test_a_submission_has_every_use_and_is_scored_as_the_task_does(run, tmp_path, dwsi):
    assert dwsi("export", run, "--to", "semeval", "--out", tmp_path / "out").status == 0
    (file,) = (tmp_path / "out").iterdir()
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    assert file.name == "SV_subtask1.jsonl" and len(rows) == len(USES)
    assert rows[0] | {"label": 0} == {
        "word": "a",
        "period_label": "1900s",
        "sentence_id": "0",
        "label": 0,
    }
    assert dwsi_ppl.evaluate(run, gold=file)["semeval_bcubed_f1"] == 1

    rng, gold = np.random.default_rng(0), pd.DataFrame(rows)
    labels = gold.assign(ours=gold["label"].str[0], theirs=rng.integers(2, size=len(gold)))
    distances = [
        [jensenshannon(counts[n], counts[n + 1]) for n in (0, 1, 3, 4)]
        for side in ("ours", "theirs")
        for counts in [
            pd.crosstab([labels["word"], labels["period_label"]], labels[side]).to_numpy()
        ]
    ]
    gold["label"] = [[int(label)] for label in labels["theirs"]]
    gold.to_json(file, orient="records", lines=True)
    scores = dwsi_ppl.evaluate(run, gold=file)
    assert scores["semeval_spearman"] == pytest.approx(spearmanr(*distances).statistic)
    assert scores["semeval_bcubed_f1"] == pytest.approx(scores["bcubed_f1"])
