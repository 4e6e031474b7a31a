"""Which spellings are one long form: those that differ in case, number, hyphens or dialect."""

import re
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
RARER = 4  # A variant is joined only to a form that is this many times as common.
MISSPELT = 0.93  # From this similarity of their letters, by `difflib`, the rarer form is a slip.
ROOT = 7  # Words match if they share so many letters, as "automatic" and "automated" do.


@lru_cache(maxsize=1 << 16)
def spelling_key(long_form: str) -> str:
    """The same for all spellings of a long form."""
    return "".join(map(_stem, WORD.findall(long_form.casefold().replace("&", " and "))))


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    for british, american in _BRITISH:
        word = british.sub(american, word)
    return Stemmer.Stemmer("english", 0).stemWord(word.replace("’", "'")).removesuffix("e")


def join_variants(forms: Counter[str]) -> dict[str, str]:
    """For each of an acronym's long forms, its entry. The commonest entries come first."""
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for form, count in sorted(forms.items()):
        groups[spelling_key(form)][form] = count
    entries: dict[str, str] = {}
    sizes: dict[str, int] = {}
    for group in sorted(groups.values(), key=lambda group: -group.total()):
        entry = _entry(group)
        common = (other for other, size in sizes.items() if size >= RARER * group.total())
        meant = next((other for other in common if _is_variant(entry, other)), entry)
        sizes[meant] = sizes.get(meant, 0) + group.total()
        entries |= dict.fromkeys(group, meant)
    return entries


def as_listed(long_form: str, expansions: Sequence[str]) -> str:
    """The dictionary's spelling of the long form, if it has one."""
    key = spelling_key(long_form)
    return next((listed for listed in expansions if spelling_key(listed) == key), long_form)


def _is_variant(rare: str, common: str) -> bool:
    """Whether it is a slip, or has the roots of all the other's words and at most one more."""
    words, others = (
        [w[:ROOT].removesuffix("s") for w in WORD.findall(form.casefold())]
        for form in (rare, common)
    )
    rest = iter(words)
    if len(words) <= len(others) + 1 and len(others) > 1 and all(word in rest for word in others):
        return True
    matcher = SequenceMatcher(None, spelling_key(rare), spelling_key(common))
    return matcher.quick_ratio() >= MISSPELT and matcher.ratio() >= MISSPELT


def _entry(group: Counter[str]) -> str:
    """The commonest wording, in the singular and in small letters if the texts have it so."""
    if len(group) == 1:
        return next(iter(group))
    wordings: Counter[str] = Counter()
    for form, count in group.items():
        wordings[form.lower()] += count
    commonest = max(wordings, key=wordings.__getitem__)
    singulars = (w for w in wordings if commonest in (f"{w}s", f"{w}es", f"{w[:-1]}ies"))
    best = next(singulars, commonest)
    alike = [form for form in group if form.lower() == best]
    return min(alike, key=lambda form: (sum(map(str.isupper, form)), -group[form]))
