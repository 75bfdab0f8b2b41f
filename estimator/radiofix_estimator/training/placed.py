"""The model of a site whose radios have known positions, with a thin survey or none."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from radiofix_estimator.constants import Constants, SelfCalibration
from radiofix_estimator.core import Places, Scans
from radiofix_estimator.core.layout import MIN_POSITIONS, Layout
from radiofix_estimator.methods.auto import Auto
from radiofix_estimator.methods.auto.database import FingerprintDatabase
from radiofix_estimator.methods.auto.options import AutoOptions
from radiofix_estimator.methods.base import Settings
from radiofix_estimator.model import Model
from radiofix_estimator.model.calibration import Radius
from radiofix_estimator.model.provenance import Provenance
from radiofix_estimator.model.summary import fit_inputs
from radiofix_estimator.radio_map.cells import Cells, coordinates, spacing
from radiofix_estimator.radio_map.coverage import log_coverage
from radiofix_estimator.radio_map.site_law import SiteLaw, Tally
from radiofix_estimator.tracking import default_parameters
from radiofix_estimator.training.ranges import fit_ranging
from radiofix_schemas.frames import Kind

_STOPS_PER_RADIO = 5  # with more, a survey maps even a small site better
_STEPS = 6  # of Fisher scoring on a survey
_NEAR, _MOSTLY = 2.0, 0.8  # this fraction of the stops must lie within 2 spacings of a radio
_NO_POSITION = "having no position, in a survey too thin to map it"


def is_placed(model: Model) -> bool:
    """Whether its map follows from its radios' positions, and so can be calibrated."""
    return "calibration" in model.summary


def is_thin(survey: Scans, layout: Layout, rule: SelfCalibration | None = None) -> bool:
    """Whether the layout's positions map the site better than this survey could."""
    radios, rule = layout.places.distinct()[0], rule or SelfCalibration()
    if not len(survey):
        return bool(len(radios))
    placed = survey.among(layout.transmitters).size
    if len(radios) < MIN_POSITIONS or not survey.has_xy.all() or 2 * placed <= survey.size:
        return False
    apart = radio_spacing(layout, rule)
    stops = Cells.gather(survey, rule.side * apart).places
    most = np.clip(rule.thin_stops, len(radios), _STOPS_PER_RADIO * len(radios))
    if len(stops) > most or {*stops.floors} - {*radios.floors}:
        return False
    points = coordinates(Places.join([radios, stops]))
    metres = KDTree(points[: len(radios)]).query(points[len(radios) :])[0]
    return bool((metres < _NEAR * apart).mean() >= _MOSTLY)


def radio_spacing(layout: Layout, rule: SelfCalibration) -> float:
    """The usual distance between neighbouring radios, in metres."""
    radios = replace(layout, transmitter_rooms={}).places.distinct()[0]
    if np.bincount(radios.floor).max() == 1:  # each is alone on its floor
        radios = replace(radios, floor=0 * radios.floor)
    return max(spacing(radios), rule.min_spacing)


