"""Simulated documents about topics, in which a few words change, come or go."""

from itertools import product

import numpy as np
import pandas as pd

_TOPICS, _WORDS, _LENGTH = 8, 25, 10
_NAMES = np.array(["".join(letters) for letters in product("bdfgklmnprst", "aeiou", "bdgkmp")])


def documents(count=600, seed=0):
    """From 2000 to 2019, and the language drifts: each topic's words rise or fall.

    `mouse` gains a second topic in 2010, and `fashion` only becomes commoner then. `modem` and
    `chain of thought` arrive in 2012, and `telex` is last used in 2006.
    """
    rng, years = np.random.default_rng(seed), 2000 + 20 * np.arange(count) // count
    trends = rng.normal(size=(_TOPICS, _WORDS))

    def sentence(year):
        topic = rng.integers(_TOPICS)
        weights = np.exp(trends[topic] * (year - 2010) / 10)
        words = list(
            _NAMES[topic * _WORDS + rng.choice(_WORDS, _LENGTH, p=weights / weights.sum())]
        )
        chances = {
            "mouse": 0.3 * (topic == 0 or (topic == 1 and year >= 2010)),
            "fashion": (topic == 2) * (0.8 if year >= 2010 else 0.15),
            "modem": 0.4 * (topic == 3 and year >= 2012),
            rng.choice(["chain of thought", "chain-of-thought"]): 0.4
            * (topic == 4 and year >= 2012),
            "telex": 0.4 * (topic == 5 and year <= 2006),
        }
        words[5:5] = [word for word, chance in chances.items() if rng.random() < chance]
        return " ".join(words) + "."

    texts = [" ".join(sentence(year) for _ in range(12)) for year in years]
    return pd.DataFrame({"year": years, "venue": rng.choice(["x", "y"], count), "text": texts})
