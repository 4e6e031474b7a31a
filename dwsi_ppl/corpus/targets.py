"""The words to look for, from a list, a comma-separated string or a file."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import polars as pl

from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError
from dwsi_ppl.features.normal_form import DIRECTION_MARKS

TargetList = str | os.PathLike[str] | Iterable[str] | Mapping[str, Iterable[str]]
Targets = dict[str, list[str]]  # each target's forms, its own name first

_HEADERS = ("target", "targets", "lemma", "word", "term", "headword")
_FORMS_HEADER = re.compile(r"(?i)form|variant|plural|inflect|spelling|synonym|alt|alias|^$")
_TAG_OR_NUMBER = re.compile(
    r"(?i:noun|verb|adj(?:ective)?|adv(?:erb)?|propn)|[NVAJR]|NN\w?|VB\w?|JJ|RB|nn|vb|[-+]?[\d.]+|"
)


def parse_targets(listed: TargetList, encoding: str | None = None) -> Targets:
    """`bank|banks` is the target "bank" with a second form. In a file, a tab parts them too."""
    entries: Iterable[Iterable[str]]
    if path := as_file(listed):
        entries = _read_entries(File.named(path, encoding))
    elif isinstance(listed, Mapping):
        entries = [[name, *([f] if isinstance(f, str) else f)] for name, f in listed.items()]
    else:
        items = listed.split(",") if isinstance(listed, str) else listed
        entries = [str(item).split("|") for item in items]  # type: ignore[union-attr]
    targets: Targets = {}
    for entry in entries:
        unmarked = (re.sub(f"[{DIRECTION_MARKS}]", "", form) for form in entry)
        forms = [unicodedata.normalize("NFC", " ".join(form.split())) for form in unmarked]
        if forms := [form for form in forms if form]:
            targets[forms[0]] = list(dict.fromkeys(targets.get(forms[0], []) + forms))
    if not targets:
        raise InputError(f"{path.name if path else '--targets'} lists no target")
    return targets


def as_file(value: object) -> Path | None:
    """The file that an option names, or None if its value is meant as it stands."""
    if not isinstance(value, str | os.PathLike):
        return None
    if os.path.isfile(value):  # noqa: PTH113, as Path.is_file fails on a long list of targets
        return Path(value)
    if isinstance(value, os.PathLike) or value.lower().endswith((".txt", ".tsv", ".csv")):
        raise InputError(f"{value}: no such file")
    return None


def _read_entries(file: File) -> list[list[str]]:
    lines = [line for _, block in file.blocks() for line in block.split("\n") if line.strip()]
    separator = r"[\t,;]" if file.suffix == ".csv" else r"\t"
    rows = [[cell.strip('" ') for cell in re.split(separator, line)] for line in lines]
    first = rows[0] if rows else [""]
    has_header = first[0].lower() in _HEADERS and (
        file.suffix in (".csv", ".tsv") or "pos" in first
    )
    header, rows = (first, rows[1:]) if has_header else ([], rows)

    def holds_forms(at: int) -> bool:
        """Whether this column lists forms, and not parts of speech or scores."""
        if at < len(header):
            return bool(_FORMS_HEADER.search(header[at]))
        return not all(_TAG_OR_NUMBER.fullmatch(row[at]) for row in rows if row[at:])

    kept = [0, *filter(holds_forms, range(1, max(map(len, rows), default=0)))]
    return [[form for at in kept if row[at:] for form in row[at].split("|")] for row in rows]


def form_table(targets: Targets, case_sensitive: bool | None) -> pl.DataFrame:
    """A row per `target` and `form`, with whether its case must match (`exact`).

    Left to itself, case counts where a capital stands inside a word ("AIDS", "mRNA"), and where
    it alone tells two listed forms apart.
    """
    pairs = [(target, form) for target, forms in targets.items() for form in forms]
    spellings = Counter(form.lower() for form in {form for _, form in pairs})

    def exact(form: str) -> bool:
        if case_sensitive is not None:
            return case_sensitive
        words = re.findall(r"\w+", form.split("/")[0])
        return spellings[form.lower()] > 1 or any(w[1:] != w[1:].lower() for w in words)

    rows = [(target, form, exact(form)) for target, form in pairs]
    schema = {"target": pl.String, "form": pl.String, "exact": pl.Boolean}
    return pl.DataFrame(rows, schema, orient="row")
