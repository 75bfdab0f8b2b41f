"""Plots of how large the errors are, and of what they depend on."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from radiofix_estimator.evaluation.result import Evaluation
from radiofix_estimator.evaluation.scores import Measure
from radiofix_estimator.report.drawing import BLUE, RED, finish, prepare
from radiofix_schemas.errors import RadiofixError, unknown

SHOWN_FRACTION = 0.98  # of errors that an axis spans; the worst few would squeeze the rest
MAX_ROOMS = 15  # in the confusion matrix


def plot_error_cdf(result: Evaluation, *, ax: Axes | None = None) -> Axes:
    """The fraction of scans within each distance, for every method."""
    errors = {name: measured(result, name, "error")["error"] for name in result.trials}
    ax = prepare(ax, "Error (m)", "Scans with this error or less")
    fractions = np.linspace(0, 1, 501)
    for method, error in errors.items():
        ax.plot(error.quantile(fractions), fractions, label=method)
    ax.set(xlim=(0, _axis_limit(errors[result.best]) * 1.2), ylim=(0, 1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(visible=True)
    return finish(ax, "Fraction of scans within a distance")


def plot_error_histogram(
    result: Evaluation, method: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """How often a method, by default the best, makes an error of each size."""
    error = measured(result, method := method or result.best, "error")["error"]
    edges = MaxNLocator(30, steps=[1, 2, 5, 10]).tick_values(0, _axis_limit(error))
    ax = prepare(ax, "Error (m)", f"Scans in each {edges[1] - edges[0]:g} m")
    ax.hist(error, bins=list(edges), color=BLUE, edgecolor="white")
    ax.axvline(error.median(), color="black", label=f"median {error.median():.2f} m")
    ax.axvline(error.mean(), color=RED, linestyle="--", label=f"mean {error.mean():.2f} m")
    if beyond := int((error > edges[-1]).sum()):
        ax.set_xlabel(f"Error (m); {beyond:,} more to the right, up to {error.max():.0f} m")
    ax.set_xlim(left=0)
    return finish(ax, f"Errors of {method}")


def plot_by_scans(result: Evaluation, *, ax: Axes | None = None) -> Axes:
    """Roos et al.'s error against the number of scans: the mean, and dotted the 90th percentile."""
    if (curve := result.by_scans).empty:
        raise RadiofixError("this plot needs repeated scans at test points, located untracked")
    ax = prepare(ax, "Scans at the point", "Mean error; dotted, 90th percentile (m)")
    for method, own in curve.groupby("method", sort=False):
        (line,) = ax.plot(own["scans"], own["mean"], marker="o", markersize=4, label=method)
        ax.plot(own["scans"], own["p90"], linestyle=":", color=line.get_color())
    ax.set(ylim=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.grid(visible=True)
    return finish(ax, "Does waiting for more scans help?")


def plot_by_transmitters(result: Evaluation, *, ax: Axes | None = None) -> Axes:
    """Roos et al.'s error against the number of transmitters. Bands span the random subsets."""
    curve = result.by_transmitters
    ax = _measure_axes(ax, "Transmitters kept", result.measure)
    for method, own in curve.groupby("method", sort=False):
        kept = own["transmitters"]
        (line,) = ax.plot(kept, own["mean"], marker="o", label=method)
        ax.fill_between(kept, own["least"], own["most"], alpha=0.2, facecolor=line.get_color())
    ax.set(xlim=0, ylim=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return finish(ax, "How many transmitters are needed?")


def plot_by_setting(sweep: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Brunato and Kiss Kalló's error against k or another setting, from `result.by_setting`."""
    method, setting = sweep[["method", "setting"]].iloc[0]
    measure: Measure = "error" if sweep["mean"].notna().any() else "room_hit"
    ax = _measure_axes(ax, str(setting), measure)
    ax.plot(sweep["mean" if measure == "error" else measure].to_numpy(), marker="o")
    values = [str(value).removesuffix(".0") for value in sweep["value"]]
    ax.set_xticks(range(len(sweep)), values, parse_math=False)
    return finish(ax, f"How much does {setting} matter to {method}?")


def plot_room_confusion(
    result: Evaluation, method: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """For each true room, the percentage of its scans that were given each room."""
    scored = measured(result, method := method or result.best, "room_hit")
    true, given = scored["true_room"], scored["room"].fillna("no room")
    label = "True room"
    if len(set(result.plan.survey.floor)) > 1:
        true = true + " (" + scored["true_floor"].fillna("?") + ")"
        given = given + " (" + scored["floor"].fillna("?") + ")"
        label += " (floor)"
    if true.nunique() > MAX_ROOMS:
        label += f": the worst {MAX_ROOMS} of {true.nunique()}"
    worst = scored["room_hit"].groupby(true).mean().nsmallest(MAX_ROOMS)
    rooms = sorted(worst.index)
    fractions = pd.crosstab(true, given.where(given.isin(rooms), "any other"), normalize="index")
    columns = rooms + sorted(set(fractions.columns) - set(rooms))
    matrix = fractions.reindex(index=rooms, columns=columns, fill_value=0).to_numpy()
    ax = prepare(ax, "Room given (%)", label)
    ax.imshow(matrix, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    slanted = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(columns)), columns, minor=False, parse_math=False, **slanted)
    ax.set_yticks(range(len(rooms)), rooms, parse_math=False)
    for row, column in np.argwhere(matrix > 0):
        fraction = matrix[row, column]
        text = f"{fraction * 100:.{1 if len(rooms) < 9 else 0}f}"
        ax.text(column, row, text, ha="center", va="center", color="w" if fraction > 0.5 else "k")
    return finish(ax, f"Which rooms does {method} confuse?")


def measured(result: Evaluation, method: str, measure: Measure) -> pd.DataFrame:
    """A method's scans that have an error in metres, or a right or wrong room."""
    if method not in result.trials:
        raise unknown("method", method, result.trials)
    scored = result.trials[method].scored.dropna(subset=measure)
    if scored.empty:
        needed = "x and y" if measure == "error" else "rooms"
        raise RadiofixError(f"this plot needs {needed}, in the survey and in the scans tested")
    return scored


def _axis_limit(error: "pd.Series[float]") -> float:
    return max(float(error.quantile(SHOWN_FRACTION)), 1.0)


def _measure_axes(ax: Axes | None, x_label: str, measure: Measure) -> Axes:
    ax = prepare(ax, x_label, "Mean error (m)" if measure == "error" else "Right room")
    if measure == "room_hit":
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(visible=True)
    return ax
