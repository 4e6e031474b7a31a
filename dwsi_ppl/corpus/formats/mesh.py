"""The paper's gold labels: a citation's MeSH descriptors tell the sense of a target in it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from dwsi_ppl.corpus.columns import NAMES, SideColumns
from dwsi_ppl.corpus.formats.tables import read_side_table
from dwsi_ppl.corpus.options import FilePath, ReadOptions
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError

_COLUMNS = {
    "target": NAMES["target"],
    "sense": f"{NAMES['sense']} cui concept",
    "descriptor": "descriptor meshdescriptor descriptorui descriptorname mesh meshid ui",
}
Descriptors = dict[str, dict[str, str]]  # by lower-cased id or name, each target's sense


def read_descriptors(table: FilePath | None) -> Descriptors:
    descriptors: Descriptors = defaultdict(dict)
    if table is not None:
        file = File.named(table)
        for target, sense, name, line in read_side_table(file, SideColumns({}, _COLUMNS)).rows():
            if not (target and sense and name):
                raise InputError(f"{file.at(line)}: needs a target, a sense and a descriptor")
            if descriptors[name.lower()].setdefault(target, sense) != sense:
                raise InputError(f"{file.at(line)}: {name} stands for two senses of {target}")
    return dict(descriptors)


def with_mesh_targets(options: ReadOptions) -> ReadOptions:
    """Without a list of targets, those of the MeSH table are meant."""
    if options.mesh is None or options.target_forms:
        return options
    targets = [target for senses in read_descriptors(options.mesh).values() for target in senses]
    return replace(options, targets=targets)


def labels(headings: Iterable[tuple[str, str]], descriptors: Descriptors) -> list[dict[str, str]]:
    """The sense of each target that has exactly one of its descriptors among the headings."""
    found = defaultdict(list)
    for code, name in set(headings):
        senses = descriptors.get(name.lower(), {}) | descriptors.get(code.lower(), {})
        for target, sense in senses.items():
            found[target].append(sense)
    return [{"target": t, "sense": senses[0]} for t, senses in found.items() if len(senses) == 1]
