"""What `fit` would hand to inference."""

import numpy as np

from dwsi_ppl.corpus.gather import gather
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.features.tokens import Tokeniser
from dwsi_ppl.inference.init.criteria import Choice
from dwsi_ppl.runtime.model_source import find_model
from dwsi_ppl.runtime.preparation import prepare, problem_of
from dwsi_ppl.settings import Settings


def plan(model, **settings):
    return find_model(model).plan(Settings(**settings))


def one_sense(targets, settings):
    """A strategy for the number of senses that never finds a second."""
    return [Choice(np.zeros(4, int), np.zeros(4))] * len(targets)


def problem(uses, senses="auto"):
    name = uses["target"].iloc[0]
    with gather(uses, ReadOptions()) as corpus:
        uses = corpus.uses(name)
    return problem_of(prepare(name, uses, Tokeniser(), Settings(senses=senses, period=1), 80))
