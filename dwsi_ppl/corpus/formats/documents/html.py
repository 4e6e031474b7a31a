"""The text that a browser would show, without menus. lxml parses it as browsers do."""

import re
from collections.abc import Mapping

from dwsi_ppl.corpus import limits
from dwsi_ppl.corpus.formats.running_text import RunningText
from dwsi_ppl.corpus.formats.xml_events import as_declared
from dwsi_ppl.corpus.streams import File

_UNSEEN = {"title", "script", "style", "template", "noscript", "nav", "svg", "select", "rt", "rp"}
_INLINE = """
a abbr b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q rb ruby s samp small span
strike strong sub sup time tt u var wbr
"""
_WITHIN_WORDS = {*_INLINE.split(), *_UNSEEN}  # Any other element parts words.
_DEEPEST = 10 * limits.NESTING  # Pages leave many elements open.


def text_of(file: File) -> str:
    add_page(file, text := RunningText(file.name))
    return str(text)


def add_page(file: File, text: RunningText) -> None:
    from lxml import etree

    if page := as_declared(file).whole_text().strip():
        parser = etree.HTMLParser(target=_Page(file, text), huge_tree=True, encoding="utf-8")
        etree.fromstring(page.encode(), parser)


class _Page:
    """The parser calls these methods, and builds no tree."""

    def __init__(self, file: File, text: RunningText) -> None:
        self._file, self._text, self._is_shown = file, text, [True]  # for each open element

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        is_hidden = tag in _UNSEEN or "hidden" in attributes
        self._is_shown.append(self._is_shown[-1] and not is_hidden)
        limits.check_nesting(len(self._is_shown), self._file.name, _DEEPEST)
        if tag == "sup":
            self._text.start_superscript()
        elif tag not in _WITHIN_WORDS:
            self._text.add("\n")

    def end(self, tag: str) -> None:
        self._is_shown.pop()
        if tag not in _WITHIN_WORDS and tag != "br":
            self._text.add("\n")

    def data(self, text: str) -> None:
        if self._is_shown[-1]:
            self._text.add(re.sub(r"[ \t\f]+", " ", text))

    def close(self) -> None:
        """The page has ended."""
