"""The judgements that need no refit: merging, naming and dropping senses, and undoing."""

from collections.abc import Sequence

from dwsi_ppl.errors import InputError
from dwsi_ppl.store.judgement import Judgement
from dwsi_ppl.store.run import Run


def merge(run: Run, target: str, senses: Sequence[int | str]) -> Run:
    """The merged sense keeps the name of its first member that has one."""
    ids = {sense_id(run, target, sense) for sense in senses}
    if len(ids) < 2:
        raise InputError("merging takes two or more different senses")
    judgement = run.judgement(target)
    members = sorted({member for sense in ids for member in judgement.members(sense)})
    names = {sense: name for sense, name in judgement.names.items() if sense not in members}
    if given := [judgement.names[sense] for sense in members if sense in judgement.names]:
        names[members[0]] = given[0]
    groups = [group for group in judgement.merged if not ids & set(group)]
    return run.with_judgement(
        target, judgement.amended(merged=sorted([*groups, members]), names=names)
    )


def rename(run: Run, target: str, sense: int | str, name: str) -> Run:
    judgement = run.judgement(target)
    names = judgement.names | {sense_id(run, target, sense): str(name)}
    return run.with_judgement(target, judgement.amended(names=names))


def drop(run: Run, target: str, sense: int | str) -> Run:
    sense, shown, judgement = (
        sense_id(run, target, sense),
        run.target(target),
        run.judgement(target),
    )
    if (shown.sense_ids[shown.known] == sense).all():
        raise InputError(f"without sense {sense}, '{target}' would have no use left")
    return run.with_judgement(
        target, judgement.amended(dropped=sorted([*judgement.dropped, sense]))
    )


def undo(run: Run, target: str | None) -> Run:
    """Forget the judgements of one target, or of all."""
    if target is None:
        return run.changed(judgements={})
    run.judgement(target)  # This raises if there is no such target.
    return run.with_judgement(target, Judgement())


def sense_id(run: Run, target: str, sense: int | str) -> int:
    """The id of the sense that has this id or name. Raises if there is none."""
    if (found := find_sense(run, target, sense)) is None:
        listed = ", ".join(map(str, run.target(target).senses.ids))
        raise InputError(f"'{target}' has no sense {sense!r}. Its senses are {listed}")
    return found


def find_sense(run: Run, target: str, sense: int | str) -> int | None:
    senses = run.target(target).senses
    by_name = {name.casefold(): n for n, name in zip(senses.ids, senses.names, strict=True) if name}
    by_number = {key: n for n in senses.ids for key in (n, str(n))}
    return (by_name | by_number).get(sense.strip().casefold() if isinstance(sense, str) else sense)
