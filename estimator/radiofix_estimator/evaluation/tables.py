"""An evaluation as text for the terminal and the report."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from radiofix_estimator.evaluation.coverage import AreaStats
from radiofix_estimator.evaluation.result import Evaluation
from radiofix_estimator.evaluation.scores import PERCENTILES, Measure

NEEDIEST = 5  # areas that are listed, and numbered on the maps
SCAN_COUNTS = (1, 2, 3, 5, 10)  # that are listed, with the largest

# Each figure's title and format.
FIGURES = {
    "mean": ("Mean error", "{:.2f} m"),
    **{f"p{percent}": (f"{percent}% are within", "{:.2f} m") for percent in PERCENTILES},
    "floor_hit": ("Right floor", "{:.1%}"),
    "room_hit": ("Right room", "{:.1%}"),
    "radius_hit": ("Within radius95", "{:.1%}"),
    "radius95": ("Mean radius95", "{:.1f} m"),
    "no_fix": ("No fix", "{:.1%}"),
    "ms_per_scan": ("Time per scan", "{:.2f} ms"),
    "fit_seconds": ("Time to fit", "{:.2f} s"),
}
MEASURES = {"error": FIGURES["mean"], "room_hit": FIGURES["room_hit"]}


class TextTable(NamedTuple):
    """A table that is ready to print."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def show(form: str, value: float | None) -> str:
    """A figure in its format, or a dash."""
    return "-" if value is None or pd.isna(value) else form.format(value)


def accuracy(title: str, figures: pd.DataFrame) -> TextTable:
    """Turn rows of figures into columns, leaving out those that no row has."""
    rows = [
        [name, *(show(form, value) for value in figures[figure])]
        for figure, (name, form) in FIGURES.items()
        if figure in figures and figures[figure].notna().any()
    ]
    return TextTable(title, ["", *map(str, figures.index)], rows)


def comparison(evaluation: Evaluation) -> TextTable:
    """Each method's measure with its interval, and its paired difference from the best."""
    error, best = evaluation.measure == "error", evaluation.best
    name, form = MEASURES[evaluation.measure]
    signed = form.replace(":", ":+")
    pairs = evaluation.differences
    paired = pairs[pairs["against"] == best].set_index("method")
    rows = []
    for method, own in evaluation.summary.to_dict("index").items():
        value = _interval(form, own["mean" if error else "room_hit"], own["low"], own["high"])
        against = ["", "best" if len(paired) else ""]
        if method != best:
            difference, low, high = paired.loc[[method], ["difference", "low", "high"]].iloc[0]
            verdict = "worse" if low > 0 or high < 0 else "too close to call"
            against = [_interval(signed, difference, low, high), verdict]
        rows.append([str(method), value, *against])
    header = ["Method", name, f"Minus {best}" if len(paired) else "", ""]
    return TextTable("With 95% confidence intervals", header, rows)


def scans_at_a_point(evaluation: Evaluation) -> TextTable:
    """Mean error after a few numbers of scans."""
    curve = evaluation.by_scans
    curve = curve[curve["scans"].isin([*SCAN_COUNTS, curve["scans"].max()])]
    text = curve["mean"].map(MEASURES["error"][1].format)
    return _by_method("Mean error after several scans at a point", "Scans", curve, "scans", text)


def fewer_transmitters(evaluation: Evaluation) -> TextTable:
    """The measure for each number of transmitters, with its range over subsets."""
    curve, (name, form) = evaluation.by_transmitters, MEASURES[evaluation.measure]
    figures = curve[["mean", "least", "most"]].to_numpy()
    text = pd.Series([_interval(form, *row) for row in figures])
    title = f"{name} with fewer transmitters (range over random subsets)"
    return _by_method(title, "Transmitters", curve, "transmitters", text)


def setting(sweep: pd.DataFrame, measure: Measure) -> TextTable:
    """The measure for each value of a setting."""
    (name, form), varied = MEASURES[measure], sweep["setting"].iloc[0]
    text = sweep["mean" if measure == "error" else measure].map(form.format)
    return _by_method(f"{name} against {varied}", varied, sweep, "value", text)


def neediest(evaluation: Evaluation) -> list[AreaStats]:
    """The few areas where more surveying would help most."""
    return [area for area in evaluation.areas[:NEEDIEST] if area.need]


def survey_next(evaluation: Evaluation) -> TextTable:
    """Where to survey next."""
    name, form = MEASURES[evaluation.measure]
    rows = [
        [
            f"{rank}. {_where(area)}",
            show(form, area.error if evaluation.measure == "error" else area.room_hit),
            str(area.tested),
            str(area.places if area.size else area.scans),
        ]
        for rank, area in enumerate(neediest(evaluation), 1)
    ]
    surveyed = "Places" if evaluation.plan.survey.has_xy.any() else "Scans"
    header = ["Area", name, "Scans tested", f"{surveyed} surveyed"]
    return TextTable("Where more surveying would help most", header, rows)


def everything(
    evaluation: Evaluation, sweeps: Sequence[pd.DataFrame], *, transmitters: bool
) -> list[TextTable]:
    """The tables for a terminal. Some may have no rows."""
    return [
        accuracy("Accuracy", evaluation.summary),
        comparison(evaluation),
        scans_at_a_point(evaluation),
        *(setting(sweep, evaluation.measure) for sweep in sweeps),
        *([fewer_transmitters(evaluation)] if transmitters else []),
        survey_next(evaluation),
    ]


def _interval(form: str, value: float, low: float, high: float) -> str:
    if not low < high:
        return show(form, value)
    bare = form.removesuffix(" m")
    return f"{form.format(value)} ({bare.format(low)} to {bare.format(high)})"


def _by_method(
    title: str, heading: str, curve: pd.DataFrame, along: str, text: "pd.Series[str]"
) -> TextTable:
    cells = dict(zip(zip(curve[along], curve["method"], strict=True), text, strict=True))
    methods = list(dict.fromkeys(curve["method"]))
    rows = [
        [str(step), *(cells.get((step, method), "-") for method in methods)]
        for step in dict.fromkeys(curve[along])
    ]
    return TextTable(title, [heading, *methods], rows)


def _where(area: AreaStats) -> str:
    parts = [
        area.floor and f"floor {area.floor}",
        area.room,
        area.size and f"around x {area.x:.0f}, y {area.y:.0f}",
        not area.size and area.taken_for and f"most often taken for {area.taken_for}",
    ]
    return ", ".join(str(part) for part in parts if part)
