"""The judgements that need no refit: merging, naming and dropping senses, and undoing."""

from collections.abc import Sequence

from dwsi_ppl.errors import InputError, log
from dwsi_ppl.findings.target import Target
from dwsi_ppl.store.judgement import Definition, Judgement, name_key
from dwsi_ppl.store.run import Run


def merge(run: Run, target: str, senses: Sequence[int | str]) -> Run:
    ids = {sense_id(run, target, sense) for sense in senses}
    if len(ids) < 2:
        raise InputError("merging takes two or more different senses")
    judgement = run.judgement(target)
    members = sorted({member for sense in ids for member in judgement.members(sense)})
    groups = [group for group in judgement.merged if not ids & set(group)]
    return run.with_judgement(target, judgement.amended(merged=sorted([*groups, members])))


def rename(run: Run, target: str, sense: int | str, name: str) -> Run:
    sense, judgement = sense_id(run, target, sense), run.judgement(target)
    if others := _senses_called(run.target(target).whole, str(name)) - {sense}:
        raise InputError(
            f"'{name}' stands for sense {min(others)} of '{target}'. Choose another name"
        )
    return run.with_judgement(target, judgement.with_name(sense, str(name)))


def define(run: Run, target: str, sense: int | str, text: str, model: str | None = None) -> Run:
    """An empty text takes the definition away. A draft names the `model` that wrote it."""
    sense, judgement = sense_id(run, target, sense), run.judgement(target)
    text, leaving = " ".join(text.split()), [sense] if text.strip() else judgement.members(sense)
    definitions = {s: each for s, each in judgement.definitions.items() if s not in leaving}
    if text:
        definitions[sense] = Definition(text, model, model and text)
    return run.with_judgement(target, judgement.amended(definitions=definitions))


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
    for name in run.judgements if target is None else [target]:
        run = run.with_judgement(name, Judgement())
    return run


def sense_id(run: Run, target: str, sense: int | str, with_dropped: bool = False) -> int:
    """The id of the sense that has this id or name. Raises if there is none."""
    if (found := find_sense(run, target, sense, with_dropped)) is None:
        listed = ", ".join(map(str, run.target(target).senses.ids))
        raise InputError(f"'{target}' has no sense {sense!r}. Its senses are {listed}")
    return found


def find_sense(run: Run, target: str, sense: int | str, with_dropped: bool = False) -> int | None:
    """Raises if the name fits two senses, as one from a dictionary can."""
    shown = run.target(target)
    found = sorted(_senses_called(shown.whole if with_dropped else shown, str(sense)))
    if len(found) > 1:
        which = " and ".join(map(str, found))
        raise InputError(f"'{sense}' is the name of senses {which} of '{target}'. Give an id")
    return found[0] if found else None


def _senses_called(target: Target, text: str) -> set[int]:
    """The sense that has this id, or else all that have this name."""
    senses, key = target.senses, name_key(text)
    named = zip(senses.ids, senses.names, strict=True)
    by_id = {sense for sense in senses.ids if str(sense) == key}
    by_name = {sense for sense, name in named if name and name_key(name) == key}
    if by_id and by_name - by_id:
        log.info(
            f"{target.name}: {key} is taken as an id. The sense of that name is {min(by_name)}."
        )
    return by_id or by_name
