"""Where a text defines an acronym: "long form (LF)" or "LF (long form)", also in square brackets.

The method is that of Schwartz & Hearst (2003), but stricter, since a definition overrules a model.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from dwsi_ppl.acronyms.variants import WORD, key
from dwsi_ppl.features.stop_words import ENGLISH

_BRACKETS = re.compile(r"[(\[]\s*([^()\[\];]{2,150})(?:;[^()\[\]]{0,100})?[)\]]")
_SHORT = re.compile(r"(?=\w*[A-Z][\w&-]*[A-Z\d])[^\W_][\w&-]{0,8}[^\W_]")
_CLAUSE_END = re.compile(r"[()\[\];:]|[.!?]\s+(?=[A-Z])")
_QUOTES = " \n\"'“”‘’*_"
_NEAR, _MOST_WORDS = 200, 12
_MOST_SKIPPED = 1  # content words of a long form that give no letter


class Definition(NamedTuple):
    word: str  # the acronym as it is written
    long_form: str
    start: int  # of all that is to be struck out, which includes the word
    end: int


def definitions(text: str) -> Iterator[Definition]:
    for found in _BRACKETS.finditer(text):
        inside, left = found[1].strip(_QUOTES), text[max(found.start() - _NEAR, 0) : found.start()]
        if _SHORT.fullmatch(word := inside.partition(",")[0]):
            if phrase := _long_form(word, _before(left, word)):
                start = found.start() - len(left) + left.rindex(phrase)
                yield Definition(word, _tidy(phrase), start, found.end())
            continue
        word = left.rstrip().rpartition(" ")[2].rpartition("\n")[2].strip(_QUOTES)
        if " " in inside and _SHORT.fullmatch(word) and _long_form(word, [inside]):
            start = found.start() - len(left) + left.rindex(word)
            yield Definition(word, _tidy(inside), start, found.end())


def definition(acronym: str, left: str, right: str, expansions: Sequence[str]) -> str | None:
    """The long form that stands beside this use, as the dictionary spells it if it has it."""
    if left.rstrip().endswith(("(", "[")) and re.match(r"\s*[)\],;]", right):
        phrases = list(_before(left.rstrip()[:-1]))
    else:
        inside = re.match(r"\s*[(\[]([^()\[\];]+)[)\];]", right)
        phrases = [inside[1].strip(_QUOTES)] if inside else []
    listed = {key(expansion): expansion for expansion in reversed(expansions)} if phrases else {}
    known = next(filter(None, (listed.get(key(phrase)) for phrase in phrases)), None)
    return known or _tidy(_long_form(acronym, phrases)) or None


def _before(left: str, acronym: str = "") -> Iterator[str]:
    """What could be the long form, the shortest first. It begins as any `acronym` does."""
    clause, first = _CLAUSE_END.split(left)[-1].rstrip(_QUOTES), acronym[:1].lower()
    if not first:
        starts = [word.start() for word in WORD.finditer(clause)]
        return (clause[start:] for start in starts[: -_MOST_WORDS - 1 : -1])
    clause = " ".join(clause.split(" ")[-min(len(acronym) + 5, 2 * len(acronym) + 1) :])
    starts = [word.start() for word in _starting_with(first).finditer(clause)]
    return (clause[start:] for start in reversed(starts))


@lru_cache(maxsize=1024)
def _starting_with(letter: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<![^\W_])(?<!['’]){re.escape(letter)}")


def _tidy(phrase: str) -> str:
    return " ".join(re.sub('["“”*_]', "", phrase).split())


def _long_form(acronym: str, phrases: Iterator[str] | list[str]) -> str:
    """The first whose initials are the letters, or else the first through which they run."""
    letters, fitting = _letters(acronym), ""
    for phrase in phrases:
        fit = _fit(letters, phrase.lower())
        if fit == 2:
            return phrase
        fitting = fitting or phrase * fit
    return fitting


@lru_cache(maxsize=1 << 16)
def _letters(acronym: str) -> str:
    return "".join(filter(str.isalnum, singular(acronym).lower()))


def singular(acronym: str) -> str:
    return acronym[:-1] if re.search(r"[A-Z].*[A-Z\d]s$", acronym) else acronym


@lru_cache(maxsize=1 << 16)
def _fit(letters: str, phrase: str) -> int:
    """2 if the letters are its initials, and 1 if they start each word that they touch."""
    words = WORD.findall(phrase)
    if not words or letters in words or f"{letters}s" in words or words[0][0] != letters[:1]:
        return 0
    if (
        "".join(word[0] for word in words if word not in ENGLISH) == letters
        and words[0] not in ENGLISH
    ):
        return 2
    states = {(0, 0)}  # letters matched, and content words passed over
    for place, word in enumerate(words):
        inner = 0 < place < len(words) - 1
        passed = {(done, skipped + (word not in ENGLISH)) for done, skipped in states if inner}
        states = passed | {
            (done + taken, skipped)
            for done, skipped in states
            for taken in range(1, _letters_taken(letters[done:], word) + 1)
        }
    return any(done == len(letters) and skipped <= _MOST_SKIPPED for done, skipped in states)


def _letters_taken(letters: str, word: str) -> int:
    """How many of the letters one word can give: its initial, then any in order."""
    if letters[:1] != word[0]:
        return int((letters[:1], word) in (("2", "to"), ("4", "for")))
    rest = iter(word)
    return next((n for n, letter in enumerate(letters) if letter not in rest), len(letters))
