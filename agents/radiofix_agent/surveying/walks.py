"""Positions for survey scans: a point, or interpolated along a walk between marked points."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from radiofix_agent.radio import Scan
from radiofix_schemas.errors import RadiofixError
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
                fraction = (oldest.t - reached[end - 1]) / (reached[end] - reached[end - 1])
                yield oldest, _between(points[end - 1], points[end], fraction)
        if len(reached) == len(points):
            return


def _between(start: Point, end: Point, fraction: float) -> Point:
    return Point(*(round(a + fraction * (b - a), 3) for a, b in zip(start, end, strict=True)))
