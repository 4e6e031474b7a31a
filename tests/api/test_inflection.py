import numpy as np

import dwsi_ppl
from tests.guesser import with_topics


def test_forms_do_not_become_senses_in_a_fit_or_a_prediction(guesser):
    uses = with_topics([1.0], 300).assign(word=np.resize(["word", "word", "worded"], 300))
    fit = dwsi_ppl.fit(uses, lm=guesser)
    assert len(fit.senses) == 1 and fit._run.target("word").encodings.form == "word"
    assert (fit.predict(uses)["sense"] == 1).all()
