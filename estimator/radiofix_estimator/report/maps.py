"""Plots of one floor: where the errors point, and where to survey."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PatchCollection
from matplotlib.patches import Rectangle

from radiofix_estimator.core import Floats, Scans
from radiofix_estimator.evaluation.coverage import AreaStats
from radiofix_estimator.evaluation.result import Evaluation
from radiofix_estimator.evaluation.tables import neediest
from radiofix_estimator.report.charts import measured
from radiofix_estimator.report.drawing import BLUE, GREY, RED, finish, prepare
from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_schemas.names import label

MAX_ARROWS = 120  # on one floor; more would hide each other

Floor = str | int | float | None


def plot_displacements(
    result: Evaluation, method: str | None = None, *, floor: Floor = None, ax: Axes | None = None
) -> Axes:
    """Brunato and Kiss Kalló's arrows from truth to fix, by default on the floor most tested."""
    by_floor = errors_by_floor(result, method := method or result.best)
    floor = chosen_floor(floor, sorted(by_floor, key=lambda name: -len(by_floor[name])))
    shown = by_floor[floor].sample(frac=1, random_state=0).drop_duplicates(["true_x", "true_y"])
    shown = shown.head(MAX_ARROWS)
    true, found = shown[["true_x", "true_y"]].to_numpy(), shown[["x", "y"]].to_numpy()
    wrong, survey = (shown["floor_hit"] == 0).to_numpy(), result.plan.survey
    ax = floor_axes(ax, survey, floor if any(survey.floor) else "")
    _arrows(ax, true[~wrong], found[~wrong], BLUE, "true position, and arrow to the fix")
    _arrows(ax, true[wrong], found[wrong], RED, "wrong floor")
    return finish(ax, titled(f"Displacements of {method}", floor), above=True)


def plot_survey_need(result: Evaluation, *, floor: Floor = None, ax: Axes | None = None) -> Axes:
    """Squares coloured by how much more surveying would help, by default on the neediest floor."""
    measured(result, result.best, "error")
    by_floor = needs_by_floor(result)
    if not by_floor:
        raise RadiofixError("no area was tested enough to be rated")
    own = by_floor[floor := chosen_floor(floor, [*by_floor])]
    centres, size = np.array([(area.x, area.y) for area in own]), own[0].size or 1
    least = min(area.need or 0 for areas in by_floor.values() for area in areas)
    squares = PatchCollection(
        [Rectangle(corner, size, size) for corner in centres - size / 2],
        array=[area.need for area in own],
        cmap="YlOrRd",
        clim=(min(least, 0.5), 1),
        edgecolor="white",
        linewidth=0.5,
        zorder=0,
    )
    ax = floor_axes(ax, result.plan.survey, floor)
    ax.add_collection(squares)
    ax.autoscale_view()
    colour_bar(ax, squares, "Need (1 = the greatest on the site)")
    for rank, area in enumerate(neediest(result), 1):
        if area in own:
            ax.annotate(
                str(rank),
                centres[own.index(area)],
                xytext=(12, 12),
                textcoords="offset points",
                bbox={"boxstyle": "circle,pad=0.2", "facecolor": "white"},
                arrowprops={"arrowstyle": "-", "shrinkB": 0},
            )
    return finish(ax, titled("Where to survey", floor), above=True)


def errors_by_floor(result: Evaluation, method: str) -> dict[str, pd.DataFrame]:
    """A method's scans that have an error, by the floor that they were made on."""
    scored = measured(result, method, "error")
    floors = scored["true_floor"].fillna(scored["floor"]).fillna("")
    return {str(floor): own for floor, own in scored.groupby(floors)}


def needs_by_floor(result: Evaluation) -> dict[str, list[AreaStats]]:
    """The areas that are rated, the neediest first."""
    by_floor: dict[str, list[AreaStats]] = {}
    for area in result.areas:
        if area.need is not None:
            by_floor.setdefault(area.floor or "", []).append(area)
    return by_floor


def chosen_floor(wanted: Floor, floors: Sequence[str]) -> str:
    """The floor that was asked for, as text or a number, or else the first."""
    floor = floors[0] if wanted is None else str(wanted) and label(str(wanted))
    if floor not in floors:
        raise unknown("floor to plot", floor, floors)
    return floor


def floor_axes(ax: Axes | None, survey: Scans, floor: str) -> Axes:
    """Axes in true proportion, with the floor's survey points in grey."""
    ax = prepare(ax, "x (m)", "y (m)")
    ax.set_aspect("equal")
    ax.update_datalim(survey.xy[survey.has_xy])  # so that all floors line up
    ax.locator_params(nbins=6)
    spots = np.unique(survey.xy[survey.has_xy & (survey.floor == floor)], axis=0)
    x, y = spots.T
    ax.scatter(x, y, s=5, color=GREY, linewidths=0, rasterized=True, label="survey point")
    return ax


def colour_bar(ax: Axes, colours: ScalarMappable, meaning: str) -> None:
    """Explain a map's colours beside it."""
    ax.figure.colorbar(colours, ax=ax, label=meaning, aspect=25)


def titled(title: str, floor: str) -> str:
    """A title with its floor, if the site names one."""
    return f"{title}, floor {floor}" if floor else title


def _arrows(ax: Axes, true: Floats, found: Floats, colour: str, meaning: str) -> None:
    if len(true):
        ax.scatter(true[:, 0], true[:, 1], s=9, color=colour, linewidths=0, label=meaning)
        ax.quiver(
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
        ax.update_datalim(found)
        ax.autoscale_view()
