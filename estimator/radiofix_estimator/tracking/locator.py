"""The one step from scans to fixes, shared by the worker and the offline commands."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from msgspec import structs

from radiofix_estimator.core.arrays import Bools, Floats, rows_as_bytes
from radiofix_estimator.core.cached_readings import CachedReadings, Signatures, minhash
from radiofix_estimator.core.fixes import Fix, ScanFix
from radiofix_estimator.core.places import Places
from radiofix_estimator.core.posterior import Located
from radiofix_estimator.core.priors import Priors
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.core.site_checks import check_site
from radiofix_estimator.core.track_order import TrackOrder
from radiofix_estimator.model import Model
from radiofix_estimator.tracking.areas import AreaIndex, floors_by_label
from radiofix_estimator.tracking.belief_update import BeliefUpdater
from radiofix_estimator.tracking.output import OutputFilter
from radiofix_estimator.tracking.parameters import Parameters
from radiofix_estimator.tracking.reception import MAX_UNHEARD, Reception
from radiofix_estimator.tracking.smoothing import rts_smooth
from radiofix_estimator.tracking.track import Belief, Output, Track, decode, encode
from radiofix_estimator.tracking.trackers import make_tracker
from radiofix_estimator.tracking.walls import Walls
from radiofix_schemas.progress import Progress, no_progress
from radiofix_schemas.site import Site, SiteFile, read_site_file

Mode = Literal["single", "track", "smooth"]
"""Each scan alone, with its device's earlier scans, or with its later ones too."""

_NO_FIX = {outside: Fix(outside=outside) for outside in (False, True)}
# With a floor that is not None, OutputFilter starts a track from its belief and not from its scan.
_FROM_BELIEF = Output(floor="")


class Alone(NamedTuple):
    """Scans that were each located by itself, ready to be tracked."""

    scans: Scans
    offline: Collection[str]
    located: Located
    fixes: list[ScanFix]
    signatures: Signatures


