"""What a notebook shows of a fit."""

from dwsi_ppl.report.profiles import profiles, ranked
from dwsi_ppl.report.templating import templates
from dwsi_ppl.store.run import Run

_MOST_TARGETS = 10


def summary_html(run: Run) -> str:
    """The most changed targets and their senses, with no script or style sheet."""
    shown = profiles(run, ranked(run)[:_MOST_TARGETS])
    return templates.get_template("summary.html").render(run=run, profiles=shown)
