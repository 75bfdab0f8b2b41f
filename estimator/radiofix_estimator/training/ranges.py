"""Adds ranging to a model of `auto`, and checks its radius on held-out places."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from radiofix_estimator.constants import AnchorFit
from radiofix_estimator.core import Places, Posterior, Scans
from radiofix_estimator.core.folds import folds, groups
from radiofix_estimator.core.layout import Layout
from radiofix_estimator.core.posterior import Located
from radiofix_estimator.methods.auto import Auto
from radiofix_estimator.methods.auto.database import FingerprintDatabase
from radiofix_estimator.methods.base import Method
from radiofix_estimator.model.calibration import conformal_quantile
from radiofix_estimator.model.ranging import Ranging
from radiofix_estimator.ranging.ground import Ground
from radiofix_estimator.ranging.mapping import map_ranges
from radiofix_estimator.ranging.posterior import Ranged, weigh
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.progress import Progress

_TESTED = 1_200  # scans of a fold, at most
_MAX_SPANS = 10.0  # of the survey, and as many times _MIN_SPAN, that a usual range may be
_MIN_SPAN = 5.0  # metres


class Checked(NamedTuple):
    """With the held-out scans that set its radius, each located by its ranges alone."""

    ranging: Ranging
    scans: Scans
    located: Located


def for_rssi(survey: Scans) -> Scans:
    """Without the scans that have only ranges, since those do not say that nothing was heard.

    Where no scan has RSSI they stay, so that a radio map has every room and floor.
    """
    if survey.ranges is None:
        return survey
    room = Places.of(survey).room
    mapped = np.isin(room, room[(survey.counts > 0) & survey.has_xy])
    return survey.take((survey.counts > 0) | ~survey.ranged | ~mapped)


def why_unused(survey: Scans, method: str) -> str:
    """The reason that a fit makes no use of a survey's ranges."""
    if method != "auto":
        return f"the method {method} goes by RSSI alone, and auto uses both"
    if not (survey.has_xy & survey.ranged).any():
        return "the scans that have them have no x and y"
    return "a transmitter needs a known position, or ranges from three different places"


def fit_ranging(
    fitted: Method, survey: Scans, layout: Layout, *, placed: bool = False
) -> Ranging | None:
    """With the usual radius. If `placed`, the radio map's cells serve, and its law all RSSI."""
    if not (isinstance(fitted, Auto) and isinstance(fitted.database, FingerprintDatabase)):
        return None
    rule, database, survey = AnchorFit(), fitted.database, survey.take(survey.has_xy)
    if not (layout.transmitters or survey.ranged.any()):
        return None
    _check_unit(survey, layout)
    if placed or not survey.ranged.any():
        ground = Ground.of(database.places, database.log_prior)
    else:
        ground = Ground.lay(survey, layout, database.places, rule)
    if not (range_map := map_ranges(survey, layout, ground, rule)):
        return None
    rangers = set() if placed or not survey.ranges else {*survey.ranges.heard} - {*survey.heard}
    return Ranging(range_map, rule.radius_margin * rule.slope[0], rangers=tuple(sorted(rangers)))


def checked(
    ranging: Ranging, fitted: Method, survey: Scans, layout: Layout, seed: int, progress: Progress
) -> Checked | None:
    """The conformal slope, drawn towards the usual one. None if nothing can be held out."""
    survey, rows, parts = survey.take(survey.has_xy & survey.ranged), [], []
    if survey.ranges is None or not len(survey):
        return None
    for done, (learn, test) in enumerate(splits := folds(survey, seed=seed)):
        progress("Checking ranges on held-out scans", done / len(splits))
        if own := fit_ranging(fitted, survey.take(learn), layout):
            ranges = own.map.usable(survey.ranges.select(own.map.anchors.ids))
            if len(tested := test[ranges.counts[test] > 0][:: 1 + len(test) // _TESTED]):
                rows.append(tested)
                parts.append(weigh(own.map, ranges.take(tested)))
    if not parts:
        return None
    order = np.concatenate(rows).argsort()
    scans, (posteriors, *others) = (
        survey.take(np.concatenate(rows)[order]),
        zip(*parts, strict=True),
    )
    posterior = Posterior.join(posteriors, ranging.map.cells).take(order)
    found = Ranged(posterior, *(np.concatenate(each)[order] for each in others))
    error = np.linalg.norm(posterior.best.xy - scans.xy, axis=1)
    own_slope = conformal_quantile(error / (posterior.spread + found.misfit))
    own_slope *= AnchorFit.radius_margin
    (usual, worth), places = AnchorFit.slope, groups(scans).max() + 1
    ranging = replace(ranging, slope=float((usual * worth + own_slope * places) / (worth + places)))
    every = np.ones(len(scans), np.bool_)
    return Checked(ranging, scans, Located(posterior, every, ranging.radius(found), ~every, every))


def _check_unit(survey: Scans, layout: Layout) -> None:
    if survey.ranges is None or not len(survey.ranges.levels):
        return
    span = np.ptp(np.vstack([survey.xy, layout.places.xy]), axis=0).max()
    if (usual := np.median(survey.ranges.levels)) > _MAX_SPANS * max(span, _MIN_SPAN):
        raise RadiofixError(
            f"the survey spans {span:.0f} m, but half of its ranges are over {usual:.0f} m."
            " If they are not in metres, name their unit, as in the heading range:ap1 (cm)"
        )
