"""Which column of a user's table plays which role. The roles are the keys of `NAMES`."""

import re
import unicodedata
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from dwsi_ppl.corpus.account import Account
from dwsi_ppl.errors import DwsiWarning, InputError

# The usual names of each column, the likeliest first, without case, spaces or punctuation.
NAMES = {
    "id": "id identifier useid usageid instanceid sentenceid sentid uid",
    "target": "target targetword lemma headword term acronym",
    "year": "year publicationyear pubyear yr date publicationdate pubdate published datetime "
    "timestamp createdat createdutc created decade time period jahr année año anno datum fecha",
    "date": "date publicationdate pubdate published datetime timestamp createdat "
    "createdutc created datum fecha",
    "sense": "sense goldsense senseid senselabel gold goldlabel label cluster meaning",
    "document": "document documentid docid doc pmid file filename path",
    "left": "left leftcontext contextleft before",
    "word": "word form wordform token node kwic keyword hit match",
    "right": "right rightcontext contextright after",
    "text": "text context sentence fulltext content contents body snippet passage paragraph "
    "abstract selftext usage example quotation tokens",
    "source": "source",
    "start": "start indexestargettoken indicestargettoken",
    "end": "end",
}
HEADER_SEARCH = 50  # rows that may stand above a header
CARRIED = "+"  # stands before the name of any other column
MOST_CARRIED = 100
NONE = "none"  # for --columns, where a column is not what its name suggests
_VAGUE = (
    "keyword",
    "term",
    "match",
    "hit",
    "token",
    "form",
)  # A table of documents may have these.
Layout = dict[str, int]  # the position of the column that plays each role


def plain(name: str) -> str:
    """The name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFC", name).casefold())


@dataclass(frozen=True)
class Columns:
    """Finds the columns of a table of uses or documents, or says which one is missing."""

    mapping: Mapping[str, str]  # the user's --columns
    usual: Mapping[str, str] = field(default_factory=lambda: NAMES)
    carries: bool = True  # whether the other columns are read too
    account: Account = field(default_factory=Account)
    searching: bool = False  # whether there are targets to look for

    def recognise(self, header: Sequence[str]) -> Layout:
        """Match the header's names to roles, without any check."""
        names = [plain(name) for name in header]
        mapped = {role: plain(name) for role, name in self.mapping.items()}
        layout = {}
        for role, usual in self.usual.items():
            free = [name for name in usual.split() if name not in mapped.values()]
            wanted = [mapped[role]] if role in mapped else free
            if found := [name for name in wanted if name in names and name != NONE]:
                layout[role] = names.index(found[0])
        if "date" in layout and "year" not in self.mapping:
            layout.setdefault("year", layout["date"])
        return layout

    def find_header(self, rows: Sequence[Sequence[str]]) -> int:
        """The row that names most columns, or failing that the first of the widest."""
        known = [len(self.recognise(row).keys() - {"date"}) for row in rows]
        scores = known if max(known) else [sum(map(bool, row)) for row in rows]
        return scores.index(max(scores))

    def missing(self, layout: Layout) -> str | None:
        """A role that is needed and has no column, if there is one."""
        if "text" in layout or {"left", "right"} <= layout.keys():
            return None
        return "right" if "left" in layout else "left" if "right" in layout else "text"

    def layout(self, header: Sequence[str], place: str) -> Layout:
        """The checked roles of a header, and then its carried columns. Errors name `place`."""
        layout, names = self.recognise(header), [plain(name) for name in header]
        found = ", ".join(repr(name[:30]) for name in header[:20])
        for role, name in self.mapping.items():
            if role in self.usual and role not in layout and plain(name) != NONE:
                raise InputError(f"{place}: no column {name!r} for {role} among {found}")
        for role, position in layout.items():
            # In a concordance, a column of the user's may be named much like one of ours.
            is_ours = (
                self.usual is not NAMES and header.count(role) == 1 and header[position] == role
            )
            if names.count(names[position]) > 1 and role != "date" and not is_ours:
                raise InputError(f"{place}: two columns are called {header[position]!r}")
        if missing := self.missing(layout):
            message = f"{place}: no {missing!r} column among {found}"
            if self.usual is NAMES:
                message += f". If it has another name, add --columns {missing}=NAME"
            raise InputError(message)
        unused = {n.strip(): i for i, n in enumerate(header) if i not in layout.values()}
        unused = dict([pair for pair in unused.items() if pair[0]][:MOST_CARRIED])
        if unused and "year" in self.usual and not ("year" in layout or "year" in self.mapping):
            outcome = ", so it is read as undated" if "text" in self.usual else ""
            warnings.warn(
                f"{place}: no year column{outcome}. If one of "
                f"{', '.join(list(unused)[:20])} holds dates, add --columns year=NAME",
                DwsiWarning,
                stacklevel=2,
            )
        self._report({role: header[at].strip() for role, at in layout.items()}, place)
        return layout | {CARRIED + name: at for name, at in unused.items() if self.carries}

    def _report(self, taken: dict[str, str], place: str) -> None:
        """Record which column was taken for each role, and warn of a doubtful one."""
        for role, name in taken.items():
            if not role.startswith(CARRIED) and (role != "date" or name != taken.get("year")):
                self.account.columns.append(
                    role if plain(name) == role else f"{role} from '{name}'"
                )
        if "year" in taken:
            self.account.date_sources.append(f"the column '{taken['year']}'")
        roles = [role for role in ("target", "word") if role in taken]
        is_guess = self.searching and "left" not in taken and not {*roles} & {*self.mapping}
        if is_guess and roles and all(plain(taken[role]) in _VAGUE for role in roles):
            message = (
                f"{place}: the column '{taken[roles[0]]}' makes this a table of uses, one a row. "
                f"To search its text instead, add --columns {'=none,'.join(roles)}=none"
            )
            warnings.warn(message, DwsiWarning, stacklevel=2)


@dataclass(frozen=True)
class SideColumns(Columns):
    """The columns of a table beside the corpus, such as its metadata, gold labels or seeds."""

    carries: bool = False
    optional: tuple[str, ...] = ()

    def missing(self, layout: Layout) -> str | None:
        return next((role for role in self.usual if role not in (*layout, *self.optional)), None)
