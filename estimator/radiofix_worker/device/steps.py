"""What live scans and those of a backlog have in common on their way to a fix."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import Protocol

from msgspec import Struct

from radiofix_estimator.core.fixes import Fix, ScanFix
from radiofix_schemas.earth import Earth
from radiofix_schemas.frames import FixFrame, Kind, Move
from radiofix_store import TrackPoint
from radiofix_store.history.records import ZoneKey
from radiofix_store.tables.service_time import OUTAGE_SECONDS
from radiofix_store.tables.settings import SiteSettings

FAINT_RECEIVERS = 2  # so few can hear a tag that is next door, but not place it
AGREEING_SECONDS = 1.0  # a device's clock that is this near to ours gives history its times
_NO_SCAN = ScanFix()


class Step(Struct, gc=False):
    """One scan, closed window or shared fix that needs an answer."""

    kind: Kind | None  # None for a shared fix
    content: dict[str, float] | FixFrame
    t: float
    gap: float | None  # seconds since the step before; None if it is late
    received: float
    qos: int = 0
    lag: float = 0.0  # seconds from when it was made until it was received
    old: bool = False  # it is from a backlog
    ignored: frozenset[str] = frozenset()  # receivers whose RSSI or silence is no evidence
    missing: frozenset[str] = frozenset()  # those of them that heard it well, and then stopped
    partial: bool = False  # a tag's first, which most receivers have had no turn to report
    move: Move | None = None
    range: dict[str, float] | None = None  # metres by transmitter, or by receiver
    move_only: bool = False  # it is no scan, even if its move has been left out


class Moment(Struct, frozen=True):
    """What holds for all the devices of a batch."""

    now: float  # on the site's clock
    wall_offset: float = 0.0  # Unix time minus that
    resumed: float = 0.0  # when the workers' last outage ended
    settling: bool = False  # this worker has just had an outage
    settings: SiteSettings = SiteSettings()
    away_seconds: Mapping[str, float] = {}  # of the devices that have their own
    are_down: Callable[[Collection[str]], bool] = lambda _: False  # all of these receivers
    silence: Callable[[str], float] = lambda _: 0.0  # seconds since a receiver's last frame
    steady_for: Callable[[str], float] = lambda _: math.inf  # since any RSSI changed at a receiver
    may_park: bool = True  # the store has room for backlogs
    reconnected: float = 0.0  # when the last blackout of the devices that scan ended
    is_blackout: Callable[[], bool] = lambda: False  # whether there is one now

    def blind_until(self, heard: float, *, tag: bool) -> float:
        """When the last outage or blackout ended since a device was heard; 0 if there was none.

        Workers learn of a blackout's end by their beat, so they may put it a little late.
        """
        blackout = not tag and heard < self.reconnected - OUTAGE_SECONDS
        resumed = self.resumed if heard < self.resumed else 0.0
        return max(resumed, self.reconnected) if blackout else resumed

    def away_after(self, device: str) -> float | None:
        """The time-out that has been set for a device, if any."""
        return self.away_seconds.get(device, self.settings.away_seconds)

    def time_of(self, t: float, received: float, lag: float) -> float:
        """When a scan was made, in Unix seconds."""
        time = received - lag + self.wall_offset
        return t if -AGREEING_SECONDS < t - time < AGREEING_SECONDS / 10 else round(time, 3)


class Tracked(Protocol):
    """A device with steps to answer."""

    device: str
    steps: list[Step]
    track: bytes | None

    def zones(self) -> list[ZoneKey]:
        """The rooms and zones that it is in."""

    def answer(self, step: Step, fix: Fix, model: str | None, earth: Earth | None) -> None:
        """Take the fix of its next step. A shared fix has no `model`."""

    def answer_late(self, step: Step) -> None:
        """Take a step that is late."""


def judged(step: Step, fix: Fix, moment: Moment) -> Fix:
    """The fix, marked as outside if it rests only on frozen values or a few faint receivers.

    Faint ones are enough with a range, or while a receiver that heard the tag well is down.
    """
    if step.kind == "heard" and isinstance(step.content, dict) and not step.range:
        rssi = [value for name, value in step.content.items() if name not in step.ignored]
        faint = len(rssi) <= FAINT_RECEIVERS and all(v <= moment.settings.faint_dbm for v in rssi)
        if faint and not (rssi and any(moment.are_down([name]) for name in step.missing)):
            return fix._replace(outside=True)
    return fix


def reckoned(fix: Fix, *, outside: bool) -> Fix:
    """The fix of a move alone, which cannot bring back a device whose last scan was `outside`."""
    return fix._replace(outside=outside and fix.x is not None)


def is_in_site(fix: Fix) -> bool:
    """Whether a fix counts for presence and history. A tag that is in no room is in the site."""
    return not fix.outside and (fix.x is not None or bool(fix.room or fix.scan.room))


def point_of(device: str, time: float, step: Step, fix: Fix) -> TrackPoint:
    """A fix as history holds it. Smoothing its scans again would undo what a move has added."""
    scan = fix.scan if step.move is None else _NO_SCAN
    return TrackPoint(device, time, step.t, *fix[:5], scan.x, scan.y, scan.floor, scan.radius95)
