"""How a sense is drawn. It follows from the id alone, so it is the same in every picture."""

from typing import Literal, get_args

Line = Literal["solid", "dashed", "dotted"]  # as CSS and matplotlib name them

# Okabe and Ito's colours for colour-blind readers, with two of Tol's for their yellow and black.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#332288", "#56b4e9", "#882255")
_LINES: tuple[Line, ...] = get_args(Line)

GREYS = {"ink": "#22252a", "bar": "#8a8f98", "thin": "#cfd2d8", "shade": "#f0f1f3"}
# Colours mean senses, so groups are drawn in other colours.
GROUP_STYLES: tuple[tuple[str, Line], ...] = (
    ("#22252a", "solid"),
    ("#b8860b", "dashed"),
    ("#6a51a3", "dotted"),
    ("#44aa99", "solid"),
)
MOST_BANDS = 5  # senses whose bands can be told apart in one chart


def colour(sense: int) -> str:
    return _COLOURS[(sense - 1) % len(_COLOURS)]


def line(sense: int) -> Line:
    """Senses that share a colour differ in their line."""
    return _LINES[(sense - 1) // len(_COLOURS) % len(_LINES)]
