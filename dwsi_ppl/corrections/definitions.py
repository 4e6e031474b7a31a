"""Having a chat model draft each sense's definition from its uses."""

import re
import warnings
from collections.abc import Sequence

from dwsi_ppl.corrections.chat import Chat
from dwsi_ppl.corrections.no_refit import define
from dwsi_ppl.errors import DwsiWarning, InputError, log
from dwsi_ppl.features.substitutes import forms_of
from dwsi_ppl.findings.target import Target
from dwsi_ppl.report.quotations import Quoter
from dwsi_ppl.store.run import Run

_QUOTED, _LONGEST = 8, 400  # uses of a sense, and characters of its definition
_JOINERS = "\u200c\u200d"  # They are invisible, but Persian and Indic spelling needs them.
_QUESTION = """These sentences all use the word "{word}" in one sense.

{sentences}
{synonyms}
Write a dictionary definition of "{word}" in this sense, in the language of the sentences. \
Use at most 20 words, and give only the definition."""


def describe(run: Run, chat: Chat, targets: Sequence[str], again: bool) -> Run:
    """If the server fails or the user interrupts, the drafts so far are kept, with a warning."""
    for name in targets:
        _ = run.target(name).senses  # This says why, if it has none.
    drafted = 0
    for target in map(run.target, dict.fromkeys(targets)) if targets else run.fitted_targets():
        known = run.judgement(target.name).shown_definitions
        for index, sense in enumerate(target.senses.ids):
            is_wanted = sense not in known or (again and known[sense].written_by)
            if not (is_wanted and (target.assigned == index).any()):
                continue
            try:
                answer = chat.answer(_question(run, target, index))
            except (InputError, KeyboardInterrupt) as error:
                if not drafted:
                    raise
                message = f"{str(error) or 'interrupted'}. The drafts so far are kept"
                message += "" if again else ", and the same command goes on"
                warnings.warn(message, DwsiWarning, stacklevel=3)
                return run
            if text := _definition(answer or "", target):
                run, drafted = define(run, target.name, sense, text, chat.model), drafted + 1
                log.info(f"{target.name} {sense}: {text}")
            else:
                message = f"{target.name}: {chat.model} gave no short definition of sense {sense}"
                warnings.warn(message, DwsiWarning, stacklevel=3)
    return run


def _question(run: Run, target: Target, index: int) -> str:
    quoter = Quoter(target, index, run.about.language or "en")
    sentences = "\n".join(f"- {use.text}" for use in quoter.over_time(_QUOTED))
    row = run.tables["senses"].filter(target=target.name, sense=target.senses.ids[index])
    near = ", ".join(row["substitutes"].item().split()[:5])
    synonyms = f"\nIn them, it is close to: {near}.\n" if near else ""
    return _QUESTION.format(word=target.headword, sentences=sentences, synonyms=synonyms)


def _definition(answer: str, target: Target) -> str | None:
    """The first line that does more than introduce the answer, without its label or quotes."""
    labels = "|".join(map(re.escape, ["definition", *forms_of(target.uses)]))
    lines = (
        re.sub(rf'(?i)^\W*(?:{labels})"?\s*:', "", line.replace("**", "")).strip()
        for line in answer.splitlines()
    )
    text = next((line for line in lines if line and not line.endswith(":")), "")
    text = "".join(c for c in " ".join(text.split()) if c.isprintable() or c in _JOINERS)
    text = re.sub('^["“]([^"“”]*)["”]$', r"\1", text)
    return text if len(text) <= _LONGEST else None
