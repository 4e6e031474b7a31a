"""`Judgement`: what the user has said of one target's senses. The fit itself stays as it was."""

import json
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TypeVar

import msgspec
import numpy as np

from dwsi_ppl.errors import InputError
from dwsi_ppl.findings import regrouping
from dwsi_ppl.findings.target import Target

_Item = TypeVar("_Item")

ENOUGH_EXAMPLES = 3  # So many tell fairly well whether a corpus has a sense.


def name_key(name: str) -> str:
    """Names that differ only in case, spacing or Unicode form are the same."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


class Definition(msgspec.Struct, frozen=True, omit_defaults=True):
    text: str
    model: str | None = None  # The chat model that drafted it, if any,
    draft: str | None = None  # and what that wrote.

    @property
    def written_by(self) -> str | None:
        """That model, until the user edits the text."""
        return self.model if self.text == self.draft else None


class ListedSense(msgspec.Struct, frozen=True, omit_defaults=True):
    """A sense of the user's own entry, as her seeds gave it."""

    name: str
    examples: list[str] = []
    glosses: list[str] = []
    wordless: list[str] = []  # These examples lack the word, and so are read as glosses are.
    probability: float | None = None  # That the corpus has it, if this can be told.


class Judgement(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """Senses are named by their ids. run.json and judgements.json store these fields."""

    names: dict[int, str] = {}
    merged: list[list[int]] = []  # The senses in each list count as one, under the lowest id.
    dropped: list[int] = []  # The uses of these are left out.
    held: list[int] = []  # A split or the entry made these, so a refit holds them in place.
    seeded: dict[str, int] = {}  # The sense that each name in a seeds file stands for.
    entry: dict[str, ListedSense] = {}  # By the key of its name. An absent one has no id.
    unrecorded: dict[int, float] = {}  # The probability that the entry lacks each other sense.
    checked: str | None = None  # The stem of the fit against which the entry was checked.
    definitions: dict[int, Definition] = {}  # They never bear on a fit.
    fit: str | None = None  # The stem of the refit that follows the user's labels and splits.

    def __post_init__(self) -> None:
        if not all(self.merged) or sum(map(len, self.merged)) != len(set().union(*self.merged)):
            raise ValueError("a sense is merged twice, or none is")

    def __bool__(self) -> bool:
        return any(msgspec.structs.astuple(self))

    def amended(self, **fields: object) -> "Judgement":
        return msgspec.structs.replace(self, **fields)

    def with_name(self, sense: int, name: str) -> "Judgement":
        """The name leaves any member of a merged sense that had it. An empty one clears."""
        namesakes = [s for s, old in self.names.items() if name_key(old) == name_key(name)]
        leaving = namesakes if name else self.members(sense)
        others = {s: old for s, old in self.names.items() if s not in leaving}
        return self.amended(names=others | {sense: name})

    def with_seeded(self, ids: Mapping[str, int]) -> "Judgement":
        """A seeds file's label becomes its sense's name only once, so that a `rename` stands."""
        judgement, seeded = self, dict(self.seeded)
        for label, sense in ids.items():
            shown = min(judgement.members(sense))
            if name_key(label) not in (*seeded, name_key(judgement.shown_names.get(shown, ""))):
                seeded[name_key(label)], judgement = sense, judgement.with_name(shown, label)
        return judgement.amended(seeded=seeded)

    @property
    def edition(self) -> str:
        """All of the judgement that bears on a target's findings. Names do not."""
        others = [part for part in (self.dropped, self.fit) if part]
        return json.dumps([self.merged, *others] if others else self.merged)

    @property
    def senses_judged(self) -> set[int]:
        keys = [*self.names, *self.seeded.values()]
        return set(keys).union(*self.merged, self.dropped, self.held)

    @property
    def shown_names(self) -> dict[int, str]:
        """A merged sense has the name of its first member that has one. The others keep theirs."""
        by_priority = sorted(self.names.items(), key=lambda item: (not item[1], item[0]))
        return {min(self.members(sense)): name for sense, name in reversed(by_priority)}

    @property
    def shown_definitions(self) -> dict[int, Definition]:
        """As `shown_names`, but the user's own come before any drafts."""
        by_priority = sorted(self.definitions.items(), key=lambda d: (bool(d[1].written_by), d[0]))
        return {min(self.members(sense)): each for sense, each in reversed(by_priority)}

    @property
    def entry_senses(self) -> dict[str, int | None]:
        """For each sense of the entry, the id under which its uses are shown, if it has any."""
        ids = {name_key(name): sense for sense, name in self.names.items()} | self.seeded
        return {key: min(self.members(ids[key])) if key in ids else None for key in self.entry}

    def members(self, sense: int) -> list[int]:
        """The fitted senses that count as one with `sense`."""
        return next((group for group in self.merged if sense in group), [sense])

    def shown_ids(self, ids: np.ndarray) -> np.ndarray:
        """The ids under which these fitted senses are shown."""
        distinct, places = np.unique(ids, return_inverse=True)
        return np.array([min(self.members(sense)) for sense in distinct])[places]

    def among(self, ids: Collection[int]) -> "Judgement":
        """What is left once only these senses remain. A merge passes to its other members."""
        known = self.senses_judged | self.definitions.keys()
        heirs = {s: min(left) for s in known if (left := {*self.members(s)} & {*ids})}

        def passed_on(by_sense: dict[int, _Item]) -> dict[int, _Item]:
            """An heir's own comes first."""
            items = sorted(by_sense.items(), key=lambda item: item[0] in ids)
            return {s if s in ids else heirs[s]: item for s, item in items if s in heirs}

        groups = ([sense for sense in group if sense in ids] for group in self.merged)
        return Judgement(
            names=passed_on(self.names),
            merged=[group for group in groups if len(group) > 1],
            dropped=[heirs[sense] for sense in self.dropped if sense in heirs],
            held=[sense for sense in self.held if sense in ids],
            seeded={label: sense for label, sense in self.seeded.items() if sense in ids},
            entry=self.entry,
            checked=self.checked,
            unrecorded={s: each for s, each in self.unrecorded.items() if s in ids},
            definitions=passed_on(self.definitions),
        )

    def applied_to(self, target: Target) -> Target:
        """The target with its senses merged, named and dropped."""
        if not (self.merged or self.names or self.dropped):
            return target
        ids = target.senses.ids if target.fitted else []
        unknown = sorted(set(self.dropped).union(*self.merged, self.names) - set(ids))
        groups = sorted({tuple(self.members(sense)) for sense in ids})
        if unknown or {min(group) for group in groups} <= set(self.dropped):
            fault = (
                f"speak of a sense {unknown[0]} that it lacks" if unknown else "drop all its senses"
            )
            raise InputError(
                f"the judgements of '{target.name}' {fault}. Undo your edit of run.json or "
                "judgements.json, or fit again to mend it"
            )
        senses = regrouping.merged(target.senses, [list(map(ids.index, group)) for group in groups])
        given = self.shown_names
        names = [given.get(*pair) or None for pair in zip(senses.ids, senses.names, strict=True)]
        judged = replace(target, fitted=replace(senses, names=names, dropped=self.dropped))
        return regrouping.without_dropped(judged)
