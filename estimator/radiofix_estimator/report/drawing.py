"""What every figure shares: its style, and its rendering to SVG."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999"]
BLUE, RED, GREY = "#0072B2", "#D55E00", "#999999"
WIDTH = 6.4  # inches


class Picture(NamedTuple):
    """A figure as a data URL, with its title and caption."""

    title: str
    caption: str
    url: str


@contextmanager
def style() -> Iterator[None]:
    """Draw within this. The browser sets the text, so any script shows, and `$` is a dollar."""
    with mpl.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        mpl.rcdefaults()
        mpl.rcParams.update(
            {
                "svg.fonttype": "none",
                "text.parse_math": False,
                "axes.prop_cycle": cycler("color", COLOURS),
                "axes.spines.top": False,
                "axes.spines.right": False,
                "axes.formatter.useoffset": False,
                "axes.formatter.limits": (-9, 9),
                "grid.alpha": 0.3,
                "legend.frameon": False,
            }
        )
        yield


def new_axes(x_label: str, y_label: str, height: float = 4.0) -> Axes:
    """The axes of a new figure."""
    axes = Figure(figsize=(WIDTH, height), layout="compressed").add_subplot()
    axes.set(xlabel=x_label, ylabel=y_label)
    return axes


def finish(axes: Axes, title: str, caption: str) -> Picture:
    """Put any legend above the axes, clear of the data, and render the figure."""
    figure = axes.get_figure(root=True)
    assert figure is not None  # noqa: S101
    if axes.get_legend_handles_labels()[0]:
        figure.legend(loc="outside upper center", ncols=3, handletextpad=0.3, columnspacing=1)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=150, bbox_inches="tight", metadata={"Date": None})
    url = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return Picture(title, caption, url)
