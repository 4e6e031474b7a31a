import csv

import pandas as pd
import pytest

from dwsi_ppl.corpus.gather import read_uses


@pytest.fixture
def documents(tmp_path):
    path = tmp_path / "documents.csv"
    path.write_text('id,year,text\n-a,1999,=SUM(1) bank @home\nb,2000,\'+1 Bank - "so"\n')
    return path


@pytest.mark.parametrize("name", ["uses.tsv", "uses.parquet"])
def test_extracted_uses_read_back_unchanged(dwsi, documents, tmp_path, name):
    done = dwsi("extract", documents, "--targets", "bank,cell", "--out", tmp_path / name)
    assert (done.status, done.err.splitlines()[-1]) == (0, "warning: no uses of cell")
    pd.testing.assert_frame_equal(read_uses(tmp_path / name), read_uses(documents, targets="bank"))


def test_would_be_formulas_open_as_text(dwsi, documents, tmp_path):
    out = tmp_path / "uses.tsv"
    dwsi("extract", documents, "--targets", "bank", "--case-sensitive", "--out", out)
    (row,) = csv.DictReader(out.read_text().splitlines(), delimiter="\t")
    assert (row["id"], row["left"], row["right"]) == ("'-a:1", "'=SUM(1)", "'@home")


def test_bad_rows_stop_the_command_or_are_listed_beside_its_output(dwsi, documents, tmp_path):
    documents.write_text(documents.read_text() + "c,soon,a bank\n")
    command = "extract", documents, "--targets", "bank", "--out", tmp_path / "uses.tsv"
    stopped = dwsi(*command)
    assert (stopped.status, (tmp_path / "uses.tsv").exists()) == (2, False)
    assert "documents.csv, line 4: cannot tell the year of 'soon'" in stopped.err
    assert "listed in" in dwsi(*command, "--skip-bad-rows").out
    assert (tmp_path / "uses.bad_rows.tsv").read_text().splitlines()[1:] == [
        "documents.csv\t4\tcannot tell the year of 'soon'\ta bank"
    ]


def test_export_to_word_usage_graphs_needs_a_new_folder(dwsi, documents, tmp_path):
    command = "extract", documents, "--targets", "bank", "--to", "wug", "--out", tmp_path / "wug"
    assert dwsi(*command).status == 0
    assert read_uses(tmp_path / "wug").word.tolist() == ["bank", "Bank"]
    assert "is in use" in dwsi(*command).err


def test_an_input_is_never_overwritten(dwsi, documents, tmp_path):
    path = documents.rename(tmp_path / "documents.tsv")
    refused = dwsi("extract", path, "--targets", "bank", "--out", path)
    assert refused.status == 2
    assert path.read_text().startswith("id,year,text")
