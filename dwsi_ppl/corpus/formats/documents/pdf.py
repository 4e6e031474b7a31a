"""The text layer of a PDF, by PDFium."""

import re
import threading
import warnings
import zlib
from contextlib import closing, suppress

from dwsi_ppl.corpus import limits
from dwsi_ppl.corpus.archives import damage_named
from dwsi_ppl.corpus.formats.running_text import RunningText
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.features.normal_form import SOFT_HYPHEN

_HYPHENS = "[\x02\ufffe]"  # PDFium puts one of these where a line ended within a word.
_ONE_AT_A_TIME = threading.Lock()  # PDFium must not run on two threads.


def text_of(file: File) -> str:
    from pypdfium2 import PdfDocument

    content, text, blank = b"".join(file.chunks()), RunningText(file.name), 0
    _check_expansion(content, file)
    with _ONE_AT_A_TIME, damage_named(file.name, "PDF"), closing(PdfDocument(content)) as pdf:
        for page in pdf:
            with closing(page):
                layer = page.get_textpage().get_text_range()
            blank += not layer.strip()
            text.add(re.sub(_HYPHENS, SOFT_HYPHEN, layer).replace("\r\n", "\n") + "\n")
        pages = len(pdf)
    if blank == pages:
        raise InputError(f"{file.name}: a PDF with no text, such as a scan. Run OCR on it first")
    if 2 * blank >= pages:
        message = f"{file.name}: {blank:,} of its {pages:,} pages have no text, and may need OCR"
        warnings.warn(message, DwsiWarning, stacklevel=2)
    return str(text)


def _check_expansion(content: bytes, file: File) -> None:
    """PDFium sets no limit to what it inflates, so the streams are measured first."""
    size, unpacked = file.path.stat().st_size, 0
    for piece in content.split(b"endstream"):
        head, _, stream = piece.partition(b"stream")
        stream = b"" if re.search(rb"/Subtype\s*/Image", head) else stream.lstrip(b"\r\n")
        with suppress(zlib.error):
            while stream := zlib.decompressobj().decompress(stream, limits.most_bytes(size) + 1):
                unpacked += len(stream)
                limits.check_expansion(size, unpacked, file.name)
