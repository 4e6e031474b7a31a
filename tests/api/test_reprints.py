import numpy as np
import pandas as pd
import pytest

import dwsi_ppl
from tests.planted import planted

OWN = planted([0.85, 0.15], 200)
ADVERT = OWN.query("sense == 'gold1' and year == 2000").head(1)
COPIES = ADVERT.loc[ADVERT.index.repeat(100)].assign(
    id=[f"copy-{n}" for n in range(100)], year=2001 + np.arange(100) % 12
)
COPIES["left"] = [*COPIES["left"][:50].str.upper(), *COPIES["left"][50:] + " !"]
USES = pd.concat([COPIES, OWN], ignore_index=True)


@pytest.mark.parametrize("model", ["onset", "hdp"])
def test_copies_change_no_table_but_keep_their_rows(model, tmp_path):
    dwsi_ppl.fit(USES, model=model, out=tmp_path)
    fit, alone = dwsi_ppl.load(tmp_path), dwsi_ppl.fit(OWN, model=model)
    assert fit.senses.equals(alone.senses) and fit.prevalence.equals(alone.prevalence)
    assert fit.targets[["uses", "reprints"]].to_numpy().tolist() == [[200, 100]]
    rows = fit.assignments
    assert rows["id"].tolist() == USES["id"].tolist() == fit.probabilities("word").index.tolist()
    assert rows.query("status == 'reprint'")["sense"].tolist() == [2] * 100
    assert (
        rows.query("status == 'ok'")["sense"].value_counts().tolist() == fit.senses["uses"].tolist()
    )
    assert dwsi_ppl.evaluate(fit)["uses"] == len(fit.uses()) == 300


def test_they_are_reported_and_can_be_counted_or_corrected(tmp_path, dwsi):
    USES.to_csv(path := tmp_path / "uses.csv", index=False)
    assert "Reprints: 100 uses" in dwsi("fit", path, "--out", tmp_path / "run").err
    moved = dwsi_ppl.load(tmp_path / "run").move("word", ["copy-7"], 1)
    assert set(moved.assignments.set_index("id")["sense"][[*ADVERT["id"], *COPIES["id"]]]) == {1}
    moved.drop("word", 2).report(tmp_path / "report.html")
    assert "100 reprints" in (tmp_path / "report.html").read_text()
    assert dwsi_ppl.fit(USES, keep_reprints=True).senses["uses"].sum() == 300


def test_short_contexts_may_be_equal_by_chance():
    uses = OWN.assign(left=OWN["left"].str.split().str[0], right=OWN["right"].str.split().str[0])
    assert uses.duplicated(["left", "right"]).any()
    assert dwsi_ppl.fit(uses).targets["reprints"].item() == 0
