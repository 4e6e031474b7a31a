"""A matplotlib figure that needs no pyplot, and on which users' text shows as typed."""

import io
import textwrap
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

TITLE, TEXT, SMALL = 12, 8.5, 7.5  # points
# Fonts for the scripts that matplotlib's own lacks.
_FALLBACKS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Noto Sans Devanagari",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
)


class Canvas(Figure):
    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context({"pdf.fonttype": 42}):  # publishers refuse the default, Type 3
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        """Without pyplot, a notebook does not know how to show a figure."""
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def as_typed(size: float) -> dict[str, Any]:
    """Text properties under which `$` and `_` are only characters."""
    installed = set(fontManager.get_font_names())
    family = [*matplotlib.rcParams["font.family"], *(f for f in _FALLBACKS if f in installed)]
    return {"parse_math": False, "usetex": False, "fontfamily": family, "fontsize": size}


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=3, placeholder=" …")
