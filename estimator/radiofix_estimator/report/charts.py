"""Figures of how large the errors are, and of what they depend on."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from radiofix_estimator.evaluation.result import Evaluation
from radiofix_estimator.evaluation.scores import Measure
from radiofix_estimator.report.drawing import BLUE, RED, Picture, finish, new_axes

SHOWN_FRACTION = 0.98  # of errors that an axis spans; the worst few would squeeze the rest
MAX_ROOMS = 15  # in the confusion matrix


def error_cdf(evaluation: Evaluation) -> Picture:
    """The fraction of scans within each distance, for every method."""
    axes = new_axes("Error (m)", "Scans with this error or less")
    errors = {name: trial.scored["error"].dropna() for name, trial in evaluation.trials.items()}
    fractions = np.linspace(0, 1, 501)
    for method, error in errors.items():
        axes.plot(error.quantile(fractions), fractions, label=method)
    axes.set(xlim=(0, _axis_limit(errors[evaluation.best]) * 1.2), ylim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid()
    caption = (
        "Go up from a distance to see how many scans were located within it. Higher is better."
    )
    return finish(axes, "Fraction of scans within a distance", caption)


def error_histogram(evaluation: Evaluation) -> Picture:
    """How often the best method makes an error of each size."""
    error = evaluation.trials[evaluation.best].scored["error"].dropna()
    edges = MaxNLocator(30, steps=[1, 2, 5, 10]).tick_values(0, _axis_limit(error))
    axes = new_axes("Error (m)", "Scans")
    axes.hist(error, bins=list(edges), color=BLUE, edgecolor="white")
    axes.axvline(error.median(), color="black", label=f"median {error.median():.2f} m")
    axes.axvline(error.mean(), color=RED, linestyle="--", label=f"mean {error.mean():.2f} m")
    axes.set_xlim(left=0)
    caption = f"Each bar counts the scans whose error falls in a band of {edges[1] - edges[0]:g} m."
    if beyond := int((error > edges[-1]).sum()):
        caption += f" Another {beyond:,} lie off to the right, the worst at {error.max():.0f} m."
    return finish(axes, f"Errors of {evaluation.best}", caption)


def scans_curve(curve: pd.DataFrame) -> Picture:
    """Roos et al.'s error against the number of scans."""
    axes = _measure_axes("Scans at the point", "error")
    for method, own in curve.groupby("method", sort=False):
        (line,) = axes.plot(own["scans"], own["mean"], marker="o", markersize=4, label=method)
        axes.plot(own["scans"], own["p90"], linestyle=":", color=line.get_color())
    axes.set(ylabel="Error (m)", ylim=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    caption = (
        "A device stands still and its positions are averaged. Solid lines are the mean error, "
        f"dotted ones the 90th percentile, over {curve['runs'].iloc[0]:,} runs of scans."
    )
    return finish(axes, "Does waiting for more scans help?", caption)


def transmitters_curve(evaluation: Evaluation) -> Picture:
    """Roos et al.'s error against the number of transmitters."""
    axes = _measure_axes("Transmitters kept", evaluation.measure)
    for method, own in evaluation.by_transmitters.groupby("method", sort=False):
        axes.plot(own["transmitters"], own["mean"], marker="o", label=method)
        axes.fill_between(own["transmitters"], own["least"], own["most"], alpha=0.2)
    axes.set(xlim=0, ylim=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    caption = (
        "Transmitters are removed at random from both survey and test. Bands span the best and "
        "worst subset. A scan that then hears nothing counts as "
    )
    caption += "put mid-survey." if evaluation.measure == "error" else "wrong."
    if evaluation.plan.protocol != "test":
        caption += " One fold is used, so the last point differs from the table."
    return finish(axes, "How many transmitters are needed?", caption)


def setting_curve(sweep: pd.DataFrame, measure: Measure) -> Picture:
    """Brunato and Kiss Kalló's error against k, or any other setting."""
    method, setting = sweep[["method", "setting"]].iloc[0]
    axes = _measure_axes(str(setting), measure)
    axes.plot(sweep["mean" if measure == "error" else measure].to_numpy(), marker="o")
    axes.set_xticks(range(len(sweep)), map(str, sweep["value"]))
    caption = (
        f"{method} with each value fixed in turn. The axis does not start at zero. Picking the "
        "best value here would flatter it, as these are the scans that it is tested on."
    )
    return finish(axes, f"How much does {setting} matter to {method}?", caption)


def room_confusion(evaluation: Evaluation) -> Picture:
    """For each true room, the rooms that were given."""
    scored = evaluation.trials[evaluation.best].scored.dropna(subset="room_hit")
    true, given = scored["true_room"], scored["room"].fillna("no room")
    several_floors = len(set(evaluation.plan.survey.floor)) > 1
    if several_floors:
        true = true + " (" + scored["true_floor"].fillna("?") + ")"
        given = given + " (" + scored["floor"].fillna("?") + ")"
    worst = scored["room_hit"].groupby(true).mean().nsmallest(MAX_ROOMS)
    rooms = sorted(worst.index)
    fractions = pd.crosstab(true, given.where(given.isin(rooms), "any other"), normalize="index")
    columns = rooms + sorted(set(fractions.columns) - set(rooms))
    matrix = fractions.reindex(index=rooms, columns=columns, fill_value=0).to_numpy()
    axes = new_axes("Room given", "True room", height=min(3 + len(rooms) / 4, 7))
    axes.imshow(matrix, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(columns)), columns, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(rooms)), rooms)
    for row, column in np.argwhere(matrix > 0):
        fraction = matrix[row, column]
        text = f"{fraction * 100:.{1 if len(rooms) < 9 else 0}f}"
        axes.text(column, row, text, ha="center", va="center", color="w" if fraction > 0.5 else "k")
    caption = "Each row is one room's scans, in percent. The diagonal is right; the rest is wrong."
    if several_floors:
        caption += " Floors are in brackets."
    if true.nunique() > MAX_ROOMS:
        caption += f" These are the worst {MAX_ROOMS} of {true.nunique()} rooms."
    return finish(axes, f"Which rooms does {evaluation.best} confuse?", caption)


def _axis_limit(error: "pd.Series[float]") -> float:
    return max(float(error.quantile(SHOWN_FRACTION)), 1.0)


def _measure_axes(x_label: str, measure: Measure) -> Axes:
    axes = new_axes(x_label, "Mean error (m)" if measure == "error" else "Right room")
    if measure == "room_hit":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid()
    return axes
