"""The look that reports and benchmarks share."""

from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from matplotlib.axis import Axis
from matplotlib.ticker import EngFormatter

INK, MUTED, RULE = "#1f2933", "#66727f", "#e2e6ea"
# Told apart with any colour vision, for the most part (after Okabe and Ito).
COLOURS = ("#2a7ab9", "#e8912d", "#2f9e77", "#cc5c8f", "#7a66c4", "#c9b22b", "#56b4e9", "#c8502e", "#7d8a96", "#8c6239")

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # names are the user's, and may hold dollar signs
    "text.usetex": False,
    "text.color": INK,
    "font.size": 10,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 130,
    "axes.edgecolor": "#aab3bc",
    "axes.labelcolor": MUTED,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
}


def chart_style() -> AbstractContextManager[None]:
    return matplotlib.rc_context(_STYLE)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def count_ticks(axis: Axis) -> None:
    """20k for 20,000."""
    axis.set_major_formatter(EngFormatter(sep=""))
