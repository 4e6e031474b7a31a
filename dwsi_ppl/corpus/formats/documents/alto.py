"""ALTO, in which libraries keep the OCR of their pages."""

from dwsi_ppl.corpus.formats.running_text import RunningText
from dwsi_ppl.corpus.formats.xml_events import XmlParser
from dwsi_ppl.corpus.streams import File

ROOT = "alto"
_MARGINS = {"TopMargin", "BottomMargin", "LeftMargin", "RightMargin"}


def text_of(file: File) -> str:
    (parser := _AltoParser(file)).parse()
    return str(parser.text)


class _AltoParser(XmlParser):
    def __init__(self, file: File) -> None:
        super().__init__(file)
        self.text, self._is_joined = RunningText(file.name), False

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if name == "String" and _MARGINS.isdisjoint(self.open):
            part, whole = attributes.get("SUBS_TYPE"), attributes.get("SUBS_CONTENT")
            # Each part of a hyphenated word may spell out the whole, which counts once.
            if not (part == "HypPart2" and self._is_joined):
                is_whole = part == "HypPart1" and whole
                self.text.add(f" {whole if is_whole else attributes.get('CONTENT', '')}")
            self._is_joined = part == "HypPart1" and bool(whole)
        elif name == "HYP" and not self._is_joined:
            self.text.add("-")
        elif name == "TextLine":
            self.text.add("\n")
