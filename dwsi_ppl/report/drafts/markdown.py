"""CommonMark."""

import re

from dwsi_ppl.report.drafts.prose import Draft, Span, paragraphs

_PREFIXES = {"title": "# ", "headword": "## ", "quotation": "> "}
_MARKS = {"": "", "bold": "**", "italic": "*"}
# These have a meaning in some dialect of Markdown. Many viewers also make links of addresses.
_SPECIAL = re.compile(r"[\\`*_{}\[\]<>#|~^$&@]|:(?=\S)|(?<=www)\.")
_OPENS_A_LIST = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)])")


def write(draft: Draft) -> bytes:
    lines = (
        _PREFIXES.get(style, "") + _OPENS_A_LIST.sub(r"\1\\\2", "".join(map(_span, spans)).strip())
        for style, spans in paragraphs(draft)
    )
    return ("\n\n".join(lines) + "\n").encode()


def _span(span: Span) -> str:
    mark = _MARKS[span.emphasis]
    return mark + _SPECIAL.sub(r"\\\g<0>", span.text.strip() if mark else span.text) + mark
