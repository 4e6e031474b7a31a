import numpy as np
import pandas as pd

import dwsi_ppl


def test_a_phrase_runs_to_the_nearest_content_word_and_stops_at_a_mark():
    sides = [
        ("the Secretary of the", "said"),
        ("our gallant, the", "yard was"),
        ("it was", ". Ships sailed"),
    ]
    rows = [(f"w{n % 7} {left}", f"{right} w{n % 5}") for n in range(20) for left, right in sides]
    uses = pd.DataFrame(rows[:-8], columns=["left", "right"]).assign(target="navy", word="Navy")
    uses["left"] = "x" + uses.index.astype(str) + ", " + uses["left"].str.replace(" ", ", ", n=1)
    fit = dwsi_ppl.fit(uses.assign(year=2000 + np.arange(len(uses)) % 5), lm=False, senses=1)
    assert fit.senses["phrases"].item() == "navy said; secretary of the navy; navy yard"
