"""Positions for survey scans: a point, or along a walk between marked points."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Move, Scan
from radiofix_schemas.limits import MAX_COORDINATE, MAX_MOVE

# Moves fit a leg if they tell of this fraction of its time, if they need scaling by no more than a
# stride can be wrong, and if their path is at most so many times as long as its ends are apart.
LEAST_KNOWN, SCALES, MOST_WINDING = 2 / 3, (0.6, 1.6), 2.0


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


class MoveSum:
    """Adds up the moves of scans that are passed over. One that is not known voids the sum."""

    def __init__(self, start: complex | None = None) -> None:
        self._sum = start

    @property
    def is_known(self) -> bool:
        """Whether there is a sum to take."""
        return self._sum is not None and abs(self._sum) <= MAX_MOVE

    def add(self, move: Move | None) -> None:
        """Take in the next move."""
        self._sum = None if self._sum is None or move is None else self._sum + complex(*move)

    def take(self) -> Move | None:
        """The sum since the last call."""
        total, self._sum = self._sum, 0j
        if total is None or abs(total) > MAX_MOVE:
            return None
        return round(total.real, 3), round(total.imag, 3)


def standing(scans: Iterable[Scan]) -> Iterator[Scan]:
    """The scans of a stop or a room, which have no use for moves."""
    return (scan._replace(move=None) for scan in scans if not scan.is_move_only)


def along_walk(
    scans: Iterable[Scan], points: Sequence[Point], marks: Sequence[float]
) -> Iterator[tuple[Scan, Point]]:
    """Place scans on a walk, each once its leg is finished, and with its move since the last.

    `marks` holds the time at which each point was reached, and grows as the walk goes on.
    """
    unplaced, stretches, moved = deque[Scan](), list[_Stretch](), MoveSum()
    reached, last = 1, None
    for scan in chain(scans, [None]):
        if scan:
            if last and scan.move:
                stretches.append(_Stretch(last.t, scan.t, complex(*scan.move)))
            unplaced.append(last := scan)
        while reached < min(len(points), len(marks)) and not (scan and scan.t < marks[reached]):
            start, end = marks[reached - 1 : reached + 1]
            leg = _Leg(points[reached - 1], points[reached], start, end, stretches)
            while unplaced and unplaced[0].t < end:
                moved.add((oldest := unplaced.popleft()).move)
                if oldest.t >= start and not oldest.is_move_only:
                    yield oldest._replace(move=moved.take()), leg.point_at(oldest.t)
            stretches, reached = [one for one in stretches if one.end > end], reached + 1
        if reached == len(points):
            return


class _Stretch(NamedTuple):
    """The time between two frames, and the move in it as east + north·i."""

    start: float
    end: float
    move: complex

    def within(self, start: float, end: float) -> tuple[float, complex]:
        """The seconds of it that lie between two times, and the move in those."""
        if self.end <= self.start:
            return 0.0, self.move * (start < self.end <= end)
        seconds = max(0.0, min(end, self.end) - max(start, self.start))
        return seconds, self.move * seconds / (self.end - self.start)


class _Leg:
    """The dead-reckoned path between two marks, turned and scaled so that it joins their points.

    A time with no move is taken at the mean velocity. If moves do not fit, the whole leg is.
    """

    def __init__(
        self, first: Point, last: Point, start: float, end: float, stretches: Sequence[_Stretch]
    ) -> None:
        self._origin, self._line = complex(*first), complex(*last) - complex(*first)
        self._start, self._seconds, self._stretches = start, end - start, stretches
        self._known, self._move = self._reckoned(end)
        walked = sum(abs(one.within(start, end)[1]) for one in stretches)
        self._fits = (
            self._known > LEAST_KNOWN * self._seconds
            and 0 < walked <= MOST_WINDING * abs(self._move)
            and SCALES[0] <= abs(self._line / self._move) * self._known / self._seconds <= SCALES[1]
        )

    def point_at(self, t: float) -> Point:
        seconds: complex = t - self._start
        if self._fits:
            known, move = self._reckoned(t)
            seconds += self._known * move / self._move - known
        point = self._origin + self._line * seconds / self._seconds
        return Point(round(point.real, 3), round(point.imag, 3))

    def _reckoned(self, t: float) -> tuple[float, complex]:
        parts = [one.within(self._start, t) for one in self._stretches]
        return sum(seconds for seconds, _ in parts), sum(move for _, move in parts)
