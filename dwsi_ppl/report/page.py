"""The report: one HTML file that asks nothing of the network."""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path
from typing import Any

from plotly.offline import get_plotlyjs

from dwsi_ppl.files import replacing
from dwsi_ppl.findings import table_dates
from dwsi_ppl.findings.certainty import CONFIDENT
from dwsi_ppl.report import gold, reader, wording
from dwsi_ppl.report.chapters import chapter
from dwsi_ppl.report.chart_data import chart_data
from dwsi_ppl.report.profiles import profiles, ranked
from dwsi_ppl.report.templating import templates
from dwsi_ppl.report.timeline import THIN
from dwsi_ppl.store.run import Run

_SCRIPTS = ("charts", "sparklines", "table", "files", "saving", "marks", "reader", "navigation")


def write_report(run: Run, path: Path) -> None:
    most_listed = reader.allowance(run.tables["senses"]["uses"].to_numpy())
    chapters = [chapter(run, profile, most_listed) for profile in profiles(run, ranked(run))]
    scripts = [get_plotlyjs(), *(_asset(f"{name}.js") for name in _SCRIPTS)]
    page = templates.get_template("page.html").generate(
        run=run,
        title=run.about.title or wording.title(run.about.texts),
        chapters=chapters,
        charts=[chart_data(each) for each in chapters],
        by_substitutes=run.about.settings.lm or run.about.settings.corpus_model,
        ranking=_ranking(run),
        scores=gold.scores,
        thin=THIN,
        confident=CONFIDENT,
        style=_asset("report.css"),
        scripts=scripts,
        policy=_policy(scripts),
    )
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(page)


def _ranking(run: Run) -> list[tuple[str, list[dict[str, Any]]]]:
    """The rows of each kind that `discover` left with the run."""
    if "ranking" not in run.corpus:
        return []
    kinds = table_dates.counted(run.corpus["ranking"], run.unit).partition_by("kind")
    return [(rows["kind"][0], rows.rows(named=True)) for rows in kinds]


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _policy(scripts: list[str]) -> str:
    """A Content-Security-Policy under which only these scripts run, and nothing is fetched."""
    digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()) for script in scripts)
    allowed = " ".join(f"'sha256-{digest.decode()}'" for digest in digests)
    return (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
