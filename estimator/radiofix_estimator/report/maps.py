"""Figures drawn on each floor: where the errors point, and where to survey."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PatchCollection
from matplotlib.patches import Rectangle

from radiofix_estimator.core import Floats, Scans
from radiofix_estimator.evaluation.result import Evaluation
from radiofix_estimator.evaluation.tables import neediest
from radiofix_estimator.report.drawing import BLUE, GREY, RED, WIDTH, Picture, finish, new_axes

MAX_ARROWS = 120  # on one floor; more would hide each other


def floor_axes(survey: Scans, floor: str) -> Axes:
    """Axes in true proportion, with the floor's survey points in grey."""
    width, depth = np.ptp(survey.xy[survey.has_xy], axis=0) + 1
    axes = new_axes("x (m)", "y (m)", height=1 + (WIDTH - 1) * np.clip(depth / width, 0.3, 1))
    axes.set_aspect("equal")
    axes.update_datalim(survey.xy[survey.has_xy])  # so that all floors line up
    axes.locator_params(nbins=6)
    spots = np.unique(survey.xy[survey.has_xy & (survey.floor == floor)], axis=0)
    x, y = spots.T
    axes.scatter(x, y, s=5, color=GREY, linewidths=0, rasterized=True, label="survey point")
    return axes


def colour_bar(axes: Axes, colours: ScalarMappable, label: str) -> None:
    """Explain a map's colours beside it."""
    axes.figure.colorbar(colours, ax=axes, label=label, aspect=25)


def titled(title: str, floor: str) -> str:
    """A title with its floor, if the site names one."""
    return f"{title}, floor {floor}" if floor else title


def displacements(evaluation: Evaluation) -> Iterator[Picture]:
    """Brunato and Kiss Kalló's arrows from truth to estimate."""
    survey = evaluation.plan.survey
    scored = evaluation.trials[evaluation.best].scored.dropna(subset="error")
    floors = scored["true_floor"].fillna(scored["floor"]).fillna("")
    for floor, own in scored.groupby(floors):
        shown = own.sample(frac=1, random_state=0).drop_duplicates(["true_x", "true_y"])
        shown = shown.head(MAX_ARROWS)
        true, found = shown[["true_x", "true_y"]].to_numpy(), shown[["x", "y"]].to_numpy()
        wrong = (shown["floor_hit"] == 0).to_numpy()
        axes = floor_axes(survey, str(floor) if any(survey.floor) else "")
        _arrows(axes, true[~wrong], found[~wrong], BLUE, "true position, with an arrow to the fix")
        _arrows(axes, true[wrong], found[wrong], RED, "wrong floor")
        caption = (
            f"Each arrow runs from where a scan was made to where {evaluation.best} put it. "
            f"The mean error of the {len(own):,} scans here is {own['error'].mean():.2f} m."
        )
        if len(shown) < len(own):
            caption += f" A random {len(shown)} are shown."
        yield finish(axes, titled("Displacements", str(floor)), caption)


def needs(evaluation: Evaluation) -> Iterator[Picture]:
    """Squares coloured by how much more surveying would help."""
    rated = [area for area in evaluation.areas if area.need is not None]
    for floor in sorted({area.floor or "" for area in rated}):
        own = [area for area in rated if (area.floor or "") == floor]
        centres, size = np.array([(area.x, area.y) for area in own]), own[0].size or 1
        squares = PatchCollection(
            [Rectangle(corner, size, size) for corner in centres - size / 2],
            array=[area.need for area in own],
            cmap="YlOrRd",
            clim=(min(rated[-1].need or 0, 0.5), 1),
            edgecolor="white",
            linewidth=0.5,
            zorder=0,
        )
        axes = floor_axes(evaluation.plan.survey, floor)
        axes.add_collection(squares)
        axes.autoscale_view()
        colour_bar(axes, squares, "Need (1 = the greatest on the site)")
        for rank, area in enumerate(neediest(evaluation), 1):
            if area in own:
                axes.annotate(
                    str(rank),
                    centres[own.index(area)],
                    xytext=(12, 12),
                    textcoords="offset points",
                    bbox={"boxstyle": "circle,pad=0.2", "facecolor": "white"},
                    arrowprops={"arrowstyle": "-", "shrinkB": 0},
                )
        caption = (
            f"A darker {size:g} m square has large errors and few survey points. Numbers refer "
            "to the table above. Nothing was tested where there is no square."
        )
        yield finish(axes, titled("Where to survey", floor), caption)


def _arrows(axes: Axes, true: Floats, found: Floats, colour: str, label: str) -> None:
    if len(true):
        axes.scatter(true[:, 0], true[:, 1], s=9, color=colour, linewidths=0, label=label)
        axes.quiver(
            *true.T,
            *(found - true).T,
            color=colour,
            angles="xy",
            scale_units="xy",
            scale=1,
            units="inches",
            width=0.011,
            headwidth=6,
            headlength=7,
            headaxislength=6,
        )
        axes.update_datalim(found)
        axes.autoscale_view()
