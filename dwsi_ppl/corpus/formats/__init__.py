"""A reader for each file format. `guessing` tells a file's format, and `registry` calls its reader.

A reader is a function `(file, columns)` that yields batches. A batch is a polars frame of text,
with a row for each use or document. It has `file`, `line`, and whichever columns of
`columns.NAMES` the format knows. A row with a `cause` is a bad row. Documents may also list
`lemmas` and `tags` by word, and `senses` by target.

To add a format, write its reader (`lines.read_scan` is the shortest), enter it in
`registry.READERS`, and enter its file ending in `guessing.SUFFIXES`. A plain table goes into
`tables` instead, so that it serves for seeds and metadata too. If a metadata table may date its
files, add it to `registry._DATE_SOURCES`. Then name it in the help of `--format` in cli/reading.py.
A format whose file is one document needs only a function in `documents/`, which returns its text.
"""
