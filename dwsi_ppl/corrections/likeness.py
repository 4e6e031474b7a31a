"""How like a target's uses are to the examples and glosses of the user's entry."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.arrays import unit
from dwsi_ppl.errors import InputError
from dwsi_ppl.features.substitutes import forms_of
from dwsi_ppl.findings.target import Target
from dwsi_ppl.inference.padding import BLOCK
from dwsi_ppl.runtime.encoding import LanguageModels
from dwsi_ppl.store.judgement import ListedSense

_CONTEXT_WEIGHT = 0.25  # The word's own vector has the rest of the weight in a cosine.


class Vectors(NamedTuple):
    """All are of unit length."""

    rows: np.ndarray  # A sample of the target's uses,
    uses: np.ndarray  # and their vectors.
    texts: dict[str, np.ndarray]  # By sense, those of its examples, or else of its glosses.

    @classmethod
    def of(
        cls, target: Target, entry: Mapping[str, ListedSense], models: LanguageModels
    ) -> "Vectors":
        check_usable(models)
        assert target.encodings is not None
        rows = np.sort(target.encodings.rows[:BLOCK])
        texts = [_as_uses(target, listed) for listed in entry.values()]
        uses = pl.concat([target.uses[rows].select("left", "word", "right"), *texts])
        views = models.views_like(target.encodings, uses)
        if "word" in views:
            weights = {"word": 1 - _CONTEXT_WEIGHT, "context": _CONTEXT_WEIGHT}
            vectors = np.hstack([weight**0.5 * views[name] for name, weight in weights.items()])
        else:
            vectors = unit(views["passage"] - target.encodings.projections["passage"].mean)
        of_uses, *of_texts = np.split(vectors, np.cumsum([len(rows), *map(len, texts[:-1])]))
        return cls(rows, of_uses, dict(zip(entry, of_texts, strict=True)))

    def likeness(self, sense: str) -> np.ndarray:
        """[rows]: each use's mean cosine with the sense's texts."""
        return self.uses @ self.texts[sense].mean(0)


def check_usable(models: LanguageModels) -> None:
    if not (models.encoder or models.reader):
        raise InputError(
            "a gloss or an example needs a transformer: fit the model onset with a language model "
            "or --encoder, or give the ids of uses"
        )


def split_example(target: Target, example: str) -> tuple[str, str, str] | None:
    """The text before the word, the word, and the rest. A longer word that holds it will do."""
    forms = sorted({*forms_of(target.uses), target.headword}, key=len, reverse=True)
    whole = "|".join(map(re.escape, forms))
    for pattern in (rf"(?<!\w)(?:{whole})(?!\w)", rf"\w*(?:{whole})\w*"):
        if found := re.search(pattern, example, re.IGNORECASE):
            return example[: found.start()].strip(), found[0], example[found.end() :].strip()
    return None


def _as_uses(target: Target, listed: ListedSense) -> pl.DataFrame:
    uses = [use for example in listed.examples if (use := split_example(target, example))]
    uses = uses or [
        ("", target.headword, f": {gloss}") for gloss in listed.glosses + listed.wordless
    ]
    return pl.DataFrame(uses, ["left", "word", "right"], orient="row")