def fit_placed(
    survey: Scans, layout: Layout, given: Settings, kind: Kind, rule: SelfCalibration | None = None
) -> Model:
    """The usual indoor law on cells of one size, corrected by whatever was surveyed."""
    options, rule = AutoOptions.checked(given, "auto"), rule or SelfCalibration()
    apart, usual = radio_spacing(layout, rule), Constants()
    side = min(rule.side * apart, rule.max_side)
    constants = options.applied_to(
        replace(
            usual,
            gridding=replace(usual.gridding, max_side=side, apron_prior=rule.apron_prior),
            fusion=replace(usual.fusion, regression_exponent=rule.regression_exponent),
        )
    )
    with threadpool_limits(1):  # as in any fit
        none = Scans.from_readings([]).select(layout.transmitters)
        database = FingerprintDatabase.fit(none, layout, constants)
        points = np.unique(coordinates(database.places), axis=0)
        coverage = log_coverage(database.places, layout, apart, rule.reach)
        database = replace(
            database,
            places=_in_rooms(database.places, layout, survey, apart),
            log_prior=(database.log_prior + coverage).astype(np.float32),
            spacing=min(float(np.median(KDTree(points).query(points, 2)[0][:, 1])), apart),
        )
        site = PlacedSite.of(database, layout, survey, rule)
        fitted = Auto(site.mapped(site.law), constants.fusion, options.point, constants.posterior)
        ranging = fit_ranging(fitted, survey.among(layout.transmitters), layout, placed=True)
    places, unplaced = database.places, sorted(survey.ids - {*layout.transmitters})
    return Model(
        kind=kind,
        method="auto",
        fitted=fitted,
        transmitters=tuple(layout.transmitters),
        floors=tuple(floor for floor in places.floors if floor),
        rooms=tuple(room for room in places.rooms if room[1]),
        summary={
            "survey": {"scans": len(survey), "places": len(Places.of(survey).distinct()[0])},
            "settings": options.model_dump(exclude_unset=True),
            "dropped": dict.fromkeys(unplaced, _NO_POSITION),
            "misplaced": [],
            "expected": None,
            "calibration": {"scans": 0},
            **fit_inputs(given, layout.transmitters),
        },
        radius=Radius(rule.radius[0], rule.radius[1] * apart, rule.usual_doubt),
        tracking=default_parameters() | {"rest": rule.still_prior},
        provenance=Provenance.of(survey),
        ranging=ranging,
    )


@dataclass(frozen=True, eq=False)
class PlacedSite:
    """A site's cells, and its law as far as its survey tells it."""

    database: FingerprintDatabase
    law: SiteLaw
    surveyed: Tally

    @classmethod
    def of(
        cls, database: FingerprintDatabase, layout: Layout, survey: Scans, rule: SelfCalibration
    ) -> Self:
        """Fit the law to the survey. The database must have the layout's radios, in its order."""
        cells, radio_map = database.places, database.radio_map
        law = SiteLaw.of(radio_map, cells, layout, radio_spacing(layout, rule), rule)
        survey = survey.select(layout.transmitters)
        points = coordinates(Places.join([cells, Places.of(survey)]))
        metres, cell = KDTree(points[: len(cells)]).query(points[len(cells) :])
        mapped = (metres < 2 * database.spacing) & (survey.counts > 0)
        survey, cell = survey.take(mapped), cell[mapped, None]
        weight = np.full(cell.shape, rule.survey_weight)
        tally = Tally.of(radio_map, survey, cell, weight, rule.scans_per_stop)
        if tally.stops >= rule.site_stops:
            for step in range(_STEPS):
                law = law.refined(tally, local=step >= _STEPS // 2)
        else:
            law = law.adjusted_locally(tally)
        return cls(database, law, tally)

    def mapped(self, law: SiteLaw, *, from_runs: bool = False) -> FingerprintDatabase:
        """The database with this law for its map.

        Only runs tell a device's RSSI offset from its position. Unless the law was learnt
        `from_runs`, each scan may therefore have any offset, and its readings are trusted less.
        """
        old, rule = self.database, law.rule
        likelihood = rule.likelihood
        if not from_runs:
            free = {"offset_pseudo_count": 0.5, "offset_threshold": 0.0, "loud_weight": 0.0}
            likelihood = replace(likelihood, noise=rule.placed_noise, **free)
        radio_map = replace(law.applied_to(old.radio_map), likelihood=likelihood)
        expected = radio_map.detection_probability * old.regression.features(radio_map.rssi)
        regression = replace(old.regression, fingerprints=expected.astype(np.float16))
        return replace(old, radio_map=radio_map, regression=regression)


def _in_rooms(cells: Places, layout: Layout, survey: Scans, apart: float) -> Places:
    """The cells, each labelled with the room of the nearest radio or surveyed stop.

    A radio with no room is passed over if a stop that has one lies within a spacing of it.
    """
    if not (survey.room != "").any():
        return cells
    stops = Places.of(survey.take(survey.room != "")).distinct()[0]
    known = Places.join([stops, layout.places])
    points = coordinates(known)
    counts = (known.room_names != "") | (KDTree(points[: len(stops)]).query(points)[0] > apart)
    nearest = KDTree(points[counts]).query(coordinates(cells.coded_like(known)))[1]
    return replace(known[counts][nearest], xy=cells.xy)
