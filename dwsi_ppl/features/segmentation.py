"""Word boundaries in scripts that write none, by the dictionaries of ICU."""

import re
from itertools import islice

import polars as pl

from dwsi_ppl.features.normal_form import SOFT_HYPHEN

# Thai, Lao, Myanmar, Khmer, kana and the Han ideographs.
_LETTERS = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af"
)
UNSPACED = f"[{_LETTERS}]"
BOUNDARY = "\uffff"  # Unicode keeps this code for a program's own use.
_RUN = re.compile(f"{UNSPACED}(?:{SOFT_HYPHEN}?{UNSPACED})*")


def segmented(texts: pl.Series, mark: str) -> pl.Series:
    """The texts with a `mark` on each side of every word of an unspaced script."""
    rows = texts.str.contains(f"[{_LETTERS}{BOUNDARY}]").arg_true()
    if rows.is_empty():
        return texts
    from icu4py.breakers import WordBreaker

    def marked(run: re.Match[str]) -> str:
        words = list(WordBreaker(run[0].replace(SOFT_HYPHEN, ""), "und"))
        if SOFT_HYPHEN in run[0]:  # Put each one back, with the letter before it.
            letters = iter(re.findall(f".{SOFT_HYPHEN}?", run[0]))
            words = ["".join(islice(letters, len(word))) for word in words]
        return mark.join(["", *words, ""])

    unmarked = texts[rows].str.replace_all(BOUNDARY, "\ufffd")
    return texts.clone().scatter(rows, [_RUN.sub(marked, text) for text in unmarked])


def rejoined(texts: pl.Series) -> pl.Series:
    """In these scripts a line may end within a word. A soft hyphen takes the line end's place."""
    return texts.str.replace_all(f"({UNSPACED})\n({UNSPACED})", f"${{1}}{SOFT_HYPHEN}${{2}}")


def with_spaces(text: pl.Expr) -> pl.Expr:
    return text.map_batches(lambda texts: segmented(texts, " "), pl.String, is_elementwise=True)
