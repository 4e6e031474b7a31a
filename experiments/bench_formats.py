"""Do the time and memory of `dwsi extract` grow linearly, in each format of documents?

python experiments/bench_formats.py [--words 200000]

The State of the Union addresses are written as one file of each format, and then ten times as long.
"""

import sys
import tempfile
import textwrap
import time
from collections.abc import Callable
from html import escape
from itertools import cycle, islice
from pathlib import Path
from subprocess import DEVNULL
from zipfile import ZIP_DEFLATED, ZipFile

sys.path.insert(0, str(Path(__file__).parents[1]))

import matplotlib
import psutil
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from experiments import addresses
from experiments.command import at_least, parser_for, run_command

PARAGRAPH = 200  # words
Writer = Callable[[Path, list[str]], object]


def marked(around: str, each: str, member: str = "") -> Writer:
    def write(path: Path, paragraphs: list[str]) -> None:
        text = around.replace("…", "".join(each.replace("…", p) for p in paragraphs))
        if not member:
            path.write_text(text, encoding="utf-8")
            return
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:
            archive.writestr(member, text)

    return write


def alto(path: Path, paragraphs: list[str]) -> None:
    lines = ["".join(f'<String CONTENT="{word}"/>' for word in p.split()) for p in paragraphs]
    marked("<alto>…</alto>", "<TextLine>…</TextLine>")(path, lines)


def pdf(path: Path, paragraphs: list[str]) -> None:
    with matplotlib.rc_context({"pdf.use14corefonts": True}), PdfPages(path) as pages:
        for first in range(0, len(paragraphs), 10):
            text = textwrap.fill(" ".join(paragraphs[first : first + 10]), 400)
            (figure := Figure()).text(0, 0, text, size=2, parse_math=False)
            pages.savefig(figure)


WRITERS: dict[str, Writer] = {
    "txt": marked("…", "…\n"),
    "docx": marked(
        "<w:d xmlns:w='w'>…</w:d>", "<w:p><w:r><w:t>…</w:t></w:r></w:p>", "word/document.xml"
    ),
    "pdf": pdf,
    "html": marked("<html>…</html>", "<p>…</p>"),
    "epub": marked("<html>…</html>", "<p>…</p>", "a.xhtml"),
    "rtf": marked("{\\rtf1 …}", "…\\par\n"),
    "alto": alto,
    "tei": marked("<TEI><text><body>…</body></text></TEI>", "<div><p>…</p></div>"),
    "ris": marked("…", "TY  - JOUR\nPY  - 1999\nAB  - …\nER  - \n"),
    "ciw": marked("FN Export\nVR 1.0\n…", "PT J\nPY 1999\nAB …\nER\n"),
    "bib": marked("…", "@article{key, year = 1999, abstract = {…}}\n"),
}


def cost(path: Path) -> str:
    dwsi = Path(sys.executable).with_name("dwsi")
    command = [str(dwsi), "extract", str(path), "--targets", "the people"]
    began = time.perf_counter()
    process = psutil.Popen([*command, "--out", f"{path}.tsv"], stdout=DEVNULL, stderr=DEVNULL)
    peak = 0
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    seconds = time.perf_counter() - began
    return "failed" if process.returncode else f"{seconds:.1f} s, {peak >> 20} MB"


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--words", type=at_least(PARAGRAPH), default=200_000)
    size = parser.parse_args().words
    text = " ".join(addresses.documents()["text"]).encode("ascii", "ignore").decode()
    words = cycle(escape(text).split())
    paragraphs = [" ".join(islice(words, PARAGRAPH)) for _ in range(10 * size // PARAGRAPH)]
    print(f"| Format | {size:,} words | {10 * size:,} words |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for ending, write in WRITERS.items():
            costs: list[str] = []
            for part in paragraphs[: len(paragraphs) // 10], paragraphs:
                write(path := Path(folder, f"{len(costs)}_1999.{ending}"), part)
                costs.append(cost(path))
            print(f"| {ending} | {' | '.join(costs)} |", flush=True)


if __name__ == "__main__":
    run_command(main)
