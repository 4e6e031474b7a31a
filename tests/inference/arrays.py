from dwsi_ppl.corpus.gather import gather
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.features.tokens import Tokeniser
from dwsi_ppl.runtime.preparation import prepare, problem_of
from dwsi_ppl.runtime.settings import Settings


def problem(uses, senses=None, window=5):
    """The arrays that `fit` would make of one target's uses."""
    name, settings = uses["target"].iloc[0], Settings("auto", window, 1, 0, 1, 16, 1, 1.0, "auto")
    with gather(uses, ReadOptions()) as corpus:
        uses = corpus.uses(name)
    found = Tokeniser().contexts(uses, settings.window)
    return problem_of(prepare(name, uses, found, settings, 80), senses)
