"""The lines that tell the user what was read, with every guess that a flag could overrule."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from dwsi_ppl.errors import printable

_MOST = 8  # items of one kind that are shown


@dataclass
class Account:
    """Readers append to the lists as they go. An item that is repeated is shown once."""

    formats: Counter[str] = field(default_factory=Counter)  # the number of files of each
    columns: list[str] = field(default_factory=list)
    date_sources: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    documents: int = 0
    unselected: int = 0  # rows of a table of uses whose target was not asked for

    def lines(self, span: str | None, sizes: Iterable[int] | None = None) -> list[str]:
        """`sizes` are the targets' numbers of uses, if there are targets."""
        files = [_count(number, f"{name} file") for name, number in self.formats.items()]
        counts = [_count(self.documents, "document")] if self.documents else []
        if sizes is not None:
            found = [size for size in sizes if size]
            counts.append(f"{_count(sum(found), 'use')} of {_count(len(found), 'target')}")
        if self.unselected:
            counts.append(f"leaving out {_count(self.unselected, 'row')} of other words")
        lines = [f"Read {', '.join(files) or 'a data frame'}: {', '.join(counts)}."]
        if self.columns:
            lines.append(f"Columns: {_some(self.columns, 2 * _MOST)}.")
        source = f", from {_some(self.date_sources)}" if self.date_sources else ""
        lines.append(f"Dates: {span}{source}." if span else "Dates: none, so the text is undated.")
        lines += list(dict.fromkeys(self.remarks))[:_MOST]
        return [printable(line) for line in lines]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _some(items: Iterable[str], most: int = _MOST) -> str:
    distinct = list(dict.fromkeys(items))
    return ", ".join(distinct[:most]) + (" and others" if distinct[most:] else "")
