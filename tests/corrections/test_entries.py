"""Checking an entry against simulated uses, which a tiny language model reads."""

import json

import pandas as pd
import pytest

import dwsi_ppl
from tests.corrections.conftest import agreement
from tests.guesser import with_topics

BOTH = with_topics([0.6, 0.4], 300)
ONLY_OLD = BOTH.query("sense == 'gold0'")


def examples(*senses, each=3):
    uses = with_topics([0.5, 0.5], 40, seed=7).query("sense in @senses").groupby("sense").head(each)
    return uses[["sense"]].assign(example=uses["left"] + " word " + uses["right"])


def statuses(fit):
    return dict(fit.entries[["sense", "status"]].to_numpy())


@pytest.fixture(scope="module")
def both(guesser):
    return dwsi_ppl.fit(BOTH, lm=guesser)


def test_examples_name_the_senses_that_are_there_and_label_no_use(both):
    fit = both.seed(examples("gold0", "gold1"))
    assert statuses(fit) == {"gold0": "attested", "gold1": "attested"}
    assert agreement(fit, BOTH) > 0.97 and dwsi_ppl.evaluate(fit)["uses"] == len(BOTH)
    assert fit.entries.sort_values("sense")["uses"].tolist() == fit.senses["uses"].tolist()
    assert fit.seed(examples("gold0", "gold1"))._run.state == fit._run.state
    more = examples("gold0", "gold1", each=4)
    assert "mine" in statuses(fit.rename("word", "gold1", "mine").seed(more))


def test_an_edited_entry_replaces_the_earlier_one(both):
    entry = examples("gold0", "gold1").sort_values("sense").assign(gloss="old")
    edited = entry.replace({"gold1": "better", "old": "new"})
    edited["sense"] = edited["sense"].mask(edited["sense"].duplicated())  # As with merged cells.
    with pytest.warns(dwsi_ppl.DwsiWarning, match="also had 'gold1'"):
        fit = both.seed(entry).seed(edited)
    assert statuses(fit) == {"gold0": "attested", "better": "attested"}
    assert fit.senses["definition"].tolist() == ["new", "new"]


def test_her_numbers_are_names_and_come_back_from_a_backup(both, tmp_path):
    numbers = {"gold0": "2", "gold1": "1"}
    one_use = BOTH.query("sense == 'gold1'")[["id", "sense"]][:1]
    fit = both.seed(pd.concat([examples("gold0", "gold1"), one_use]).replace(numbers))
    assert agreement(fit, BOTH.replace(numbers)) > 0.97
    fit.save(tmp_path)
    assert both.seed(tmp_path / "judgements.json").entries.equals(fit.entries)


def test_a_sense_that_the_entry_lacks_is_unrecorded(both):
    fit = both.seed(examples("gold0"))
    assert statuses(fit) == {"gold0": "attested", "2": "unrecorded"}
    assert fit.assignments.equals(both.assignments)


def test_examples_part_senses_that_the_fit_has_lumped(guesser):
    fit = dwsi_ppl.fit(BOTH, lm=guesser, senses=1, seeds=examples("gold0", "gold1"))
    assert agreement(fit, BOTH) > 0.95


def test_an_absent_sense_takes_no_uses_until_the_corpus_has_some(guesser, tmp_path, dwsi):
    examples("gold0", "gold1").to_csv(seeds := tmp_path / "entry.csv", index=False)
    dwsi_ppl.fit(ONLY_OLD, lm=guesser, out=(run := tmp_path / "run"))
    assert "unattested" in dwsi("seed", run, seeds).out
    table = pd.read_csv(run / "entries.tsv", sep="\t").set_index("sense")
    assert [*table] == ["target", "status", "probability", "uses", "first_use"]
    assert table["uses"].to_dict() == {"gold0": len(ONLY_OLD), "gold1": 0}
    dwsi("entry", run, "--out", draft := tmp_path / "entry.md")
    assert "Not found in these texts: gold1." in draft.read_text()

    extended = dwsi_ppl.fit(BOTH, lm=guesser, out=run)
    assert statuses(extended) == {"gold0": "attested", "gold1": "attested"}
    assert agreement(extended, BOTH) > 0.95
    assert dwsi("undo", run).status == 0 and not (run / "entries.tsv").exists()


def test_a_gloss_alone_is_unsure_and_examples_can_then_take_its_uses_away(guesser):
    gloss = pd.DataFrame({"sense": ["gold1"], "gloss": ["topic0w1 topic0w2"]})
    unsure = dwsi_ppl.fit(ONLY_OLD, lm=guesser, seeds=gloss)
    assert statuses(unsure)["gold1"] == "unsure" and unsure.entries["probability"].isna().all()
    assert "topic0w1 topic0w2" in unsure.senses["definition"].tolist()
    checked = unsure.seed(examples("gold0", "gold1"))
    assert statuses(checked) == {"gold1": "unattested", "gold0": "attested"}
    assert checked.senses["name"].tolist() == ["gold0"] and not checked.senses["definition"].any()


def test_a_sense_that_she_has_named_or_labelled_stays_hers(both):
    fit = both.rename("word", 2, "mine").seed(examples("gold0", "gold1"))
    assert statuses(fit) == {"gold0": "attested", "mine": "attested"}
    labelled = both.move("word", BOTH["id"][:3], "odd")
    entry = examples("gold1", each=1).assign(sense="odd")
    assert labelled.seed(entry).entries.query("sense == 'odd'")["probability"].item() == 1


def test_semevals_definitions_give_its_second_subtask(both, tmp_path):
    (file := tmp_path / "definitions.jsonl").write_text('{"word": "word", "definition": "newa"}')
    (fit := both.seed(file)).export_semeval(tmp_path / "out")
    (written,) = (tmp_path / "out").glob("*_subtask2.jsonl")
    rows = [json.loads(line) for line in written.read_text().splitlines()]
    assert [*rows[0]] == ["word", "sentence_id", "label"] and len(rows) == len(BOTH)
    said = sum(row["label"] for row in rows)
    assert said == fit.entries["uses"][0]
    gold = pd.DataFrame(rows).assign(label=1)
    assert dwsi_ppl.evaluate(fit, gold=gold)["semeval_f1"] == 2 * said / (said + len(rows))
