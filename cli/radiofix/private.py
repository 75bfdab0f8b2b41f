"""Private mode: a device tracks itself, and shares at most what its owner chose."""

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Literal

from radiofix_agent.radio import Scan
from radiofix_estimator.core.fixes import Fix
from radiofix_schemas.frames import FixFrame

if TYPE_CHECKING:
    from radiofix_estimator.tracking.locator import Locator

Share = Literal["room", "position"]

_SHOWN = ("x", "y", "floor", "room", "radius95", "speed", "heading", "outside")


def follow(locator: "Locator", scans: Iterable[Scan]) -> Iterator[tuple[float, Fix]]:
    """The time and tracked fix of each scan, and of each move that has one, as a worker would."""
    from radiofix_estimator.core.scans import Scans

    track, previous = None, None
    for scan in scans:
        gap = 0.0 if previous is None else abs(scan.t - previous)  # the clock may be set back
        row = Scans.from_readings([scan.levels]).with_moves([scan.move]).with_ranges([scan.range])
        ((fix, track),) = locator.track(locator.locate_alone(row, (), None), [0], [gap], [track])
        previous = scan.t
        if not scan.is_move_only or fix.x is not None:
            yield scan.t, fix


def shared_part(t: float, fix: Fix, share: Share) -> FixFrame | None:
    """What may leave the device. Nothing does while it is outside the surveyed area."""
    if fix.outside:
        return None
    if share == "position" and fix.x is not None:
        return FixFrame(
            t=t, x=fix.x, y=fix.y, floor=fix.floor, room=fix.room, radius95=fix.radius95
        )
    return FixFrame(t=t, floor=fix.floor, room=fix.room) if fix.room else None


def as_json(t: float, fix: Fix) -> str:
    """A fix for a program."""
    return json.dumps({"t": t} | {field: getattr(fix, field) for field in _SHOWN})


def as_text(fix: Fix) -> str:
    """A fix for a person."""
    if fix.x is None and fix.room is None:
        return "no fix: nothing in this scan is in the survey"
    parts = [
        fix.room,
        fix.floor and f"floor {fix.floor}",
        fix.x is not None and f"x {fix.x:.1f} y {fix.y:.1f} within {fix.radius95:.1f} m",
        fix.outside and "probably outside the surveyed area",
    ]
    return ", ".join(part for part in parts if part)
