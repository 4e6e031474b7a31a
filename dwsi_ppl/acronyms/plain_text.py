"""The acronyms of running text, and the definitions that the text itself gives."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

from dwsi_ppl.acronyms.dictionary import Dictionary, headword
from dwsi_ppl.acronyms.examples import Example
from dwsi_ppl.acronyms.words import stem
from dwsi_ppl.features.stop_words import ENGLISH

_NEAR = 600  # characters looked at on each side of a use
# A blank line, or a stop before a capital, except in the likes of "e.g." and "Dr.".
_SENTENCE_END = re.compile(r"\n\s*\n|(?<=[.!?])(?<!\b[^\W\d]\.)(?<!\b[A-Z][a-z]\.)\s+(?=[A-Z])")
_WORD = re.compile(r"[^\W_]+(?:['’]s)?")
_MOST_SKIPPED = 1  # content words of a long form that give no letter


def find_acronyms(text: str, dictionary: Dictionary) -> list[Example]:
    """Each use, with `line:column` as its id. Case counts, and a plural s is allowed.

    `expansion` is the latest definition in the text, or for an earlier use the first.
    """
    forms = "|".join(map(re.escape, sorted(dictionary, key=len, reverse=True)))
    hits = list(re.finditer(rf"(?<!\w)(?:{forms})s?(?!\w)", text))
    acronyms = [str(headword(dictionary, hit[0])) for hit in hits]
    sides = [_sentence_around(hit) for hit in hits]
    defined: dict[str, dict[int, str]] = defaultdict(dict)
    for number, (acronym, (left, right)) in enumerate(zip(acronyms, sides, strict=True)):
        if long_form := definition(acronym, left, right, dictionary[acronym]):
            defined[acronym][number] = long_form
    current = {acronym: found[min(found)] for acronym, found in defined.items()}
    lines = [0, *(end.end() for end in re.finditer("\n", text))]
    examples = []
    for number, (hit, acronym, (left, right)) in enumerate(zip(hits, acronyms, sides, strict=True)):
        if number in defined[acronym]:
            current[acronym] = defined[acronym][number]
        line = bisect_right(lines, hit.start())
        key = f"{line}:{hit.start() - lines[line - 1] + 1}"
        examples.append(Example(key, acronym, left, hit[0], right, current.get(acronym)))
    return examples


def _sentence_around(hit: re.Match[str]) -> tuple[str, str]:
    left = hit.string[max(0, hit.start() - _NEAR) : hit.start()]
    right = hit.string[hit.end() : hit.end() + _NEAR]
    # The acronym's own capital may be what shows that a sentence starts.
    left = _SENTENCE_END.split(left + hit[0])[-1].removesuffix(hit[0])
    return left, _SENTENCE_END.split(right, maxsplit=1)[0]


def definition(acronym: str, left: str, right: str, expansions: Sequence[str]) -> str | None:
    """The long form in "long form (LF)" or "LF (long form)", as the dictionary spells it."""
    for phrase in (phrases := list(_phrases(left, right))):
        for expansion in expansions:
            if _key(phrase) == _key(expansion):
                return expansion
    letters = [letter for letter in acronym.lower() if letter.isalnum()]
    if acronym[:-1].isupper() and acronym.endswith("s"):
        letters.pop()
    fitting = [phrase for phrase in phrases if _abbreviates("".join(letters), phrase)]
    initials = [phrase for phrase in fitting if [word[0] for word in _content(phrase)] == letters]
    return next(iter(initials + fitting), None)


def _phrases(left: str, right: str) -> Iterator[str]:
    """What could be the long form, the shortest first."""
    if left.rstrip().endswith("(") and re.match(r"\s*[),;]", right):
        clause = re.split(r"[();:]", left.rstrip()[:-1])[-1].rstrip(" \n\"'”’*_")
        for word in list(_WORD.finditer(clause))[:-13:-1]:
            yield " ".join(clause[word.start() :].split())
    elif inside := re.match(r"\s*\(([^();]+)[);]", right):
        yield " ".join(inside[1].split()).strip("\"'“”‘’")


def _key(phrase: str) -> str:
    """The same for spellings that differ in case, hyphens, spaces or inflection."""
    return "".join(stem(["".join(_WORD.findall(phrase.lower()))]))


def _content(phrase: str) -> list[str]:
    return [word for word in _WORD.findall(phrase.lower()) if word not in ENGLISH]


def _abbreviates(letters: str, phrase: str) -> bool:
    """Whether the letters run through the phrase, starting each word that they touch.

    Stricter than Schwartz & Hearst (2003), since a definition overrules the model.
    """
    words = _WORD.findall(phrase.lower())
    if not words or letters in words or words[0][0] != letters[:1]:
        return False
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
        return 0
    rest = iter(word)
    return next((n for n, letter in enumerate(letters) if letter not in rest), len(letters))
