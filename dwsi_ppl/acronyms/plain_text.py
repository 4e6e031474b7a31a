"""The acronyms of running text, and the definitions that the text itself gives."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable

import polars as pl

from dwsi_ppl.acronyms.definitions import CAPITALS, definitions, long_form_beside, singular
from dwsi_ppl.acronyms.dictionary import Dictionary, headword
from dwsi_ppl.acronyms.examples import Example
from dwsi_ppl.acronyms.uses import candidates, uses_in
from dwsi_ppl.acronyms.variants import as_listed

NEAR = 600  # the characters that are read on each side of a use
# A sentence ends at a blank line, or at a stop before a capital, except as in "e.g." and "Dr.".
_SENTENCE_END = re.compile(
    rf"\n\s*\n|(?<=[.!?])(?<!\b[^\W\d]\.)(?<!\b[A-Z][a-z]\.)\s+(?=[{CAPITALS}])"
)


def find_acronyms(text: str, dictionary: Dictionary) -> list[Example]:
    """Each use, with `line:column` as its id. Case counts, and a plural s is allowed.

    `expansion` is the latest definition in the text, or for an earlier use the first. An acronym
    that the text defines is found even if the dictionary lacks it.
    """
    unlisted = (d.word for d in definitions(text) if not headword(dictionary, d.word))
    dictionary = {singular(word): [] for word in unlisted} | dictionary
    forms = "|".join(map(re.escape, sorted(dictionary, key=len, reverse=True)))
    hits = list(re.finditer(rf"(?<!\w)(?:{forms})s?(?!\w)", text))
    acronyms = [str(headword(dictionary, hit[0])) for hit in hits]
    sides = [_sentence_around(hit) for hit in hits]
    defined: dict[str, dict[int, str]] = defaultdict(dict)
    for number, (acronym, (left, right)) in enumerate(zip(acronyms, sides, strict=True)):
        if long_form := long_form_beside(acronym, left, right, dictionary[acronym]):
            defined[acronym][number] = long_form
    current = {acronym: found[min(found)] for acronym, found in defined.items()}
    lines = [0, *(end.end() for end in re.finditer("\n", text))]
    examples = []
    for number, (hit, acronym, (left, right)) in enumerate(zip(hits, acronyms, sides, strict=True)):
        if number in defined[acronym]:
            current[acronym] = defined[acronym][number]
        line = bisect_right(lines, hit.start())
        wider = text[max(hit.start() - NEAR, 0) : hit.end() + NEAR]
        key = f"{line}:{hit.start() - lines[line - 1] + 1}"
        examples.append(
            Example(key, acronym, left, hit[0], right, current.get(acronym), wider=wider)
        )
    return examples


def _sentence_around(hit: re.Match[str]) -> tuple[str, str]:
    left = hit.string[max(0, hit.start() - NEAR) : hit.start()]
    right = hit.string[hit.end() : hit.end() + NEAR]
    # The acronym's capital may be what shows that a sentence starts.
    left = _SENTENCE_END.split(left + hit[0])[-1].removesuffix(hit[0])
    return left, _SENTENCE_END.split(right, maxsplit=1)[0]


def find_in_documents(batches: Iterable[pl.DataFrame], dictionary: Dictionary) -> list[Example]:
    """Each use in the texts of a corpus, with the id and the context that mining gives it."""
    examples: list[Example] = []
    seen: Counter[str] = Counter()
    for texts in batches:
        rows = texts["document", "year", "text"].iter_rows()
        listed = candidates(texts["text"], dictionary)
        for (document, year, text), acronyms in zip(rows, listed, strict=True):
            defined = list(definitions(text))
            for use in uses_in(text, {*acronyms, *(singular(d.word) for d in defined)}, defined):
                seen[document] += 1
                key, sides = f"{document}:{seen[document]}", (use.left, use.word, use.right)
                entry = dictionary.get(use.acronym, [])
                expansion = use.long_form and as_listed(use.long_form, entry)
                examples.append(
                    Example(key, use.acronym, *sides, expansion, year=year, document=document)
                )
    return examples
