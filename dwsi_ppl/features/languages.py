"""Which language a text is in, and which pretrained model reads that language."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import polars as pl

from dwsi_ppl.errors import InputError

ENGLISH_LM, MULTILINGUAL_LM = "distilbert/distilbert-base-uncased", "FacebookAI/xlm-roberta-base"
UNDETERMINED = "und"  # Simulated text gets this code, and so do lists of numbers or identifiers.

# XLM-R was trained on these (Conneau et al. 2020). It saw Latin and Sanskrit too, but only as they
# are written on the web, and on classical Latin its senses are no better than chance.
_MULTILINGUAL = """
af am ar as az be bg bn br bs ca cs cy da de el en eo es et eu fa fi fr fy ga gd gl gu ha he hi hr
hu hy id is it ja jv ka kk km kn ko ku ky lo lt lv mg mk ml mn mr ms my nb ne nl nn no om or pa pl
ps pt ro ru sd si sk sl so sq sr su sv sw ta te th tl tr ug uk ur uz vi xh yi zh
"""
_SURE = 0.5
_SAMPLED_TEXTS, _SAMPLED_CHARACTERS = 100, 50_000


def detect(texts: Sequence[str]) -> str:
    """The ISO 639 code of these texts' main language."""
    code, probability = _identifier().classify(" ".join(texts))
    return str(code) if probability >= _SURE and code != "zxx" else UNDETERMINED


def of_texts(texts: pl.Series) -> str:
    """As `detect`, from a sample of texts that may be many and long."""
    some = texts.drop_nulls().gather_every(len(texts) // _SAMPLED_TEXTS + 1)
    return detect(some.str.head(_SAMPLED_CHARACTERS // max(len(some), 1)).to_list())


def checked(language: object) -> str:
    """The code in a tag such as `de` or `pt-BR`."""
    code = str(language).replace("_", "-").partition("-")[0].lower()
    if not (code.isascii() and code.isalpha() and len(code) in (2, 3)):
        raise InputError(f"--language is an ISO 639 code such as en, de or grc, not {language!r}")
    return code


def model_for(language: str) -> str | None:
    if language == "en":
        return ENGLISH_LM
    return MULTILINGUAL_LM if language in _MULTILINGUAL.split() else None


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
