from dwsi_ppl.corpus.columns import Columns
from dwsi_ppl.corpus.formats.delimited import read_delimited
from dwsi_ppl.corpus.formats.typed import read_parquet


def read(files, options):
    columns = Columns(options.mapping)
    return options, (
        batch
        for file in files
        for batch in (read_parquet if file.suffix == ".parquet" else read_delimited)(file, columns)
    )
