"""The default method: a radio map's likelihood times a kernel regression. See docs/model.md."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from radiofix_estimator.core import Bools, Floats, Ints, Places, Posterior, Priors, Scans
from radiofix_estimator.core.posterior import PointEstimate, PosteriorParameters
from radiofix_estimator.methods.auto.database import FingerprintDatabase, Fusion
from radiofix_estimator.methods.auto.hotspots import hotspots
from radiofix_estimator.methods.auto.rooms import RoomModel
from radiofix_estimator.methods.auto.rooms.hotspots import room_hotspots
from radiofix_estimator.methods.auto.tuning import AutoOptions, search
from radiofix_estimator.methods.base import Method, Prediction, Settings
from radiofix_estimator.radio_map.cells import partitions
from radiofix_schemas.progress import Progress

_MAX_TRANSMITTERS = 4_000  # beyond this, those heard least are left out
_PARTITION_GAP = 1e9  # metres between partitions in the search for the nearest cell


@dataclass(frozen=True, eq=False)
class Auto(Method):
    """A posterior over cells on all floors, with settings chosen from the survey."""

    database: FingerprintDatabase | RoomModel  # the second for a survey with no coordinates
    fusion: Fusion
    point: PointEstimate
    parameters: PosteriorParameters = field(default_factory=PosteriorParameters)

    @classmethod
    def transmitters_to_drop(cls, survey: Scans) -> dict[str, str]:
        heard = np.bincount(survey.columns, minlength=len(survey.transmitters))
        order = np.argsort(-heard, kind="stable")
        rare = [survey.transmitters[column] for column in order[_MAX_TRANSMITTERS:]]
        dropped = dict.fromkeys(rare, f"not among the {_MAX_TRANSMITTERS:,} heard most often")
        kept = survey.select(name for name in survey.transmitters if name not in dropped)
        moving = hotspots(kept) + room_hotspots(kept)
        return dropped | dict.fromkeys(moving, "a hotspot, strong wherever it is heard")

    @classmethod
    def tune(cls, survey: Scans, given: Settings, seed: int, progress: Progress) -> Settings:
        options = AutoOptions.checked(given, "auto")
        if not survey.has_xy.any():
            return options.model_dump(exclude_unset=True)
        return search(survey, options, seed, progress).model_dump()

    @classmethod
    def fit(cls, survey: Scans, settings: Settings, seed: int) -> Self:
        options = AutoOptions.checked(settings, "auto")
        if not survey.has_xy.any():
            return cls(RoomModel.fit(survey), options.fusion, options.point)
        return cls(FingerprintDatabase.fit(survey, options.cell), options.fusion, options.point)

    def weigh(self, scans: Scans, offline: Bools, priors: Priors) -> Posterior:
        if isinstance(self.database, RoomModel):
            rooms, scores = self.database.score(scans, offline, priors)
            scores /= self.fusion.temperature
            return Posterior.of(rooms, scores, priors, self.point, self.parameters)
        candidates = self.database.candidates(scans, offline, priors)
        log_posterior = candidates.log_posterior(self.fusion)
        return Posterior.of(candidates.places, log_posterior, priors, self.point, self.parameters)

    def predict_rssi(self, places: Places) -> Prediction:
        if isinstance(self.database, RoomModel):
            return self.database.predict_rssi(places)
        cells, radio_map = self._nearest_cells(places), self.database.radio_map
        probability, rssi = radio_map.detection_probability.T[cells], radio_map.rssi.T[cells]
        return Prediction(probability.astype(np.float32), rssi.astype(np.float32))

    def log_likelihood_terms(self, scan: Scans, places: Places) -> tuple[Floats, Floats]:
        if isinstance(self.database, RoomModel):
            return self.database.log_likelihood_terms(scan, places)
        return self.database.radio_map.log_likelihood_terms(scan, self._nearest_cells(places))

    def _nearest_cells(self, places: Places) -> Ints:
        return np.asarray(self._tree.query(_coordinates(places))[1])

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(_coordinates(self.database.places))


def _coordinates(places: Places) -> Floats:
    return np.column_stack([np.nan_to_num(places.xy), _PARTITION_GAP * partitions(places)])
