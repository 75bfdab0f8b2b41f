"""The default method: a radio map times a kernel regression. See docs/internals/model.md."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from radiofix_estimator.constants import Constants, Fusion
from radiofix_estimator.core import Bools, Floats, Ints, Places, Posterior, Priors, Scans
from radiofix_estimator.core.layout import NO_LAYOUT, Layout
from radiofix_estimator.core.posterior import PointEstimate, PosteriorParameters
from radiofix_estimator.methods.auto.database import FingerprintDatabase
from radiofix_estimator.methods.auto.hotspots import hotspots
from radiofix_estimator.methods.auto.options import AutoOptions
from radiofix_estimator.methods.auto.rooms import RoomModel
from radiofix_estimator.methods.auto.rooms.hotspots import room_hotspots
from radiofix_estimator.methods.auto.rooms.receivers import ReceiverRooms
from radiofix_estimator.methods.base import Expectation, Method, Prediction, Settings
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.progress import Progress

_MAX_TRANSMITTERS = 20_000  # beyond this, those heard least are left out
_MAX_IN_ROOMS = 4_000  # likewise, with no coordinates
_MAX_ROOMS = 4_000  # with as many transmitters, each room has room for one fingerprint


@dataclass(frozen=True, eq=False)
class Auto(Method):
    """A posterior over cells on all floors."""

    database: FingerprintDatabase | RoomModel | ReceiverRooms  # the first, given coordinates
    fusion: Fusion
    point: PointEstimate
    parameters: PosteriorParameters

    constants: ClassVar[Constants] = Constants()
    spread_transfers: ClassVar[bool] = True
    needs_no_survey: ClassVar[bool] = True

    @classmethod
    def transmitters_to_drop(cls, survey: Scans) -> dict[str, str]:
        heard = np.bincount(survey.columns, minlength=len(survey.transmitters))
        order = np.argsort(-heard, kind="stable")
        limit = _MAX_TRANSMITTERS if survey.has_xy.any() else _MAX_IN_ROOMS
        rare = [survey.transmitters[column] for column in order[limit:]]
        dropped = dict.fromkeys(rare, f"not among the {limit:,} heard most often")
        kept = survey.select(name for name in survey.transmitters if name not in dropped)
        moving = hotspots(kept) + room_hotspots(kept)
        return dropped | dict.fromkeys(moving, "a hotspot, strong wherever it is heard")

    @classmethod
    def tune(cls, survey: Scans, given: Settings, seed: int, progress: Progress) -> Settings:
        return AutoOptions.checked(given, "auto").model_dump(exclude_unset=True)

    @classmethod
    def fit(cls, survey: Scans, settings: Settings, seed: int) -> Self:
        return cls.fit_in(NO_LAYOUT, survey, settings, seed)

    @classmethod
    def fit_in(cls, layout: Layout, survey: Scans, settings: Settings, seed: int) -> Self:
        if (rooms := len(Places.of(survey).rooms)) > _MAX_ROOMS:
            raise RadiofixError(
                f"the survey names {rooms:,} rooms, over the limit of {_MAX_ROOMS:,}."
                " Split the site, or in a survey with coordinates leave the rooms out"
            )
        in_rooms = len(survey) and not survey.has_xy.any()
        usual: Settings = {"temperature": 1} if in_rooms else {}  # the room model tempers itself
        options = AutoOptions.checked({**usual, **settings}, "auto")
        constants = options.applied_to(cls.constants)
        database = (
            RoomModel.fit(survey, constants.rooms)
            if in_rooms
            else FingerprintDatabase.fit(survey, layout, constants)
        )
        return cls(database, constants.fusion, options.point, constants.posterior)

    def weigh(self, scans: Scans, offline: Bools, priors: Priors) -> Posterior:
        if not isinstance(self.database, FingerprintDatabase):
            rooms, scores = self.database.score(scans, offline, priors)
            scores /= self.fusion.temperature
            return Posterior.of(rooms, scores, priors, self.point, self.parameters)
        candidates = self.database.candidates(scans, offline, priors)
        return candidates.posterior(self.fusion, self.point, self.parameters, priors)

    def predict_rssi(self, places: Places) -> Prediction:
        return self.database.predict_rssi(places)

    def predict_readings(self, scans: Scans, places: Places, offline: Bools) -> Expectation | None:
        if not isinstance(self.database, FingerprintDatabase):
            return super().predict_readings(scans, places, offline)
        return self.database.predict_readings(scans, places, offline)

    def log_likelihood(self, scans: Scans, offline: Bools, places: Places) -> Floats:
        if not isinstance(self.database, FingerprintDatabase):
            return super().log_likelihood(scans, offline, places)
        return self.database.log_likelihood(scans, offline, places)

    def log_likelihood_terms(self, scan: Scans, places: Places) -> tuple[Floats, Floats]:
        return self.database.log_likelihood_terms(scan, places)

    def with_maps(self, kept: Ints, located: Scans) -> Self | None:
        database = self.database.with_maps(kept, located, self.constants)
        return replace(self, database=database) if database else None
