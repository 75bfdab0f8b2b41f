"""A model's summary: the accuracy to expect, what the fit was told, and what it left out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from radiofix_estimator.core import Bools, Places, Scans
from radiofix_estimator.core.layout import Position
from radiofix_estimator.core.posterior import Located
from radiofix_estimator.core.text import list_names
from radiofix_estimator.methods.base import Settings
from radiofix_estimator.model.model import Model

_FEW_PLACES = 100  # under which the held-out error was 1.5 to 3 times that of use
_NAMED = 5  # transmitters or points named in one line; the model's summary holds them all


def expected_accuracy(tested: Scans, held_out: Located) -> dict[str, Any]:
    """Errors in metres and hit rates, as `evaluate` defines them. Those not known are absent."""
    best = held_out.posterior.best
    expected: dict[str, Any] = {"scans": len(tested)}
    error = np.linalg.norm(best.xy - tested.xy, axis=1)
    measured = np.isfinite(error)
    if measured.any():
        expected["mean"] = error[measured].mean()
        expected["p50"], expected["p95"] = np.percentile(error[measured], [50, 95])
        expected["radius95"] = held_out.radius95[measured].mean()
    named = (best.floor_names != "") & (tested.floor != "")
    wrong_floor = named & (best.floor_names != tested.floor)
    if len(best.floors) > 1 and named.any():
        expected["floor_hit"] = 1 - wrong_floor[named].mean()
    in_room = tested.room != ""
    if _room_was_learnt(tested)[in_room].any():
        expected["room_hit"] = (~wrong_floor & (best.room_names == tested.room))[in_room].mean()
    return {name: round(np.asarray(value).item(), 3) for name, value in expected.items()}


def _room_was_learnt(tested: Scans) -> Bools:
    """False in a room that was surveyed at a single point, and so was held out whole."""
    places = Places.of(tested)
    points = np.bincount(places.distinct()[0].room)
    return np.asarray((points[places.room] > 1) | ~tested.has_xy)


def fit_inputs(given: Settings, positions: Mapping[str, Position]) -> dict[str, Any]:
    """What a fit was told and a refit keeps, as entries of a summary. Empty ones are absent."""
    entries = {"given": dict(given), "positions": {name: [*at] for name, at in positions.items()}}
    return {name: entry for name, entry in entries.items() if entry}


def given_method(model: Model) -> str:
    """The model's method as `--method` takes it, with the settings that were given, not chosen."""
    return _method_text(model.method, model.summary.get("given", {}))


def given_positions(model: Model) -> dict[str, Position]:
    """The positions of transmitters that the model's fit knew."""
    return {
        name: (x, y, floor) for name, (x, y, floor) in model.summary.get("positions", {}).items()
    }


def _method_text(method: str, settings: Settings) -> str:
    listed = ",".join(f"{name}={value}" for name, value in settings.items())
    return f"{method}:{listed}" if listed else method


def describe(model: Model) -> Iterator[str]:
    """Lines for a person who has just fitted this model."""
    summary = model.summary
    yield f"Method: {_method_text(model.method, summary['settings'])}"
    noun = "Receivers" if model.kind == "heard" else "Transmitters"
    placed = len(given_positions(model).keys() & set(model.surveyed))
    known = f", {placed:,} of them at known positions" if placed else ""
    if placed and summary["survey"]["scans"] and not len(model.provenance.xy):
        known = "; their positions are not, since the survey has no coordinates"
    yield f"{noun}: {len(model.surveyed):,} used{known}"
    by_reason = defaultdict(list)
    for name, reason in summary["dropped"].items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        yield f"  Dropped as {reason}: {list_names(names, _NAMED)}"
    if points := [f"({x:.12g}, {y:.12g})" for x, y in summary["misplaced"]]:
        yield f"Left out as mistyped, far from what was heard there: {list_names(points, _NAMED)}"
    if ranges := summary.get("ranges", {}):
        used = f"Ranges: to {len(model.anchors):,} of them"
        yield used if model.ranging else f"Ranges are not used: {ranges['unused']}."
    if summary["expected"]:
        yield from _accuracy(summary["expected"])
        if other := ranges.get("otherwise"):
            yield "  by {by} alone, mean error {mean:.1f} m".format(**other)
        if "mean" in summary["expected"] and summary["survey"]["places"] < _FEW_PLACES:
            yield "  With so few places, one held out leaves a wide gap: this is the worst case."
    elif "calibration" in summary:
        stops = summary["survey"]["places"]
        helped = f", helped by {stops:,} surveyed place{'s' * (stops > 1)}" if stops else ""
        yield f"The map follows from their positions{helped}. Accuracy and radius are unchecked."
    else:
        cause = "is too small to hold scans out" if summary["survey"]["scans"] else "is missing"
        yield f"Accuracy and radius are unchecked, because the survey {cause}."


def describe_ranges(model: Model, scans: Scans) -> Iterator[str]:
    """A line on any of the scans' ranges that the model cannot use."""
    if scans.ranges is None:
        return
    if model.ranging is None:
        yield (
            "The ranges are not used. Fit by the method auto, to a survey that has ranges or with"
            " the transmitters' positions."
        )
        return
    known = scans.ranges.select(model.anchors)
    if unknown := sorted({*scans.ranges.transmitters} - {*model.anchors}):
        yield f"Ranges not used, as the model has no position for: {list_names(unknown, _NAMED)}"
    if impossible := (~model.ranging.map.possible(known)).sum():
        yield f"Ranges left out, as too short or too long for this site: {impossible:,}"


def _accuracy(expected: dict[str, Any]) -> Iterator[str]:
    yield f"Expect from single scans, judging by {expected['scans']:,} held out of the survey:"
    if "mean" in expected:
        yield (
            "  mean error {mean:.1f} m; half within {p50:.1f} m, 95% within {p95:.1f} m;"
            " radius95 about {radius95:.1f} m"
        ).format(**expected)
    for what in ("floor", "room"):
        if f"{what}_hit" in expected:
            yield f"  the right {what} {expected[f'{what}_hit']:.1%} of the time"
