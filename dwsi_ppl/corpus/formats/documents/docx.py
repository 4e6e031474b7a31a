"""Word documents, as they read with all changes accepted: the body, and then its notes.

python-docx would pass over tracked insertions, text boxes and footnotes.
"""

from dwsi_ppl.corpus import archives
from dwsi_ppl.corpus.formats.running_text import RunningText
from dwsi_ppl.corpus.formats.xml_events import XmlParser
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError
from dwsi_ppl.features.normal_form import SOFT_HYPHEN

_PARTS = ("word/document", "word/footnotes", "word/endnotes")
_CHARACTERS = {"p": "\n", "br": "\n", "cr": "\n", "tab": " ", "noBreakHyphen": "-"}
_CHARACTERS |= {"softHyphen": SOFT_HYPHEN, "txbxContent": "\n"}
_LEFT_OUT = {"del", "moveFrom", "Fallback", "rt", "tabs"}  # A fallback repeats a text box.


def text_of(file: File) -> str:
    text = RunningText(file.name)
    with archives.opened(file, "Word document") as archive:
        names = [n for part in _PARTS for n in archive.namelist() if n.startswith(part)]
        if not names:
            raise InputError(f"{file.name}: not a Word document, as it has no word/document.xml")
        for name in names:
            _WordParser(archives.part(file, archive, name), text).parse()
    return str(text)


class _WordParser(XmlParser):
    def __init__(self, file: File, text: RunningText) -> None:
        super().__init__(file)
        self._text = text
        self.listen(True)

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if name in _CHARACTERS and _LEFT_OUT.isdisjoint(self.open):
            self._text.add(_CHARACTERS[name])
        elif name == "vertAlign" and "superscript" in attributes.values():
            self._text.start_superscript()

    def end(self, name: str) -> None:
        if name == "p":
            self._text.add("\n")

    def characters(self, text: str) -> None:
        if self.open[-1] == "t" and _LEFT_OUT.isdisjoint(self.open):
            self._text.add(text)
