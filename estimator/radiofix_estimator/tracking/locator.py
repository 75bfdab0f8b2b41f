"""The one step from scans to fixes, shared by the worker and the offline commands."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from radiofix_estimator.core.arrays import Floats
from radiofix_estimator.core.cached_readings import minhash
from radiofix_estimator.core.fixes import Fix, ScanFix
from radiofix_estimator.core.places import Places
from radiofix_estimator.core.posterior import Located
from radiofix_estimator.core.priors import Priors
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.core.track_order import TrackOrder
from radiofix_estimator.model import Model
from radiofix_estimator.tracking.areas import AreaIndex, floors_by_label
from radiofix_estimator.tracking.belief_update import BeliefUpdater
from radiofix_estimator.tracking.moves.beliefs import MoveUpdater
from radiofix_estimator.tracking.moves.compass import Compass
from radiofix_estimator.tracking.moves.corridors import Corridors
from radiofix_estimator.tracking.moves.parameters import MoveParameters
from radiofix_estimator.tracking.moves.reckoning import DeadReckoning
from radiofix_estimator.tracking.output import OutputFilter
from radiofix_estimator.tracking.parameters import Parameters
from radiofix_estimator.tracking.reception import Reception
from radiofix_estimator.tracking.stepping import Alone, Stepper
from radiofix_estimator.tracking.track import Track, decode, encode
from radiofix_estimator.tracking.trackers import make_tracker
from radiofix_estimator.tracking.trackers.imm import ImmTracker
from radiofix_estimator.tracking.walls import Walls
from radiofix_schemas.progress import Progress, no_progress
from radiofix_schemas.site import Site

Mode = Literal["single", "track", "smooth"]
"""Each scan alone, with its device's earlier scans, or with its later ones too."""


class Locator:
    """Locates each scan alone, updates its device's belief, and filters that into a fix."""

    def __init__(self, model: Model, site: Site | None = None, tracker: str = "bayes") -> None:
        floors = floors_by_label(site, labelled=bool(model.floors))
        self.model, params = model, Parameters.read(model.tracking)
        self._areas = AreaIndex(model.rooms, floors, model.provenance.spots)
        self._walls = Walls(floors, params)
        position, reckoner = make_tracker(tracker, params), None
        if isinstance(position, ImmTracker):  # the others are for comparisons, and take no moves
            rule, earth = MoveParameters(), site.earth if site else None
            reckoning = DeadReckoning(params, rule, Compass.of(model.tracking, earth))
            corridors = Corridors(floors, model.provenance.spots, rule)
            reckoner = MoveUpdater(reckoning, corridors, self._areas)
        updater = BeliefUpdater(position, self._areas, Reception.of(model, params))
        self._stepper = Stepper(updater, reckoner, OutputFilter(self._areas, self._walls, params))

    def step(
        self,
        readings: Sequence[Mapping[str, float]],
        gaps: Sequence[float],
        tracks: Sequence[bytes | None],
        *,
        offline: Collection[str] = (),
        priors: Priors = None,
    ) -> tuple[list[Fix], list[bytes | None]]:
        """One scan each for different devices, `gaps` seconds after their last.

        Returns their fixes, and the tracks to pass in with their next scans.
        """
        alone = self.locate_alone(Scans.from_readings(readings), offline, priors)
        after = list(self.track(alone, range(len(readings)), gaps, tracks))
        return [fix for fix, _ in after], [track for _, track in after]

    def track(
        self,
        alone: Alone,
        rows: Sequence[int],
        gaps: Sequence[float],
        tracks: Sequence[bytes | None],
    ) -> Iterator[tuple[Fix, bytes | None]]:
        """`step` for some `rows` of located scans, which may hold many scans of each device."""
        after = self._stepper.step(alone, rows, gaps, list(map(decode, tracks)))
        for stored, (fix, track) in zip(tracks, after, strict=True):
            yield fix, encode(track) if stored or track.output.floor is not None else None

    def locate(
        self,
        scans: Scans,
        mode: Mode = "single",
        *,
        offline: Collection[str] = (),
        priors: Priors = None,
        progress: Progress = no_progress,
    ) -> list[Fix]:
        """A fix for each of some recorded scans, in their order. `TrackOrder` defines tracks."""
        progress("Locating", 0.0)
        tracked = mode != "single"
        alone = self.locate_alone(scans if tracked else replace(scans, moves=None), offline, priors)
        order = TrackOrder.of(scans, np.ones(len(scans), np.bool_), tracked=tracked)
        stepper = self._stepper if tracked else self._stepper.for_single_scans()
        fixes: dict[int, Fix] = {}
        tracks = {-1: Track()}  # by row; a track's earlier scans come first
        for batch in order.batches():
            progress("Locating", len(fixes) / len(scans))
            rows, before = batch.tolist(), [tracks[row] for row in order.previous[batch].tolist()]
            after = stepper.step(alone, rows, order.gap[batch].tolist(), before)
            for row, (fix, track) in zip(rows, after, strict=True):
                fixes[row], tracks[row] = fix, track
        if mode == "smooth":
            self._stepper.smooth(alone, order, tracks, fixes)
        return [fixes[row] for row in range(len(scans))]

    def locate_alone(self, scans: Scans, offline: Collection[str], priors: Priors) -> Alone:
        """The model's answers, moved onto walkable ground and into the site's own rooms."""
        located = self.model.locate(scans, offline, priors)
        blank = (scans.counts == 0) & ~scans.ranged
        if scans.moves is not None:  # a move alone is no scan, not even of a dead spot
            scanned = ~blank | np.isnan(scans.moves[:, 0])
            located = replace(
                located, fixed=located.fixed & scanned, outside=located.outside & scanned
            )
        if self._walls.walkable or not located.posterior.best.has_xy.all():
            located = self._moved_onto_site(located)
        best, radii = located.posterior.best, located.radius95.astype(np.float64).round(2).tolist()
        floors, rooms = best.floor_names.tolist(), self._areas.room_names(best)
        fixes = [
            ScanFix(None, None, floor or None, room or None)
            if math.isnan(x)
            else ScanFix(x, y, floor or None, room or None, radius)
            for (x, y), floor, room, radius in zip(
                best.xy.astype(np.float64).round(3).tolist(), floors, rooms, radii, strict=True
            )
        ]
        return Alone(scans, offline, located, fixes, minhash(scans, located.ranged), blank)

    def _place_in_drawn_rooms(self, best: Places, radii: Floats) -> None:
        """A fix in a room that was surveyed by name alone goes to the middle of its outline."""
        for row in (~best.has_xy).nonzero()[0].tolist():
            if outline := self._areas.outline(best.rooms[best.room[row]]):
                middle = outline.representative_point()
                best.xy[row], radii[row] = middle.coords[0], middle.hausdorff_distance(outline)

    def _moved_onto_site(self, located: Located) -> Located:
        best = replace(located.posterior.best, xy=located.posterior.best.xy.astype(np.float64))
        radii = located.radius95.copy()
        if len(self.model.provenance.xy):
            self._place_in_drawn_rooms(best, radii)
        for row, (floor, (x, y)) in enumerate(zip(best.floor_names, best.xy.tolist(), strict=True)):
            if floor in self._walls.walkable and not math.isnan(x):
                point = self._walls.nearest_walkable(floor, found := complex(x, y))
                best.xy[row] = point.real, point.imag
                if abs(point - found) > radii[row]:  # either the scan or the drawing is wrong
                    radii[row] = 2 * abs(point - found)
        return replace(located, posterior=replace(located.posterior, best=best), radius95=radii)
