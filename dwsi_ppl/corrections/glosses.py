"""The uses that are most like a gloss or an example sentence."""

import re

import numpy as np
import polars as pl

from dwsi_ppl.arrays import unit
from dwsi_ppl.corrections.propagation import sample, weighted_words
from dwsi_ppl.errors import InputError
from dwsi_ppl.features.normal_form import fold
from dwsi_ppl.features.substitutes import forms_of
from dwsi_ppl.findings.target import Target
from dwsi_ppl.runtime.encoding import LanguageModels

_USES = 10  # So many uses stand for each text.


def check_usable(models: LanguageModels) -> None:
    if not (models.encoder or models.reader):
        raise InputError(
            "a gloss or an example needs a transformer: fit the model onset with a language model "
            "or --encoder, or give the ids of uses"
        )


def most_alike_uses(
    target: Target, texts: list[tuple[int, str, str]], models: LanguageModels
) -> np.ndarray:
    """[uses]: a text's sense for the few uses that are most like that text, or else 0."""
    check_usable(models)
    assert target.encodings is not None
    encodings = target.encodings.of_all(len(target.uses))
    rows = sample(target, np.zeros(len(encodings), int))
    made_up = pl.DataFrame(
        [_as_use(target, kind, text) for _, kind, text in texts],
        ["left", "word", "right"],
        orient="row",
    )
    of_texts = models.encode_like(target.encodings, made_up).values
    views = [
        unit(np.nan_to_num(encodings[rows])) @ unit(of_texts).T,
        weighted_words(target, rows) @ np.array([_words(target, text) for *_, text in texts]).T,
    ]
    likeness = np.sum([(view - view.mean(0)) / view.std(0).clip(1e-6) for view in views], axis=0)
    chosen = np.zeros(len(encodings), int)
    count = max(min(_USES, len(rows) // (4 * len(texts))), 1)
    for number, (sense, *_) in enumerate(texts):
        scores = np.where(likeness.argmax(1) == number, likeness[:, number], -np.inf)
        chosen[rows[np.argsort(-scores, kind="stable")[:count]]] = sense
    return chosen


def _as_use(target: Target, kind: str, text: str) -> tuple[str, str, str]:
    forms = "|".join(map(re.escape, sorted(forms_of(target.uses), key=len, reverse=True)))
    if kind == "example" and (found := re.search(rf"\b(?:{forms})\b", text, re.IGNORECASE)):
        return text[: found.start()].strip(), found[0], text[found.end() :].strip()
    return "", target.name, f": {text}"


def _words(target: Target, text: str) -> np.ndarray:
    return np.isin(target.vocabulary, re.findall(r"\w+", fold(text)[0])).astype(float)
