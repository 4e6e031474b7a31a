"""EPUB books: their HTML chapters, in the order of the spine."""

import posixpath
from urllib.parse import unquote

from dwsi_ppl.corpus import archives
from dwsi_ppl.corpus.formats.documents import html
from dwsi_ppl.corpus.formats.running_text import RunningText
from dwsi_ppl.corpus.formats.xml_events import XmlParser
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError

_PAGES = (".xhtml", ".html", ".htm")


def text_of(file: File) -> str:
    text = RunningText(file.name)
    with archives.opened(file, "EPUB book") as archive:
        names = archive.namelist()
        if "META-INF/rights.xml" in names or "META-INF/sinf.xml" in names:
            raise InputError(f"{file.name}: the book is locked by DRM")
        chapters = sorted(name for name in names if name.endswith(_PAGES))
        if package := next((name for name in names if name.endswith(".opf")), None):
            (spine := _Spine(archives.part(file, archive, package))).parse()
            folder = posixpath.dirname(package)
            chapters = [posixpath.normpath(posixpath.join(folder, at)) for at in spine.chapters]
        for name in dict.fromkeys(chapters):
            html.add_page(archives.part(file, archive, name), text)
    return str(text)


class _Spine(XmlParser):
    def __init__(self, file: File) -> None:
        super().__init__(file)
        self._places, self.chapters = dict[str, str](), list[str]()

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if name == "item" and "html" in attributes.get("media-type", "html"):
            self._places[attributes["id"]] = unquote(attributes["href"])
        elif name == "itemref" and attributes["idref"] in self._places:
            self.chapters.append(self._places[attributes["idref"]])
