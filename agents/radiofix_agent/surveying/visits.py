"""A visit gives each scan its place: by standing still, or by walking between marked points."""

import secrets
import time
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from radiofix_agent.radio import Scan
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind, SurveyFrame
from radiofix_schemas.limits import MAX_COORDINATE


class Point(NamedTuple):
    """Metres in the site's frame."""

    x: float
    y: float


def parse_point(text: str) -> Point:
    """A point written as `x,y`."""
    try:
        x, y = map(float, text.split(","))
        if abs(x) <= MAX_COORDINATE and abs(y) <= MAX_COORDINATE:
            return Point(x, y)
    except ValueError:
        pass
    raise RadiofixError(f"{text!r} is not a point: write x,y in metres, as in 12.5,3")


class Visit:
    """One stop or one walk. Its scans share an id, by which a mistaken visit is removed."""

    def __init__(self, kind: Kind, floor: str | None, room: str | None) -> None:
        self.id = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"
        self.frames: list[SurveyFrame] = []
        self.kind, self._floor, self._room = kind, floor, room

    def add(self, scan: Scan, point: Point | None) -> SurveyFrame:
        """The frame for its next scan."""
        frame = SurveyFrame(
            id=f"{self.id}-{len(self.frames) + 1}",
            visit=self.id,
            kind=self.kind,
            t=scan.t,
            rssi=scan.levels,
            x=point.x if point else None,
            y=point.y if point else None,
            floor=self._floor,
            room=self._room,
        )
        self.frames.append(frame)
        return frame


def along_walk(
    scans: Iterable[Scan], points: Sequence[Point], marks: Sequence[float]
) -> Iterator[tuple[Scan, Point]]:
    """Place scans on a walk at a steady pace between points, each once its leg is finished.

    `marks` holds the time at which each point was reached, and grows as the walk goes on.
    """
    unplaced = deque[Scan]()
    for scan in scans:
        unplaced.append(scan)
        reached = marks[: len(points)]
        while unplaced and reached and unplaced[0].t < reached[-1]:
            oldest = unplaced.popleft()
            if end := bisect_right(reached, oldest.t):
                share = (oldest.t - reached[end - 1]) / (reached[end] - reached[end - 1])
                yield oldest, _between(points[end - 1], points[end], share)
        if len(reached) == len(points):
            return


def _between(start: Point, end: Point, share: float) -> Point:
    return Point(*(round(a + share * (b - a), 3) for a, b in zip(start, end, strict=True)))
