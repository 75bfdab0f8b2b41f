"""The one step from scans to fixes, shared by the worker and the offline commands."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal

import numpy as np

from radiofix_estimator.fixes import Fix, ScanFix
from radiofix_estimator.model import Located, Model
from radiofix_estimator.priors import Priors
from radiofix_estimator.scans import Scans
from radiofix_schemas.site import Site

Mode = Literal["single", "track", "smooth"]


class Locator:
    """Locates scans with a model, and follows devices with a tracker."""

    def __init__(self, model: Model, site: Site | None = None, tracker: str = "bayes") -> None:
        self.model = model
        self.site = site

    def step(
        self,
        readings: Sequence[Mapping[str, float]],
        gaps: Sequence[float],
        tracks: Sequence[bytes | None],
        *,
        muted: Collection[str] = (),
        priors: Priors = None,
    ) -> tuple[list[Fix], list[bytes | None]]:
        """One scan each for different devices, `gaps` seconds after their last."""
        fixes = _fixes(self.model.locate(Scans.from_readings(readings), muted, priors))
        states = []
        for row, (fix, gap, track) in enumerate(zip(fixes, gaps, tracks, strict=True)):
            state = track
            if fix.x is not None:
                now = np.array([fix.x, fix.y, (fix.radius95 / 2.45) ** 2])
                if track and len(track) == now.nbytes:
                    old = np.frombuffer(track)
                    variance = old[2] + gap + 0.3 * gap**2
                    gain = variance / (variance + now[2])
                    now = old + gain * (now - old)
                    now[2] = variance * (1 - gain)
                    fixes[row] = fix._replace(x=round(float(now[0]), 3), y=round(float(now[1]), 3))
                state = now.tobytes()
            states.append(state)
        return fixes, states

    def locate(
        self,
        scans: Scans,
        mode: Mode = "single",
        *,
        muted: Collection[str] = (),
        priors: Priors = None,
    ) -> list[Fix]:
        """A fix for each scan, in their order."""
        if mode == "single":
            return _fixes(self.model.locate(scans, muted, priors))
        fixes, last = [Fix()] * len(scans), {}
        for row in scans.time.argsort(kind="stable"):
            time, track = last.get(scans.device[row], (0.0, None))
            (fixes[row],), (track,) = self.step([scans.readings(row)], [scans.time[row] - time], [track])
            last[scans.device[row]] = scans.time[row], track
        return fixes


def _fixes(located: Located) -> list[Fix]:
    best = located.posterior.best
    floors, rooms = located.posterior.floor_chances(), located.posterior.room_chances()
    fixes = []
    for row, ((x, y), radius) in enumerate(zip(best.xy.round(3).tolist(), located.radius95.round(2).tolist(), strict=True)):
        outside = bool(located.outside[row])
        if not located.fixed[row]:
            fixes.append(Fix(outside=outside))
            continue
        floor, room = (name or None for name in best.rooms[best.room[row]])
        scan = ScanFix(x, y, floor, room, radius) if x == x else ScanFix(floor=floor, room=room)
        p = round(float(rooms[row, best.room[row]]), 3)
        zones = ((floor, room, p),) if room else ()
        chances = ((floor, round(float(floors[row].max()), 3)),) if floor else ()
        fixes.append(Fix(*scan, None, None, outside, scan, chances, zones, zones))
    return fixes
