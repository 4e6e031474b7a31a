"""How to read: the settings that `read_uses`, `fit` and the commands share."""

import os
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from dwsi_ppl.corpus.columns import NAMES, NONE
from dwsi_ppl.corpus.dates.column import DateRule
from dwsi_ppl.corpus.streams import File, is_encoding
from dwsi_ppl.corpus.targets import TargetList, Targets, as_file, parse_targets
from dwsi_ppl.errors import InputError
from dwsi_ppl.features import languages
from dwsi_ppl.features.stop_words import of_language
from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.features.tokens import Tokeniser

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class ReadOptions:
    """The values as a user types them. `read_uses` explains them."""

    targets: TargetList | None = None
    forms: str = "exact"
    language: str | None = None
    format: str | None = None
    columns: Mapping[str, str] | str | None = None
    metadata: FilePath | None = None
    mesh: FilePath | None = None
    case_sensitive: bool | None = None
    stop_words: FilePath | Iterable[str] | None = "en"
    tokenised: bool = False
    skip_bad_rows: bool = False
    encoding: str | None = None
    dates: str | None = None
    reach: int = 30
    default_forms: Targets | None = None  # to look for in documents, when there are no `targets`
    unit: Unit = Unit.YEAR  # that every date must be fine enough for
    group: str | None = None  # the column that uses also get as their `group`
    keeps_gaps: bool = False  # whether uses say what white space stood beside their word

    def __post_init__(self) -> None:
        if not isinstance(self.reach, int) or self.reach < 1:
            raise InputError(f"reach must be a whole number of words above 0, not {self.reach!r}")
        if self.encoding is not None and not is_encoding(str(self.encoding)):
            raise InputError(f"--encoding takes a name such as cp1250, not {self.encoding!r}")
        if self.forms not in ("exact", "all"):
            raise InputError(f"--forms is exact or all, not {self.forms!r}")
        if self.language is not None:
            object.__setattr__(self, "language", languages.checked(self.language))
        # A bad one of these fails at once.
        _ = self.target_forms, self.mapping, self.tokeniser, self.date_rule

    @cached_property
    def date_rule(self) -> DateRule:
        return DateRule.of(self.dates)

    @cached_property
    def target_forms(self) -> Targets:
        """Each requested target's listed forms. Empty when none was requested."""
        return {} if self.targets is None else parse_targets(self.targets, self.encoding)

    @cached_property
    def mapping(self) -> dict[str, str]:
        """The user's name for the column of each role."""
        if isinstance(self.columns, str):
            pairs = [pair.partition("=")[::2] for pair in self.columns.split(",")]
        else:
            pairs = list((self.columns or {}).items())
        mapping = {role.strip().lower(): str(name) for role, name in pairs}
        for role, name in mapping.items():
            if role not in (*NAMES, "lemma", "tag") or not name:
                raise InputError(
                    f"--columns takes pairs such as text=body, not '{role}={name}'. "
                    f"The first of a pair is one of {', '.join(NAMES)}"
                )
        # Only vertical text, whose columns have numbers, has a role called lemma.
        if "lemma" in mapping and not mapping["lemma"].isdecimal():
            mapping.setdefault("target", mapping.pop("lemma"))
        return mapping | ({"year": NONE, "date": NONE} if self.date_rule.undated else {})

    @cached_property
    def tokeniser(self) -> Tokeniser:
        words: Iterable[str]
        if path := as_file(self.stop_words):
            words = "".join(File.named(path, self.encoding).texts()).replace(",", " ").split()
        elif isinstance(self.stop_words, Iterable) and not isinstance(self.stop_words, str):
            words = self.stop_words
        else:
            words = of_language(str(self.stop_words))
        stop_words = frozenset(unicodedata.normalize("NFC", word.lower()) for word in words)
        return Tokeniser(stop_words, self.tokenised)
