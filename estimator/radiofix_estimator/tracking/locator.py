"""The one step from scans to fixes, shared by the worker and the offline commands."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from radiofix_estimator.core.cached_readings import SKETCH_SLOTS, CachedReadings, sketch
from radiofix_estimator.core.fixes import Fix, ScanFix
from radiofix_estimator.core.posterior import Located
from radiofix_estimator.core.priors import Priors
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.core.track_order import TrackOrder
from radiofix_estimator.model import Model
from radiofix_estimator.tracking.areas import Areas
from radiofix_estimator.tracking.beliefs import Believer
from radiofix_estimator.tracking.reports import Reporter
from radiofix_estimator.tracking.smoothing import in_hindsight
from radiofix_estimator.tracking.track import Belief, Report, Track, decode, encode
from radiofix_estimator.tracking.trackers import make_tracker
from radiofix_estimator.tracking.walls import Walls
from radiofix_schemas.progress import Progress
from radiofix_schemas.site import Site

Mode = Literal["single", "track", "smooth"]
"""Each scan alone, with its device's earlier scans, or with its later ones too."""


class Locator:
    """Locates scans with a model, and follows devices through a site with a tracker."""

    def __init__(self, model: Model, site: Site | None = None, tracker: str = "bayes") -> None:
        floors = {floor.name: floor for floor in site.floors} if site else {}
        if site and site.floors and not model.floors:
            floors = {"": site.floors[0]}  # a survey that names no floor is of the site's first
        self.model = model
        self._areas = Areas(model.rooms, floors)
        self._walls = {name: Walls(f) for name, f in floors.items() if f.walls or f.walkable}
        self._believer = Believer(make_tracker(tracker, model.tracking), self._areas)
        self._reporter = Reporter(self._areas, self._walls)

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
        scans = Scans.from_readings(readings)
        located, alone = self._locate_alone(scans, offline, priors)
        fixes = [Fix(outside=outside) for outside in located.outside.tolist()]
        held = [decode(track) for track in tracks]
        gap = np.maximum(gaps, 0) + np.array([track.idle for track in held])
        after = list(tracks)
        for row in np.flatnonzero(~located.fixed).tolist():
            after[row] = tracks[row] and encode(held[row]._replace(idle=float(gap[row])))

        rows = np.flatnonzero(located.fixed)
        held, gap, sketches = [held[row] for row in rows], gap[rows], sketch(scans)[rows]
        before = np.frombuffer(b"".join(track.sketch for track in held), sketches.dtype)
        ages = np.array([track.age for track in held])
        repeats = CachedReadings.between(before.reshape(-1, SKETCH_SLOTS), sketches, ages, gap)
        beliefs = self._believer.step([t.belief for t in held], located, rows, gap, repeats)
        numbers = np.column_stack([gap, *repeats]).tolist()
        for row, track, belief, sketched, (seconds, repeated, age) in zip(
            rows.tolist(), held, beliefs, sketches, numbers, strict=True
        ):
            if track.report.floor is None:
                report = self._reporter.first(belief, alone[row])
            else:
                report = self._reporter.next(belief, track.report, seconds, repeated)
            fixes[row] = self._reporter.fix(belief, report, alone[row], outside=fixes[row].outside)
            after[row] = encode(Track(belief, report, sketched.tobytes(), age))
        return fixes, after

    def locate(
        self,
        scans: Scans,
        mode: Mode = "single",
        *,
        offline: Collection[str] = (),
        priors: Priors = None,
        progress: Progress = lambda _stage, _share: None,
    ) -> list[Fix]:
        """A fix for each of some recorded scans, in their order. `TrackOrder` defines tracks."""
        progress("Locating", 0.0)
        located, alone = self._locate_alone(scans, offline, priors)
        order = TrackOrder.of(scans, located.fixed, tracked=mode != "single")
        repeats = CachedReadings.along(sketch(scans), order)
        beliefs = self._believe(located, order, repeats, progress)
        if mode == "smooth":
            for row, later in zip(order.previous[order.rows[::-1]], order.rows[::-1], strict=True):
                if row >= 0:
                    beliefs[row] = in_hindsight(beliefs[row], beliefs[later], order.gap[later])

        fixes = [Fix(outside=outside) for outside in located.outside.tolist()]
        reports: dict[int, Report] = {}
        smoothed = set(order.previous.tolist()) if mode == "smooth" else set()
        for row, belief in beliefs.items():
            last = reports.get(int(order.previous[row]), Report())
            if mode == "smooth":  # steady already; a lead that grows would only make changes late
                last = last._replace(dwell=0.0)
            if last.floor is None and row not in smoothed:
                report = self._reporter.first(belief, alone[row])
            else:
                report = self._reporter.next(belief, last, order.gap[row], repeats.share[row])
            reports[row] = report
            fixes[row] = self._reporter.fix(belief, report, alone[row], outside=fixes[row].outside)
        return fixes

    def _locate_alone(
        self, scans: Scans, offline: Collection[str], priors: Priors
    ) -> tuple[Located, list[ScanFix]]:
        """The model's answers, moved onto walkable ground and into the site's own rooms."""
        located = self.model.locate(scans, offline, priors)
        best = replace(located.posterior.best, xy=located.posterior.best.xy.astype(np.float64))
        floors, radii = best.floor_names.tolist(), located.radius95.copy()
        for row in np.flatnonzero(best.has_xy).tolist():
            if walls := self._walls.get(floors[row]):
                found = complex(*best.xy[row])
                point = walls.stand(found)
                best.xy[row] = point.real, point.imag
                if abs(point - found) > radii[row]:  # either the scan or the drawing is wrong
                    radii[row] = 2 * abs(point - found)
        alone = [
            ScanFix(None, None, floor or None, room or None)
            if math.isnan(x)
            else ScanFix(round(x, 3), round(y, 3), floor or None, room or None, round(radius, 2))
            for (x, y), floor, room, radius in zip(
                best.xy.tolist(), floors, self._areas.room_names(best), radii.tolist(), strict=True
            )
        ]
        posterior = replace(located.posterior, best=best)
        return replace(located, posterior=posterior, radius95=radii), alone

    def _believe(
        self, located: Located, order: TrackOrder, repeats: CachedReadings, progress: Progress
    ) -> dict[int, Belief]:
        """The belief after each scan, by row. Earlier scans of a track come before later ones."""
        beliefs: dict[int, Belief] = {}
        for rows in order.batches():
            progress("Locating", len(beliefs) / len(order.rows))
            before = [beliefs.get(row, Belief()) for row in order.previous[rows].tolist()]
            own = CachedReadings(repeats.share[rows], repeats.age[rows])
            after = self._believer.step(before, located, rows, order.gap[rows], own)
            beliefs.update(zip(rows.tolist(), after, strict=True))
        return beliefs
