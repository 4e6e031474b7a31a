"""The judgements that need no refit. They are kept beside the fit, which stays as it was.

A target's judgement may have:
    names    by sense id
    merged   lists of ids that count as one sense
    dropped  ids whose uses are left out
    held     ids that come from a split or a gloss
    seeded   the id that each name in a seeds file stands for
    glosses  by id, the glosses and examples that seeded it
    fit      the stored fit that follows the user's labels and splits
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dwsi_ppl.errors import InputError
from dwsi_ppl.store.run import Run

Judgement = dict[str, Any]


def merged(run: Run, target: str, senses: Sequence[int | str]) -> Run:
    ids = {identified(run, target, sense) for sense in senses}
    if len(ids) < 2:
        raise InputError("merging takes two or more different senses")
    judgement = run.judgements.get(target, {})
    groups, names = judgement.get("merged", []), dict(judgement.get("names", {}))
    joined = ids.union(*(group for group in groups if ids & set(group)))
    if given := [names.pop(str(sense)) for sense in sorted(joined) if str(sense) in names]:
        names[str(min(joined))] = given[0]
    groups = [group for group in groups if not ids & set(group)] + [sorted(joined)]
    return amended(run, target, merged=sorted(groups), names=names)


def renamed(run: Run, target: str, sense: int | str, name: str) -> Run:
    names = run.judgements.get(target, {}).get("names", {})
    return amended(run, target, names=names | {str(identified(run, target, sense)): str(name)})


def dropped(run: Run, target: str, sense: int | str) -> Run:
    sense, found = identified(run, target, sense), run.fitted(target)
    if (found.sense_ids[found.known] == sense).all():
        raise InputError(f"without sense {sense}, '{target}' would have no use left")
    earlier = run.judgements.get(target, {}).get("dropped", [])
    return amended(run, target, dropped=sorted([*earlier, sense]))


def undone(run: Run, target: str | None) -> Run:
    if target is not None:
        run.check_target(target)
    kept = {name: given for name, given in run.judgements.items() if target not in (None, name)}
    return run.with_judgements(kept)


def amended(run: Run, target: str, **parts: Any) -> Run:
    kept = tidied(run.judgements.get(target, {}) | parts)
    judgements = {name: own for name, own in (run.judgements | {target: kept}).items() if own}
    return run.with_judgements(judgements)


def tidied(judgement: Judgement) -> Judgement:
    return {key: part for key, part in judgement.items() if part}


def identified(run: Run, target: str, sense: int | str) -> int:
    """The id of the sense that has this id or name."""
    if (found := find(run, target, sense)) is None:
        listed = ", ".join(map(str, run.fitted(target).senses.ids))
        raise InputError(f"'{target}' has no sense {sense!r}. Its senses are {listed}")
    return found


def find(run: Run, target: str, sense: int | str) -> int | None:
    senses = run.fitted(target).senses
    by_name = {
        name.casefold(): own for own, name in zip(senses.ids, senses.names, strict=True) if name
    }
    by_number = {key: own for own in senses.ids for key in (own, str(own))}
    return (by_name | by_number).get(sense.strip().casefold() if isinstance(sense, str) else sense)


def members(judgement: Judgement, sense: int) -> list[int]:
    """The fitted senses that count as one with `sense`."""
    return next((group for group in judgement.get("merged", []) if sense in group), [sense])


def heads(judgement: Judgement, ids: np.ndarray) -> np.ndarray:
    """The ids under which these fitted senses are shown."""
    distinct, places = np.unique(ids, return_inverse=True)
    return np.array([min(members(judgement, sense)) for sense in distinct])[places]


def senses_of(judgement: Judgement) -> set[int]:
    """Those that it speaks of."""
    keyed = map(int, [*judgement.get("names", {}), *judgement.get("glosses", {})])
    listed = [*judgement.get("merged", []), judgement.get("dropped", []), judgement.get("held", [])]
    return set(keyed).union(*listed, judgement.get("seeded", {}).values())


def among(judgement: Judgement, ids: Sequence[int]) -> Judgement:
    """What is left of a judgement once only these senses remain."""

    def heir(sense: int | str) -> int:
        return min(set(members(judgement, int(sense))) & set(ids), default=0)

    def keyed(key: str) -> dict[str, Any]:
        return {str(heir(s)): own for s, own in judgement.get(key, {}).items() if heir(s)}

    groups = ([sense for sense in group if sense in ids] for group in judgement.get("merged", []))
    return {
        "names": keyed("names"),
        "merged": [group for group in groups if group[1:]],
        "dropped": [heir(sense) for sense in judgement.get("dropped", []) if heir(sense)],
        "held": [sense for sense in judgement.get("held", []) if sense in ids],
        "seeded": {label: own for label, own in judgement.get("seeded", {}).items() if own in ids},
        "glosses": keyed("glosses"),
    }


def check_form(judgement: Mapping[str, Any]) -> None:
    """Raises one of Python's own errors for a judgement that no command has made."""
    groups, ids = judgement.get("merged", []), senses_of(dict(judgement))
    texts = [*judgement.get("names", {}).values(), *judgement.get("seeded", {})]
    texts += [text for own in judgement.get("glosses", {}).values() for text in own]
    if not all(type(sense) is int for sense in ids) or not all(type(t) is str for t in texts):
        raise ValueError("senses are numbers, and their names are text")
    if not all(groups) or sum(map(len, groups)) != len(set().union(*groups)):
        raise ValueError("a sense is merged twice, or none is")
