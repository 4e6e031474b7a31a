import subprocess
import sys

import pytest

from dwsi_ppl.report import page


def test_the_command_writes_a_report_without_jax(fit, tmp_path):
    fit.save(tmp_path)
    code = "import atexit, sys; atexit.register(lambda: print('jax' in sys.modules))\n"
    code += "from dwsi_ppl.cli import main; main(sys.argv[1:])"
    done = subprocess.run(
        [sys.executable, "-c", code, "report", tmp_path], capture_output=True, text=True, check=True
    )
    assert done.stdout.split()[-1] == "False"
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "4 words, 534 uses and 5 senses, 400 BC–AD 1999." in html
    assert "<h2>Uses per million words" not in html


def test_a_failure_leaves_the_earlier_report(run, tmp_path, monkeypatch):
    def fail(_):
        raise MemoryError

    path = tmp_path / "report.html"
    path.write_text("earlier")
    monkeypatch.setattr(page.gold, "scores", fail)  # called halfway through the page
    with pytest.raises(MemoryError):
        page.write_report(run, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
