"""What was read, and how: every guess that the user might want to overrule."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from dwsi_ppl.errors import printable

_MOST = 8  # of one kind


@dataclass
class Account:
    formats: Counter[str] = field(default_factory=Counter)  # files
    columns: dict[str, None] = field(default_factory=dict)
    dates: dict[str, None] = field(default_factory=dict)  # where they come from
    remarks: dict[str, None] = field(default_factory=dict)
    documents: int = 0
    unselected: int = 0  # rows of a table of uses

    def lines(self, span: str | None, sizes: Iterable[int] | None = None) -> list[str]:
        """`sizes` are the targets' numbers of uses, if there are targets."""
        files = [_count(number, f"{name} file") for name, number in self.formats.items()]
        counts = [_count(self.documents, "document")] * bool(self.documents)
        if sizes is not None:
            found = [size for size in sizes if size]
            counts.append(f"{_count(sum(found), 'use')} of {_count(len(found), 'target')}")
        if self.unselected:
            counts.append(f"leaving out {_count(self.unselected, 'row')} of other words")
        lines = [f"Read {', '.join(files) or 'a data frame'}: {', '.join(counts)}."]
        if self.columns:
            lines.append(f"Columns: {_some(self.columns, 2 * _MOST)}.")
        source = f", from {_some(self.dates)}" * bool(self.dates)
        lines.append(f"Dates: {span}{source}." if span else "Dates: none, so the text is undated.")
        return [printable(line) for line in [*lines, *list(self.remarks)[:_MOST]]]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _some(items: Iterable[str], most: int = _MOST) -> str:
    listed = list(items)
    return ", ".join(listed[:most]) + (" and others" if listed[most:] else "")
