"""Where a text defines an acronym: "long form (LF)" or "LF (long form)", also in square brackets.

The method is that of Schwartz & Hearst (2003): the acronym's letters must occur, in order, in the
words beside the brackets. It is stricter here, since a definition overrules a model. The letters
must start each word that they touch.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from dwsi_ppl.acronyms.variants import WORD, spelling_key
from dwsi_ppl.features.stop_words import ENGLISH

NEAR = 200  # the characters before a bracket in which its long form is sought
MOST_WORDS = 12  # in a long form that the dictionary lists
MOST_SKIPPED = 1  # the content words of a long form that may give no letter

CAPITALS = "".join(filter(str.isupper, map(chr, range(0x2000))))  # of every alphabet that has any
_BRACKETS = re.compile(r"[(\[]\s*([^()\[\];]{2,150})(?:;[^()\[\]]{0,100})?[)\]]")
# An acronym has 2 to 10 characters, with two capitals, or one and a digit.
_ACRONYM = re.compile(rf"(?=\w*[{CAPITALS}][\w&-]*[{CAPITALS}\d])[^\W_][\w&-]{{0,8}}[^\W_]")
_CLAUSE_END = re.compile(rf"[()\[\];:]|[.!?]\s+(?=[{CAPITALS}])")
_PLURAL = re.compile(rf"[{CAPITALS}].*[{CAPITALS}\d]s$")
_QUOTES = " \n\"'“”‘’*_"


class Definition(NamedTuple):
    word: str  # the acronym as it is written
    long_form: str
    start: int  # of the whole definition, with its acronym and brackets
    end: int


def definitions(text: str) -> Iterator[Definition]:
    for found in _BRACKETS.finditer(text):
        inside, left = found[1].strip(_QUOTES), text[max(found.start() - NEAR, 0) : found.start()]
        if _ACRONYM.fullmatch(word := inside.partition(",")[0]):
            if phrase := _long_form(word, _candidates(left, word)):
                start = found.start() - len(left) + left.rindex(phrase)
                yield Definition(word, _tidy(phrase), start, found.end())
            continue
        word = left.rstrip().rpartition(" ")[2].rpartition("\n")[2].strip(_QUOTES)
        if " " in inside and _ACRONYM.fullmatch(word) and _long_form(word, [inside]):
            start = found.start() - len(left) + left.rindex(word)
            yield Definition(word, _tidy(inside), start, found.end())


def long_form_beside(acronym: str, left: str, right: str, expansions: Sequence[str]) -> str | None:
    """The long form that stands beside this use, as the dictionary spells it if it has it."""
    if left.rstrip().endswith(("(", "[")) and re.match(r"\s*[)\],;]", right):
        clause = _last_clause(left.rstrip()[:-1])
        starts = [word.start() for word in WORD.finditer(clause)][-MOST_WORDS:]
        phrases = [clause[start:] for start in reversed(starts)]
    elif inside := re.match(r"\s*[(\[]([^()\[\];]+)[)\];]", right):
        phrases = [inside[1].strip(_QUOTES)]
    else:
        return None
    listed = {spelling_key(expansion): expansion for expansion in reversed(expansions)}
    known = next(filter(None, (listed.get(spelling_key(phrase)) for phrase in phrases)), None)
    return known or _tidy(_long_form(acronym, phrases)) or None


def _last_clause(text: str) -> str:
    return _CLAUSE_END.split(text)[-1].rstrip(_QUOTES)


def _candidates(left: str, acronym: str) -> list[str]:
    """The ends of `left` that begin with the acronym's first letter, the shortest first."""
    most_words = min(len(acronym) + 5, 2 * len(acronym) + 1)
    clause = " ".join(_last_clause(left).split(" ")[-most_words:])
    starts = [word.start() for word in _starting_with(_bare(acronym[0])).finditer(clause)]
    return [clause[start:] for start in reversed(starts)]


@lru_cache(maxsize=1024)
def _starting_with(letter: str) -> re.Pattern[str]:
    accented = "".join(capital for capital in CAPITALS if _bare(capital) == letter)
    return re.compile(rf"(?i)(?<![^\W_])(?<!['’])[{re.escape(letter)}{accented}]")


@lru_cache(maxsize=1 << 12)
def _bare(text: str) -> str:
    """In lower case and without accents, which capitals often lack: ΕΕ is Ευρωπαϊκή Ένωση."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text.lower()))


def _tidy(phrase: str) -> str:
    return " ".join(re.sub('["“”*_]', "", phrase).split())


def _long_form(acronym: str, phrases: list[str]) -> str:
    """The first of the phrases that fit best, or "" if none fits."""
    fits = [_fit(_letters(acronym), _bare(phrase)) for phrase in phrases]
    return phrases[fits.index(max(fits))] if any(fits) else ""


@lru_cache(maxsize=1 << 16)
def _letters(acronym: str) -> str:
    return "".join(filter(str.isalnum, _bare(singular(acronym))))


def singular(acronym: str) -> str:
    return acronym[:-1] if _PLURAL.search(acronym) else acronym


@lru_cache(maxsize=1 << 16)
def _fit(letters: str, phrase: str) -> int:
    """2 if the letters are the initials, 1 if they start each word that they touch, or else 0."""
    words = WORD.findall(phrase)
    if not words or letters in words or f"{letters}s" in words or words[0][0] != letters[:1]:
        return 0
    initials = "".join(word[0] for word in words if word not in ENGLISH)
    if initials == letters and words[0] not in ENGLISH:
        return 2
    states = {(0, 0)}  # Each is a possible number of letters matched and of content words skipped.
    for place, word in enumerate(words):
        inner = 0 < place < len(words) - 1
        passed = {(done, skipped + (word not in ENGLISH)) for done, skipped in states if inner}
        states = passed | {
            (done + taken, skipped)
            for done, skipped in states
            for taken in range(1, _letters_taken(letters[done:], word) + 1)
        }
    return any(done == len(letters) and skipped <= MOST_SKIPPED for done, skipped in states)


def _letters_taken(letters: str, word: str) -> int:
    """How many of the letters one word can give: its initial, then any in order."""
    if letters[:1] != word[0]:
        return int((letters[:1], word) in (("2", "to"), ("4", "for")))
    rest = iter(word)
    return next((n for n, letter in enumerate(letters) if letter not in rest), len(letters))
