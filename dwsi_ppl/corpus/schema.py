"""The tables that reading produces."""

import polars as pl

USES = pl.Schema(
    {
        "id": pl.String,
        "target": pl.String,
        "year": pl.Int32,
        "sense": pl.String,
        "document": pl.String,
        "left": pl.String,
        "word": pl.String,
        "right": pl.String,
        "source": pl.String,
        "start": pl.Int64,  # of the word, in characters from the start of its document
        "end": pl.Int64,
        "row": pl.Int64,  # position in the whole input
    }
)
GAPS = ("space_before", "space_after")  # whether white space stood on each side of the word
BAD_ROWS = pl.Schema({"file": pl.String, "line": pl.Int64, "cause": pl.String, "text": pl.String})
FRAME = "the data frame"  # stands for the file name of input that had no file
