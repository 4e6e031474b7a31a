"""A user's merges and names. They are kept beside the fit, which stays as it was."""

from collections.abc import Sequence
from typing import Any

from dwsi_ppl.errors import InputError
from dwsi_ppl.store.run import Run


def merged(run: Run, target: str, senses: Sequence[int]) -> Run:
    ids = _checked(run, target, senses)
    if len(ids) < 2:
        raise InputError("merging takes two or more different senses")
    judgement = run.judgements.get(target, {})
    groups, names = judgement.get("merged", []), dict(judgement.get("names", {}))
    joined = ids.union(*(group for group in groups if ids & set(group)))
    if given := [names.pop(str(sense)) for sense in sorted(joined) if str(sense) in names]:
        names[str(min(joined))] = given[0]
    groups = [group for group in groups if not ids & set(group)] + [sorted(joined)]
    return _with(run, target, {"merged": sorted(groups), "names": names})


def renamed(run: Run, target: str, sense: int, name: str) -> Run:
    (sense,) = _checked(run, target, [sense])
    judgement = run.judgements.get(target, {})
    names = judgement.get("names", {}) | {str(sense): str(name)}
    return _with(run, target, judgement | {"names": names})


def undone(run: Run, target: str | None) -> Run:
    if target is not None:
        run.target(target)
    kept = {name: given for name, given in run.judgements.items() if target not in (None, name)}
    return run.with_judgements(kept)


def _checked(run: Run, target: str, senses: Sequence[int]) -> set[int]:
    known = run.fitted(target).senses.ids
    for sense in senses:
        if sense not in known:
            listed = ", ".join(map(str, known))
            raise InputError(f"'{target}' has no sense {sense!r}. Its senses are {listed}")
    return set(map(int, senses))


def _with(run: Run, target: str, judgement: dict[str, Any]) -> Run:
    return run.with_judgements(run.judgements | {target: judgement})
