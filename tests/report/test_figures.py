import io

import matplotlib
import numpy as np
import pytest
from matplotlib.text import Text

from dwsi_ppl.errors import InputError
from dwsi_ppl.report.figures import target_figure
from dwsi_ppl.report.palette import colour
from tests.report.planted import MARKUP


def saved(figure, kind):
    file = io.BytesIO()
    figure.savefig(file, format=kind)
    return file.getvalue()


def texts(figure):
    figure.draw_without_rendering()
    return [text.get_text() for text in figure.findobj(Text)]


def test_the_figure_draws_the_tables(fit):
    figure = fit.plot("cell")
    shares, uses = figure.axes
    phone = fit.prevalence.query("target == 'cell' and sense == 2").dropna()
    sense = fit.senses.query("target == 'cell' and sense == 2").iloc[0]

    before, after, onset = (line for line in shares.lines if line.get_color() == colour(2))
    drawn = np.concatenate([before.get_xydata()[1:-1], after.get_xydata()[1:-1]])
    np.testing.assert_allclose(drawn, np.c_[phone.year + 4.5, phone.share])
    *_, band, interval = shares.collections
    assert {*band.get_paths()[0].vertices[:, 1]} == {*phone.low[3:], *phone.high[3:]}
    assert onset.get_xdata() == [sense.onset_year]
    assert [*interval.get_segments()[0][:, 0]] == [sense.onset_low, sense.onset_high]
    assert [bar.get_height() for bar in uses.patches] == [20, 20, 20, 0, 3, 20, 50, 50, 50, 50]
    assert {"Fewer than 5 uses", "No uses", "Onset, with 90% interval"} <= {*texts(figure)}


def test_users_text_is_drawn_as_typed(fit):
    figure = fit.rename(MARKUP, 2, "$a^2$ _b").plot(MARKUP)
    assert {MARKUP, "2. $a^2$ _b", "400 BC"} <= {*texts(figure)}
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        svg = saved(figure, "svg").decode()
    assert ">2. $a^2$ _b</text>" in svg
    assert "&lt;script&gt;alert(1)&lt;/script&gt; $x_$ &amp;amp;" in svg


def test_a_figure_shows_in_a_notebook_and_prints_without_pyplot(fit):
    figure = fit.plot("stone")
    assert figure.canvas.manager is None
    assert figure._repr_png_().startswith(b"\x89PNG")
    pdf = saved(figure, "pdf")
    assert b"/CIDFontType2" in pdf
    assert b"/Type3" not in pdf


def test_undated_senses_are_bars(awkward_run):
    (axes,) = target_figure(awkward_run, "cell").axes
    widths = [bar.get_width() for bar in axes.patches]
    assert widths == pytest.approx([163 / 283, 120 / 283], abs=0.02)


def test_many_senses_get_a_panel_each(awkward_run):
    figure = target_figure(awkward_run, "crowd")
    *panels, _ = figure.axes
    assert [axes.lines[0].get_color() for axes in panels] == [*map(colour, range(1, 17))]
    assert "Uses per period" in texts(figure)


@pytest.mark.parametrize(("name", "reason"), [("Éclair", "skipped"), ("sell", "no target 'sell'")])
def test_nothing_to_draw_says_why(fit, name, reason):
    with pytest.raises(InputError, match=reason):
        fit.plot(name)
