"""Rich Text Format, by striprtf."""

import re
from dataclasses import replace

from dwsi_ppl.corpus import limits
from dwsi_ppl.corpus.archives import damage_named
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError

_UNSEEN = r"\{(?=[^{}]{0,300}\\(?:deleted|v)\b)[^{}]*\}"  # striprtf keeps deleted and hidden text.


def text_of(file: File) -> str:
    from striprtf.striprtf import rtf_to_text

    source = replace(file, encoding=file.encoding or "cp1252").whole_text()  # the format's default
    if not source.lstrip().startswith("{\\rtf"):
        raise InputError(f"{file.name}: not an RTF document")
    limits.check_braces(source, file.name)
    source = re.sub(_UNSEEN, "", source).replace("{\\super ", "{ ")
    with damage_named(file.name, "RTF document"):
        # The format writes a character beyond 16 bits as two halves.
        return rtf_to_text(source).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
