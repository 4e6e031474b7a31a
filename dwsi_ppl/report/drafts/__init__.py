"""Drafts of dictionary entries, as files. A format is a function from a `Draft` to its bytes."""

from collections.abc import Sequence
from pathlib import Path

from dwsi_ppl.errors import InputError
from dwsi_ppl.report import wording
from dwsi_ppl.report.drafts import latex, markdown, tei, word
from dwsi_ppl.report.drafts.prose import Draft
from dwsi_ppl.report.entry import entry
from dwsi_ppl.report.profiles import profiles
from dwsi_ppl.store.run import Run

FORMATS = {".md": markdown.write, ".docx": word.write, ".tex": latex.write, ".xml": tei.write}


def draft(run: Run, targets: Sequence[str], path: Path) -> bytes:
    """In the format that the `path` names. Without `targets`, it has all that were fitted."""
    if (write := FORMATS.get(path.suffix.lower())) is None:
        raise InputError(f"an entry is written as {', '.join(FORMATS)}, and not as {path}")
    for name in targets:
        _ = run.target(name).senses  # This says why, if it has none.
    fitted = run.tables["targets"].filter(status="ok")["target"]
    if not (names := [*dict.fromkeys(targets)] or sorted(fitted, key=str.casefold)):
        raise InputError("the run has no fitted target")
    entries = [entry(run, profile) for profile in profiles(run, names)]
    title = run.about.title or wording.title(run.about.texts)
    return write(Draft(title, run.about.language or "und", run.about.texts, entries))
