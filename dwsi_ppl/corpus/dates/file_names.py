"""The date in the name of a file or its folder, told apart from a book's or a page's number."""

import re
import warnings
from collections import defaultdict
from collections.abc import Sequence

from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import DwsiWarning, InputError

_YEAR = r"1\d{3}|20\d\d"
# A year may go on into a date, or into a span such as 1990-1999, which counts as its first year.
_IN_NAME = re.compile(rf"(?i)(?<!\d)(?:(\d+) ?BC|({_YEAR})(?:[01]\d[0-3]\d|-(?:{_YEAR}))?(?!\d))")
_COHA = re.compile(rf"(?i)^((?:fic|mag|news|nf|acad|tvm?)_(?:{_YEAR}))_\d+")
_LABELLED = re.compile(
    r"(?i)(?:(?<![a-z])(?:pg|pp?|page|scan|img|image|no|nr|num|id|line|ebook|etext)[-_. ]?|#)\d+"
    r"(?![-_.]\d\d[-_.]\d\d)|^\d+-[08](?=\.txt)"
)
_DAY_FOLDERS = re.compile(rf"/(?:{_YEAR})/[01]\d/[0-3]\d/.*")
_DIGITS = re.compile(r"\d+")


class FileNameDates:
    def __init__(self, files: Sequence[File]) -> None:
        # Names that differ only in their numbers share a pattern. If one of them has a number that
        # cannot be a year, then that position holds a counter in all of them.
        self._counters: dict[str, set[int]] = defaultdict(set)
        self._warned = False
        folders = [{*file.path.absolute().parents} for file in files]
        self._shared = len(set.intersection(*folders))  # All the files lie in so many folders.
        for file in files:
            if not re.search(r"(?i)\d ?BC", name := file.path.name):
                numbers = enumerate(_DIGITS.findall(name))
                others = {at for at, number in numbers if len(number) < 6 and not _years(number)}
                self._counters[_DIGITS.sub("0", name)] |= others

    def of(self, file: File, book_number: str | None = None) -> str | None:
        """The date in the file's name, or else in that of the nearest folder that has one."""
        *folders, name = self._telling_parts(file)
        plain = self._without_numbers(name, book_number)
        names = [*(_LABELLED.sub("", folder) for folder in folders), plain]
        if not (found := [years for part in reversed(names) if (years := _years(part))]):
            self._warn_of(file, _years(name))
            return None
        years, folder = found[0], re.fullmatch(rf"({_YEAR})'?s?", folders[-1])
        if folder:  # The name may refine its folder's decade or century, but not contradict it.
            length = 100 if folder[0].endswith("00s") else 10
            agreeing = [year for year in years if 0 <= year - int(folder[1]) < length]
            years = agreeing or [*years, int(folder[1])]
        if len(years) > 1:
            raise InputError(
                f"{file.name}: its year could be {' or '.join(map(str, years))}. "
                "Give the dates with --metadata"
            )
        month = r"(0[1-9]|1[0-2])"
        pattern = rf"(?<!\d){years[0]}(?:[-_./]{month}(?:[-_./]([0-3]\d))?|{month}([0-3]\d))(?!\d)"
        rest = re.search(pattern, "/".join(names))
        return "-".join([str(years[0]), *filter(None, rest.groups() if rest else ())])

    def _telling_parts(self, file: File) -> tuple[str, ...]:
        """The end of its path: what the user's folder holds, what differs, and any 1890/01/05."""
        parts = file.path.absolute().parts
        day = _DAY_FOLDERS.search("/".join(parts))
        depths = 2, file.name.count("/") + 1, len(parts) - self._shared
        return parts[-max(*depths, day[0].count("/") if day else 0) :]

    def _without_numbers(self, name: str, book_number: str | None) -> str:
        counters, places = self._counters[_DIGITS.sub("0", name)], iter(range(len(name)))

        def kept(number: re.Match[str]) -> str:
            is_counter = next(places) in counters or number[0] == book_number
            return "" if is_counter and len(number[0]) == 4 else number[0]

        return _LABELLED.sub("", _COHA.sub(r"\1", _DIGITS.sub(kept, name)))

    def _warn_of(self, file: File, numbers: list[int]) -> None:
        if numbers and not self._warned:
            self._warned = True
            message = (
                f"{file.name} is read as undated: {numbers[0]} seems to be its number, and not its "
                "year. Give the dates with --metadata"
            )
            warnings.warn(message, DwsiWarning, stacklevel=2)


def _years(name: str) -> list[int]:
    return list(dict.fromkeys(int(year or f"-{bc}") for bc, year in _IN_NAME.findall(name)))
