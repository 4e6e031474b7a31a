"""One spelling for text that is written in several ways. Accents and other real distinctions stay.

Each step includes the one before. `legible` mends what print and markup did to the words, `normal`
also has a single apostrophe and a single hyphen, and `folded` also ignores case and the variants
of Arabic and Hebrew keyboards.
"""

from collections.abc import Callable
from functools import cache

import polars as pl

SOFT_HYPHEN = "\xad"  # also what becomes of a line end within a word, when text is put on one line
_HYPHEN = r"[-\u2010¬⸗=]"  # The last three stand for the hyphen of Fraktur.
DIRECTION_MARKS = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_LINE_END, _GOES_ON = r"[^\S\n]*\n\s*", r"\p{Ll}|\p{Lo}|\p{Lu}{2}"
# What may stand between two parts of one word. A line end takes the next letter with it.
BREAK = rf"{_HYPHEN}?\xad\s*|[\u2060\ufeff]|{_HYPHEN}{_LINE_END}(?:{_GOES_ON})"

_MARKS = dict.fromkeys("’‘ʼ′`´", "'") | dict.fromkeys("\u2010\u2011", "-")
_OLD_LETTERS = {"\u0364": "\u0308", "ꝛ": "r", "\u200b": " "}  # the first is the small e of "uͤ"
# Vowel points and cantillation of Hebrew, Arabic and Syriac, which most writers leave out.
_OPTIONAL = r"[[\u0591-\u05c7\u064b-\u0652\u0670\u0730-\u074a]&&\p{Mn}]|\u0640"
_RIGHT_TO_LEFT = r"[\u0590-\u06ff]"
_KEYBOARDS = {"ک": "ك", "ی": "ي", "ۀ": "ه", "׳": "'", "״": '"', "־": "-"}
_KEYBOARDS |= {chr(zero + digit): str(digit) for zero in (0x660, 0x6F0) for digit in range(10)}
_NEEDS_WORK = r"[^\x00-\x7fà-öø-ÿÀ-ÖØ-Þ–—“”‘’«»£]|_|[-=][^\S\n]*\n"


def on_one_line(text: pl.Expr) -> pl.Expr:
    """Trimmed, with single spaces and composed accents. A word that a line end parted is joined."""
    return _where(r"[^ -~]|  |^ | $", _on_one_line, text)


def _on_one_line(texts: pl.Series) -> pl.Series:
    broken, joined = rf"(\w{_HYPHEN}){_LINE_END}({_GOES_ON})", f"${{1}}{SOFT_HYPHEN}${{2}}"
    text = _where(r"\n", lambda rows: rows.str.replace_all(broken, joined), pl.lit(texts))
    spaced = text.str.replace_all(r"\s{2,}|[^\S ]", " ").str.strip_chars()
    return pl.select(composed(spaced)).to_series()


def composed(text: pl.Expr) -> pl.Expr:
    """With its accents composed (NFC), which changes no Latin letter, dash or quotation mark."""
    return _where(r"[^\x00-\u02ff\u2010-\u2125]", lambda rows: rows.str.normalize("NFC"), text)


def legible(text: pl.Expr) -> pl.Expr:
    return _where(_NEEDS_WORK, _legible, text)


def normal(text: pl.Expr) -> pl.Expr:
    any_mark = f"[{''.join(_MARKS)}]"
    return legible(_where(any_mark, lambda rows: rows.str.replace_many(_MARKS), text))


def folded(text: pl.Expr, keyboards: bool = True) -> pl.Expr:
    def unusual(texts: pl.Series) -> pl.Series:
        text = pl.lit(_case_folded(texts))
        return pl.select(_where(_RIGHT_TO_LEFT, _one_keyboard, text) if keyboards else text)[:, 0]

    def changed(texts: pl.Series) -> pl.Series:
        cased = r"[^\x00-\xde\xe0-\xff–—“”]"
        return pl.select(_where(cased, unusual, normal(pl.lit(texts)))).to_series()

    return _where(r"[^ -^a-~]", changed, text).str.to_lowercase()


def unbroken(text: pl.Series, by: str = "") -> pl.Series:
    """Put `by` in place of each soft hyphen or hyphenated line end within a word."""
    breaks = rf"{_HYPHEN}?\xad\s*|{_HYPHEN}{_LINE_END}({_GOES_ON})"
    return text.str.replace_all(breaks, f"{by}${{1}}")


def _legible(text: pl.Series) -> pl.Series:
    text = unbroken(text).str.replace_many(_OLD_LETTERS)
    text = text.str.replace_all(r"[[\p{No}\p{S}]--[\x00-\x7f£]]", " $0 ")  # "bank²" is no "bank2"
    text = text.str.normalize("NFKC")
    text = text.str.replace_all(rf"{_OPTIONAL}|\p{{Default_Ignorable_Code_Point}}", "")
    text = text.str.replace_all(r"(\p{Cyrillic})[\u0300\u0301]", "${1}")  # stress
    return text.str.replace_all(r"\b_+|_+\b", "")  # italics


def _case_folded(text: pl.Series) -> pl.Series:
    """Unicode's folding, but for Turkish capitals and the final sigma, which readers would miss."""
    text = text.str.replace_all(r"\bI(\w*ı)", "ı${1}").str.replace_all("İ", "i").str.to_lowercase()
    text = text.str.replace_many(_foldings()).str.replace_all(r"σ\b", "ς")
    return text.str.normalize("NFC")


def _one_keyboard(text: pl.Series) -> pl.Series:
    """One kaf and one yeh, no hamza on a word's first alef, and ASCII for digits and marks."""
    text = text.str.replace_many(_KEYBOARDS).str.replace_all(r"\b(ال)?[أإ]", "${1}ا")
    return text.str.replace_all(r"(\p{Hebrew})(?:[“”]|'')(\p{Hebrew})", '${1}"${2}')


@cache
def _foldings() -> dict[str, str]:
    letters = map(chr, [*range(0x1F80), *range(0x2000, 0x10000)])  # an iota subscript stays one
    return {char: char.casefold() for char in letters if char == char.lower() != char.casefold()}


def _where(pattern: str, change: Callable[[pl.Series], pl.Series], text: pl.Expr) -> pl.Expr:
    """Apply a slow `change` only to the texts that match `pattern`, which are few."""

    def changed(texts: pl.Series) -> pl.Series:
        rows = texts.str.contains(pattern).arg_true()
        return texts.clone().scatter(rows, change(texts[rows])) if len(rows) else texts

    return text.map_batches(changed, pl.String, is_elementwise=True)


def fold(*texts: str, keyboards: bool = True) -> list[str]:
    listed = pl.lit(pl.Series(texts, dtype=pl.String))
    return pl.select(folded(listed, keyboards)).to_series().to_list()
