"""Reading a corpus: files go in, and a table of uses comes out. Start at `gather.gather`.

A use passes through these steps.

1. `inputs` lists the files, and `streams` turns each into text.
2. `formats` parses that into batches of rows, and `columns` says which column is which.
3. `intake` turns each batch into uses. It calls on `dates` for their years, and on `matching`
   to find the targets in the text.
4. `audit` finds the faults that show only across batches, and `use_store` keeps the uses by target.

`options` holds what the user asked for, `schema` the tables that come out, and `account` and
`bad_rows` what the user is told.

`formats/__init__.py` says how to add a file format.
"""
