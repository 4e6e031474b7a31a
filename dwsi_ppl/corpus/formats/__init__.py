"""A reader per format. Each yields batches: polars frames of text, a row per use or document.

A batch has `file`, `line` and whichever columns of `columns.NAMES` its format knows. A row with
a `cause` is a bad row. Documents may also list `lemmas` and `tags` by word, and `senses` by target.
"""
