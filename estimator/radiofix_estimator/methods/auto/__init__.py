"""The default method: a radio map times a regression on likeness. See docs/model.md."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from radiofix_estimator.core.arrays import Bools, Floats
from radiofix_estimator.core.places import Places
from radiofix_estimator.core.posterior import Point, Posterior
from radiofix_estimator.core.priors import Priors
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.methods.auto.atlas import Atlas, Mix
from radiofix_estimator.methods.auto.hotspots import hotspots
from radiofix_estimator.methods.auto.tuning import Choice, choose
from radiofix_estimator.methods.base import Expectation, Method, Settings
from radiofix_estimator.radio_map.cells import sheets
from radiofix_schemas.progress import Progress

_MAX_TRANSMITTERS = 4_000  # beyond this, those heard least are left out
_FAR = 1e9  # metres between floors, when looking for the nearest cell


@dataclass(frozen=True, eq=False)
class Auto(Method):
    """A posterior over cells on all floors, with settings chosen from the survey."""

    atlas: Atlas
    mix: Mix
    point: Point

    @classmethod
    def screen(cls, survey: Scans) -> dict[str, str]:
        heard = np.bincount(survey.columns, minlength=len(survey.transmitters))
        rare = [
            survey.transmitters[i] for i in np.argsort(-heard, kind="stable")[_MAX_TRANSMITTERS:]
        ]
        dropped = dict.fromkeys(rare, f"not among the {_MAX_TRANSMITTERS:,} heard most often")
        kept = survey.select(name for name in survey.transmitters if name not in dropped)
        return dropped | dict.fromkeys(hotspots(kept), "a hotspot, loud wherever it is heard")

    @classmethod
    def tune(cls, survey: Scans, given: Settings, seed: int, progress: Progress) -> Settings:
        return choose(survey, Choice.checked(given, "auto"), seed, progress).model_dump()

    @classmethod
    def fit(cls, survey: Scans, settings: Settings, seed: int) -> Self:
        choice = Choice.checked(settings, "auto")
        return cls(Atlas.fit(survey, choice.cell), choice.mix, choice.point)

    def weigh(self, scans: Scans, offline: Bools, priors: Priors) -> Posterior:
        shortlist = self.atlas.shortlist(scans, offline, priors)
        return Posterior.of(shortlist.places, shortlist.log_weight(self.mix), priors, self.point)

    def expect(self, places: Places) -> Expectation:
        cell = self._finder.query(_coordinates(places))[1]
        radio_map = self.atlas.radio_map
        return Expectation(
            radio_map.chance.T[cell].astype(np.float32), radio_map.level.T[cell].astype(np.float32)
        )

    @cached_property
    def _finder(self) -> KDTree:
        return KDTree(_coordinates(self.atlas.places))


def _coordinates(places: Places) -> Floats:
    return np.column_stack([np.nan_to_num(places.xy), _FAR * sheets(places)])
