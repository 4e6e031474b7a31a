"""What a run of format 3 stores. Once it is released, a change here needs a migration."""

import json
from dataclasses import fields

import dwsi_ppl
from dwsi_ppl.features.periods import Periods
from dwsi_ppl.features.substitutes import Slots
from dwsi_ppl.features.tokens import Tokeniser
from dwsi_ppl.features.views import Encodings, MeaningMap, Projection
from dwsi_ppl.findings.target import Reprints, Senses, Target
from dwsi_ppl.inference import engine
from dwsi_ppl.inference.fitted import ConjugatePosterior, Convergence, FittedModel
from dwsi_ppl.inference.padding import Shape
from dwsi_ppl.rules import CountRules, Rules, StoppingRules
from dwsi_ppl.settings import Settings
from tests.inference.arrays import plan, problem
from tests.planted import planted

BY_NAME = {
    Target: "name status message uses periods vocabulary words reprints shared senses_wanted "
    "observed refit_start covariates vectors encodings slots readings fitted before_dropping",
    Senses: "ids names model convergence probabilities draws shares share_draws start_draws "
    "word_probs restart_labels count_probabilities part_of subsenses end_draws log_ratios "
    "group_draws group_sites name_probabilities added dropped",
    FittedModel: "shape components values parameters shares sites site_axes share_draws conjugate "
    "word_draws approximate membership mixed temperature whitening",
    ConjugatePosterior: "concentration centres",
    Convergence: "steps converged first_objective objective held_out_gain got_worse divergences",
    Encodings: "projections rows values by_meaning meaning_map form",
    Slots: "vectors guesses probabilities words pretrained probed rows unfit_names",
    MeaningMap: "word slot slot_weight",
    Projection: "mean axes words",
    Tokeniser: "stop_words tokenised normal_form scripts",
}
BY_POSITION = {
    Periods: "first width size unit",
    Shape: "uses vocabulary periods",
    Reprints: "uses first",
}


def test_the_stored_classes_keep_their_fields():
    for kind, names in BY_NAME.items():
        assert {field.name for field in fields(kind)} == set(names.split())
    for kind, names in BY_POSITION.items():
        assert kind._fields == tuple(names.split())


def test_a_fit_follows_the_rules_in_its_settings():
    uses, dear = problem(planted([0.5, 0.5])), Rules(sense_count=CountRules(price=10.0))
    usual, priced = (
        engine.infer(plan("onset"), [uses], Settings(rules=rules))[0] for rules in (Rules(), dear)
    )
    assert (usual.share_draws.shape[-1], priced.share_draws.shape[-1]) == (2, 1)
    assert Settings().digest != Settings(rules=dear).digest


def test_a_refit_follows_the_rules_that_the_run_recorded(tmp_path):
    fit = dwsi_ppl.fit(planted([0.5, 0.5]), model="neo", out=tmp_path)
    about = json.loads((tmp_path / "run.json").read_text())
    assert about["rules"]["stopping"] == vars(StoppingRules())
    about["rules"]["stopping"]["settled"] = -1  # Then no sweep is ever calm enough to be the last.
    about["settings"]["max_steps"] = 50
    (tmp_path / "run.json").write_text(json.dumps(about))
    assert fit.move("word", ["word-0"], 1).diagnose()["converged"].item()
    assert not dwsi_ppl.load(tmp_path).move("word", ["word-0"], 1).diagnose()["converged"].item()
