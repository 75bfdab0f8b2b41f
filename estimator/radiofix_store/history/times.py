"""Sets of times, by which a query says which stays it needs."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator

Interval = tuple[float, float]


class Times:
    """The union of some intervals. One of no length adds nothing."""

    def __init__(self, intervals: Iterable[Interval] = ()) -> None:
        self.starts: list[float] = []
        self.ends: list[float] = []
        for start, end in sorted(intervals):
            if self.ends and start <= self.ends[-1]:
                self.ends[-1] = max(self.ends[-1], end)
            elif end > start:
                self.starts.append(start)
                self.ends.append(end)

    def __iter__(self) -> Iterator[Interval]:
        return zip(self.starts, self.ends, strict=True)

    def __bool__(self) -> bool:
        return bool(self.starts)

    def seconds(self) -> float:
        """Their whole length, to the millisecond."""
        return round(sum(end - start for start, end in self), 3)

    def touches(self, start: float, end: float) -> bool:
        """Whether an interval has any moment in these times."""
        return bisect_left(self.ends, start) < bisect_right(self.starts, end)

    def inside(self, start: float, end: float) -> list[Interval]:
        """The parts of an interval that lie in these times."""
        found = range(bisect_right(self.ends, start), bisect_left(self.starts, end))
        return [(max(start, self.starts[at]), min(end, self.ends[at])) for at in found]

    def outside(self, start: float, end: float) -> Iterator[Interval]:
        """Its other parts."""
        for first, last in self.inside(start, end):
            yield start, first
            start = last
        yield start, end


Wanted = Callable[[str | None, str], Times]
"""For a floor and a room or zone on it, the times at which its stays are needed."""
