"""From a survey to a model whose radius was checked on scans left out of the fit."""

from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from radiofix_estimator.constants import Calibration
from radiofix_estimator.core import Places, Scans
from radiofix_estimator.core.layout import NO_LAYOUT, Layout
from radiofix_estimator.methods.base import Method
from radiofix_estimator.methods.choice import MethodLike, choose
from radiofix_estimator.model import Model
from radiofix_estimator.model.calibration import Radius
from radiofix_estimator.model.outside import OutsideTest
from radiofix_estimator.model.provenance import Provenance
from radiofix_estimator.model.summary import expected_accuracy, fit_inputs
from radiofix_estimator.tracking import default_parameters
from radiofix_estimator.training.held_out import HeldOut
from radiofix_estimator.training.outliers import misplaced, with_rooms_filled
from radiofix_estimator.training.placed import fit_placed, is_thin
from radiofix_estimator.training.ranges import checked, fit_ranging, for_rssi, why_unused
from radiofix_estimator.training.tracker import learn_from_walks
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind
from radiofix_schemas.progress import Progress, no_progress

_ONLY_RANGES = "the survey has no RSSI, and its ranges cannot be used: {}"


def fit(
    survey: Scans,
    method: MethodLike = "auto",
    *,
    kind: Kind = "scan",
    progress: Progress = no_progress,
    seed: int = 0,
    layout: Layout = NO_LAYOUT,
) -> Model:
    """Fit a method such as `auto`, `knn:k=6`, a class or a scikit-learn estimator to a survey."""
    name, method_type, given = choose(method)
    if name == "auto" and is_thin(survey, layout):
        return fit_placed(survey, layout, given, kind)
    provenance = Provenance.of(survey)
    outlier = misplaced(survey)
    outliers = np.unique(survey.xy[outlier], axis=0).tolist()
    whole, dropped = _usable(with_rooms_filled(survey.take(~outlier)), name, method_type, layout)
    survey = for_rssi(whole)
    with threadpool_limits(1):  # many small solves gain nothing, and sums would vary by machine
        settings = method_type.tune(survey, given, seed, progress)
        held_out = HeldOut.of(layout, survey, method_type, settings, seed, progress)
        progress("Fitting", 0.0)
        fitted = method_type.fit_in(layout, survey, settings, seed)
        ranging = fit_ranging(fitted, whole, layout)
        by_ranges = ranging and checked(ranging, fitted, whole, layout, seed, progress)
    progress("Fitting", 1.0)
    facts: dict[str, Any] = {}
    if whole.ranged.any():
        facts["ranges"] = {"unused": None if ranging else why_unused(whole, name)}
    if not (ranging or len(survey.levels)):
        raise RadiofixError(_ONLY_RANGES.format(why_unused(whole, name)))

    radius, expected, tested = Radius(), None, None
    if held_out:
        radius = held_out.radius(method_type, Calibration())
        expected = held_out.expected(radius)
        tested = held_out.scans, held_out.located(held_out.as_recorded, radius)
    if by_ranges:  # the model is judged, and its tracker tuned, by the better of the two
        ranging, other, by = by_ranges.ranging, expected_accuracy(*by_ranges[1:]), "ranges"
        if not expected or other["mean"] < expected.get("mean", np.inf):
            expected, other, by, tested = other, expected or {}, "RSSI", by_ranges[1:]
        if "mean" in other:
            facts["ranges"]["otherwise"] = {"by": by, "mean": other["mean"]}
    tracking = learn_from_walks(*tested, progress) if tested else default_parameters()

    places, _ = Places.of(whole).distinct()
    return Model(
        kind=kind,
        method=name,
        fitted=fitted,
        transmitters=survey.transmitters,
        floors=tuple(floor for floor in places.floors if floor),
        rooms=tuple(room for room in places.rooms if room[1]),
        summary={
            "survey": {"scans": len(whole), "places": len(places)},
            "settings": dict(settings),
            "dropped": dropped,
            "misplaced": outliers,
            "expected": expected,
            **facts,
            **fit_inputs(given, layout.transmitters),
        },
        radius=radius,
        outside=OutsideTest(float(survey.counts.mean()) or 1.0),
        locates_empty_scans=_has_dead_spot(survey),
        tracking=tracking,
        provenance=provenance,
        ranging=ranging,
    )


def _usable(
    survey: Scans, method: str, method_type: type[Method], layout: Layout
) -> tuple[Scans, dict[str, str]]:
    """The scans that have a place, over the transmitters worth keeping, and why others are not."""
    placed = {*layout.transmitters} if method_type.needs_no_survey else set()
    survey = survey.take(survey.has_xy | (survey.room != ""))
    if not len(survey):
        raise RadiofixError("the survey has no scan with a place: give x and y, a room, or both")
    if not survey.sensed.any():
        raise RadiofixError("the survey has no readings: nothing was heard in any of its scans")
    if survey.ranges and method == "auto" and (survey.has_xy & survey.ranged).any():
        placed |= {*survey.ranges.transmitters}
    elif not len(survey.levels):
        raise RadiofixError(_ONLY_RANGES.format(why_unused(survey, method)))
    # One order for transmitters and readings, so that the model does not depend on the file's.
    survey = survey.select(sorted({*survey.transmitters, *placed}))
    heard = np.bincount(survey.columns, minlength=len(survey.transmitters))
    dropped = method_type.transmitters_to_drop(survey)
    dropped |= {survey.transmitters[column]: "never heard" for column in np.flatnonzero(heard == 0)}
    if survey.has_xy.any():  # where it stands tells how a transmitter sounds, heard or not
        dropped = {name: reason for name, reason in dropped.items() if name not in placed}
    return survey.select(name for name in survey.transmitters if name not in dropped), dropped


def _has_dead_spot(survey: Scans) -> bool:
    """Whether most scans heard nothing at some place. An occasional failed scan is ignored."""
    _, place = Places.of(survey).distinct()
    return bool((np.bincount(place, ~survey.sensed) > np.bincount(place) / 2).any())
