"""What every figure shares: its axes, and on the page its style and rendering to SVG."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999"]
BLUE, RED, GREY = "#0072B2", "#D55E00", "#999999"
WIDTH = 6.4  # inches
_LEGEND_HEIGHT = 22  # points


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


def prepare(ax: Axes | None, x_label: str, y_label: str) -> Axes:
    """The axes to draw on, labelled. New ones are pyplot's, so that a notebook shows them."""
    if ax is None:
        from matplotlib import pyplot as plt

        ax = plt.figure(layout="compressed").add_subplot()
    ax.set_xlabel(x_label, parse_math=False)
    ax.set_ylabel(y_label, parse_math=False)
    return ax


def finish(ax: Axes, title: str, *, above: bool = False) -> Axes:
    """Add the title and any legend, which on a map goes `above` the data. A `$` is a dollar."""
    labels, pad = ax.get_legend_handles_labels()[1], None
    if labels:
        placed: dict[str, Any] = {}
        if above:
            placed = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "frameon": False}
            placed |= {"ncols": 3, "borderaxespad": 0, "handletextpad": 0, "columnspacing": 1}
            pad = _LEGEND_HEIGHT
        for text in ax.legend(fontsize="small", **placed).get_texts():
            text.set_parse_math(False)
    ax.set_title(title, pad=pad, parse_math=False)
    return ax


def page_axes(height: float = 4.0) -> Axes:
    """Axes for the page, which pyplot knows nothing of."""
    return Figure(figsize=(WIDTH, height), layout="compressed").add_subplot()


def picture(ax: Axes, caption: str) -> Picture:
    """Render a plot. Its title becomes the page's, and its legend goes above, clear of the data."""
    figure, title = ax.get_figure(root=True), ax.get_title()
    assert figure is not None  # noqa: S101
    ax.set_title("")
    if legend := ax.get_legend():
        legend.remove()
        figure.legend(loc="outside upper center", ncols=3, handletextpad=0.3, columnspacing=1)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=150, bbox_inches="tight", metadata={"Date": None})
    url = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return Picture(title, caption, url)
