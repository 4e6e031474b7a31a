"""TEI Lex-0, for schemas 0.9.3 to 0.9.5. The markup is in templates/lex0.xml."""

import re

from dwsi_ppl.files import safe_name
from dwsi_ppl.report.drafts.prose import CAVEAT, Draft, printable
from dwsi_ppl.report.templating import templates


def write(draft: Draft) -> bytes:
    template = templates.get_template("lex0.xml")
    text = template.render(draft=draft, caveat=CAVEAT, safe_name=safe_name, iso_date=_iso_date)
    return "".join(f"{printable(line)}\n" for line in text.split("\n")).encode()


def _iso_date(date: str) -> str | None:
    """None for one such as "400 BC", which then stands only as text. The schema has no year 0."""
    return date if re.fullmatch(r"(?!0000)\d{4}(-\d\d){0,2}", date) else None
