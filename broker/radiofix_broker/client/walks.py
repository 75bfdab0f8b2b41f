"""Positions for survey scans: a point, or interpolated along a walk between marked points."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.limits import MAX_COORDINATE

Scan = TypeVar("Scan", bound=tuple[float, object])
"""A time, and what was heard."""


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
        while unplaced and reached and unplaced[0][0] < reached[-1]:
            oldest = unplaced.popleft()
            if point := point_at(oldest[0], points, reached):
                yield oldest, point
        if len(reached) == len(points):
            return


def point_at(t: float, points: Sequence[Point], marks: Sequence[float]) -> Point | None:
    """Where the walker was at a time; None before the first mark and from the last."""
    if not 0 < (end := bisect_right(marks, t)) < len(marks):
        return None
    fraction = (t - marks[end - 1]) / (marks[end] - marks[end - 1])
    leg = zip(points[end - 1], points[end], strict=True)
    return Point(*(round(a + fraction * (b - a), 3) for a, b in leg))
