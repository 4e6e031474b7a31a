"""A Word document. Each kind of paragraph has a named style, so that all can be changed at once."""

import io

from dwsi_ppl.report.drafts.prose import Draft, paragraphs, printable

_HEADINGS = {"title": "Title", "headword": "Heading 1"}
# In points: the size of the type, the indent, and the space above.
_LAYOUT = {
    "note": (9, 0, 0),
    "sense": (11, 0, 10),
    "detail": (10, 14, 0),
    "subsense": (10, 14, 4),
    "quotation": (9.5, 28, 0),
}


def write(draft: Draft) -> bytes:
    import docx  # It is slow to import.
    from docx.enum.style import WD_STYLE_TYPE
    from docx.shared import Pt

    document, names = docx.Document(), dict(_HEADINGS)
    about = document.core_properties
    about.title, about.author, about.comments = printable(draft.title)[:255], "", ""
    for kind, (size, indent, above) in _LAYOUT.items():
        names[kind] = f"Entry {kind}"
        style = document.styles.add_style(names[kind], WD_STYLE_TYPE.PARAGRAPH)
        style.base_style, style.font.size = document.styles["Normal"], Pt(size)
        layout = style.paragraph_format
        layout.left_indent, layout.space_before, layout.space_after = Pt(indent), Pt(above), Pt(4)
    for kind, spans in paragraphs(draft):
        paragraph = document.add_paragraph(style=names[kind])
        for text, emphasis in spans:
            paragraph.add_run(text, {"bold": "Strong", "italic": "Emphasis"}.get(emphasis))
    document.save(content := io.BytesIO())
    return content.getvalue()