class Locator:
    """Locates each scan alone, updates its device's belief, and filters that into a fix."""

    def __init__(self, model: Model, site: Site | None = None, tracker: str = "bayes") -> None:
        floors = floors_by_label(site, labelled=bool(model.floors))
        self.model, self._params = model, Parameters.read(model.tracking)
        self._areas = AreaIndex(model.rooms, floors, model.provenance.spots)
        self._walls = Walls(floors, self._params)
        self._reception = Reception.of(model, self._params)
        position = make_tracker(tracker, self._params)
        self._updater = BeliefUpdater(position, self._areas, self._reception)
        self._output = OutputFilter(self._areas, self._walls, self._params)

    @classmethod
    def with_site_file(cls, model: Model, path: Path | None, tracker: str = "bayes") -> Self:
        """A locator for the site in a file, if one is given."""
        file = read_site_file(path) if path else SiteFile()
        check_site(file.site, file.images, model.floors)
        return cls(model, file.site, tracker)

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
        fixed, outside = alone.located.fixed.tolist(), alone.located.outside.tolist()
        before = list(map(decode, tracks))
        idle = [max(gap, 0.0) + track.idle for gap, track in zip(gaps, before, strict=True)]
        moved = [each for each in zip(rows, before, idle, strict=True) if fixed[each[0]]]
        updated, output = self._updated(alone, moved), self._output
        for row, stored, track, gap in zip(rows, tracks, before, idle, strict=True):
            if fixed[row]:
                belief, signature, repeated, age = next(updated)
                last = (
                    _FROM_BELIEF if belief.levels and track.output.floor is None else track.output
                )
                shown = output.step(belief, last, scan := alone.fixes[row], gap, repeated)
                fix = output.fix(belief, shown, scan, outside=outside[row])
                yield fix, encode(Track(belief, shown, signature, age))
            elif stored and self._keeps_room(alone.scans.counts[row], gap):
                fix = output.fix(track.belief, track.output, ScanFix(), outside=False)
                yield fix, encode(structs.replace(track, idle=gap))
            else:
                yield _NO_FIX[outside[row]], stored and encode(structs.replace(track, idle=gap))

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
        *_, located, alone, signatures = self.locate_alone(scans, offline, priors)
        fixes = [_NO_FIX[outside] for outside in located.outside.tolist()]
        order = TrackOrder.of(scans, located.fixed, tracked=mode != "single")
        repeated, age = CachedReadings.along(signatures, order)
        updater = replace(self._updater, reception=None) if mode == "single" else self._updater
        beliefs: dict[int, Belief] = {}  # by row; a track's earlier scans come first
        for rows in order.batches():
            progress("Locating", len(beliefs) / len(order.rows))
            before = [beliefs.get(row, Belief()) for row in order.previous[rows].tolist()]
            after = updater.step(before, located, rows, order.gap[rows], age[rows], scans, offline)
            beliefs.update(zip(rows.tolist(), after, strict=True))
        outputs: dict[int, Output] = {}
        starts: dict[int, Output] = {}
        if mode == "smooth":
            floors = len(located.posterior.places.floors)
            rts_smooth(beliefs, order, self._params, floors, self._areas.zones)
            starts = dict.fromkeys(order.previous.tolist(), _FROM_BELIEF)
        for row, belief in beliefs.items():
            first = _FROM_BELIEF if belief.levels else starts.get(row, Output())
            last = outputs.get(int(order.previous[row]), first)
            if mode == "smooth":  # steady already: a growing margin would only delay room changes
                last = structs.replace(last, dwell=0.0)
            output = self._output.step(belief, last, alone[row], order.gap[row], repeated[row])
            fixes[row] = self._output.fix(belief, output, alone[row], outside=fixes[row].outside)
            outputs[row] = output
        if updater.reception:
            for row, before_row, idle in _unfixed(scans, located.fixed):
                if self._keeps_room(scans.counts[row], idle):
                    kept = beliefs[before_row], outputs[before_row]
                    fixes[row] = self._output.fix(*kept, ScanFix(), outside=False)
        return fixes

    def locate_alone(self, scans: Scans, offline: Collection[str], priors: Priors) -> Alone:
        """The model's answers, moved onto walkable ground and into the site's own rooms."""
        located = self.model.locate(scans, offline, priors)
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
        return Alone(scans, offline, located, fixes, minhash(scans, located.ranged))

    def _updated(
        self, alone: Alone, moved: list[tuple[int, Track, float]]
    ) -> Iterator[tuple[Belief, bytes, float, float]]:
        """For each row, track and gap: the new belief, and the scan's signature and caching."""
        used, before, seconds = zip(*moved, strict=True)
        rows, gaps, ages = np.array(used), np.array(seconds), np.array([t.age for t in before])
        now = alone.signatures.take(rows, axis=0)
        last = np.frombuffer(b"".join([track.signature for track in before]), now.dtype)
        cached = CachedReadings.between(last.reshape(now.shape), now, ages, gaps)
        beliefs = self._updater.step(
            [t.belief for t in before], alone.located, rows, gaps, cached.age, *alone[:2]
        )
        columns = rows_as_bytes(now), cached.fraction.tolist(), cached.age.tolist()
        yield from zip(beliefs, *columns, strict=True)

    def _keeps_room(self, readings: int, idle: float) -> bool:
        """Whether a tag stays in its room through a scan with no fix, `idle` seconds after one."""
        return bool(self._reception) and not readings and idle <= MAX_UNHEARD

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


def _unfixed(scans: Scans, fixed: Bools) -> Iterator[tuple[int, int, float]]:
    """Each row with no fix, the last in its track that has one, and the seconds between them."""
    order, last = TrackOrder.of(scans, np.ones_like(fixed)), None
    for row in order.rows.tolist():
        last = row if fixed[row] else None if order.previous[row] < 0 else last
        if last is not None and last != row:
            yield row, last, scans.time[row] - scans.time[last]
