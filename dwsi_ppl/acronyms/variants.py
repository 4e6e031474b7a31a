"""Which spellings are one long form: they differ in case, number, hyphens or national habit."""

import re
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache

import Stemmer

WORD = re.compile(r"[^\W_]+(?:['’]s)?")
_BRITISH = [
    (re.compile(british), american)
    for british, american in (
        (r"(?<=\w{3})our(?=s?\b|al|ed|ing|hood)", "or"),
        (r"(?<=\w{3}[iy])s(?=e[drs]?\b|ers\b|ing|ation)", "z"),
        (r"(?<=\w{2}[tb])re(?=s?\b)", "er"),
        (r"ell(?=ing|ed|er)", "el"),
        (r"ogue", "og"),
        (r"ae|oe(?=\w\w)", "e"),
    )
]
_MISSPELT, _RARER = 0.93, 4  # so like a form that is so many times as common, one is a slip
_ROOT = 7  # letters, as "automatic" and "automated" share
_STEMMERS = threading.local()


@lru_cache(maxsize=1 << 16)
def key(long_form: str) -> str:
    return "".join(map(_stem, WORD.findall(long_form.casefold().replace("&", " and "))))


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    for british, american in _BRITISH:
        word = british.sub(american, word)
    stemmer = vars(_STEMMERS).setdefault("english", Stemmer.Stemmer("english", 0))
    return stemmer.stemWord(word.replace("’", "'")).removesuffix("e")


def joined(forms: Counter[str]) -> dict[str, str]:
    """For each of an acronym's long forms, its entry. The commonest entries come first."""
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for form, count in sorted(forms.items()):
        groups[key(form)][form] = count
    entries: dict[str, str] = {}
    sizes: dict[str, int] = {}
    for group in sorted(groups.values(), key=lambda group: -group.total()):
        own = _entry(group)
        common = (other for other, size in sizes.items() if size >= _RARER * group.total())
        meant = next((other for other in common if _is_variant(own, other)), own)
        sizes[meant] = sizes.get(meant, 0) + group.total()
        entries |= dict.fromkeys(group, meant)
    return entries


def as_listed(long_form: str, expansions: Sequence[str]) -> str:
    return next((own for own in expansions if key(own) == key(long_form)), long_form)


def _is_variant(rare: str, common: str) -> bool:
    """Whether it is a slip, or has the roots of all the other's words and at most one more."""
    words, others = (
        [w[:_ROOT].removesuffix("s") for w in WORD.findall(own.casefold())]
        for own in (rare, common)
    )
    rest = iter(words)
    if len(words) <= len(others) + 1 and len(others) > 1 and all(word in rest for word in others):
        return True
    likeness = SequenceMatcher(None, key(rare), key(common))
    return likeness.quick_ratio() >= _MISSPELT and likeness.ratio() >= _MISSPELT


def _entry(group: Counter[str]) -> str:
    """The commonest wording, in the singular and in small letters if the texts have it so."""
    if len(group) == 1:
        return next(iter(group))
    wordings: Counter[str] = Counter()
    for form, count in group.items():
        wordings[form.lower()] += count
    best = max(wordings, key=wordings.__getitem__)
    best = next(
        (own for own in wordings if best in (f"{own}s", f"{own}es", f"{own[:-1]}ies")), best
    )
    alike = [form for form in group if form.lower() == best]
    return min(alike, key=lambda form: (sum(map(str.isupper, form)), -group[form]))
