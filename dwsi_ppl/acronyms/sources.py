"""Telling what kind of input `predict` was given."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from dwsi_ppl.acronyms.dictionary import Dictionary
from dwsi_ppl.acronyms.examples import Example, from_uses, is_json, read_examples, with_headwords
from dwsi_ppl.acronyms.plain_text import find_acronyms, find_in_documents
from dwsi_ppl.acronyms.records import open_file
from dwsi_ppl.acronyms.texts import holds_documents, read_texts
from dwsi_ppl.corpus.columns import Columns
from dwsi_ppl.corpus.formats.registry import guess_format
from dwsi_ppl.corpus.gather import Inputs
from dwsi_ppl.corpus.intake import Intake
from dwsi_ppl.corpus.options import ReadOptions


def read_any(
    inputs: Inputs, dictionary: Dictionary, reading: dict[str, Any]
) -> tuple[list[Example], bool]:
    """The examples, and whether their expansions are definitions that the text gives."""
    options = ReadOptions(**reading)
    if isinstance(inputs, list | tuple) and len(inputs) == 1:
        inputs = inputs[0]
    if isinstance(inputs, str | os.PathLike) and not Path(inputs).is_dir():
        file = replace(open_file(inputs), encoding=options.encoding)
        if is_json(inputs) and re.search(r'"acronym"\s*:', file.head()):
            return with_headwords(read_examples(inputs), dictionary), False
        if (options.format or guess_format(file, Columns(options.mapping))) == "text":
            return find_acronyms("".join(file.texts()), dictionary), True
    if holds_documents(inputs, options):
        return find_in_documents(read_texts(inputs, Intake(options)), dictionary), True
    examples = with_headwords(from_uses(inputs, **reading), dictionary)
    return examples, examples[0].is_mined
