"""Frames that wait for their batch, queued so that no sender can starve another."""

import math
from collections import OrderedDict, deque
from collections.abc import Callable
from typing import NamedTuple

from radiofix_schemas.frames import Frame, FrameError, decode
from radiofix_schemas.topics import Topic
from radiofix_worker.observability.metrics import Reason

MAX_FRAMES = 50_000
MAX_BYTES = 48 << 20
# A device's scans are stepped one after another, so many in a batch would hold up all others.
MAX_PER_BATCH = 8
# No radio scans 50 times a second. The burst lets a recording or hours of backlog catch up.
MAX_RATE, MAX_BURST = 50.0, 10_000
# A device's waiting frames are a backlog if they were made over this much more time than they took
# to arrive. Live frames must not pass for one, or an overloaded worker would do nothing else.
BACKLOG_SECONDS = 5.0
FEW_FRAMES = 256  # when no more wait, each can have the benefit of the doubt
OVERLOAD = "frames arrive faster than this worker can answer"


class _Timed(Frame):
    t: float


class Arrival(NamedTuple):
    """A frame as it arrived, not yet decoded."""

    source: Topic
    payload: bytes
    qos: int
    received: float  # on the monotonic clock
    overdue: bool = False  # it has waited too long for a live scan


class FairQueue:
    """A queue per sender, served round-robin. Under overload each loses its oldest frames.

    Those of a backlog are handed over as `overdue` instead, since they are not perishable.
    """

    def __init__(
        self, max_age: Callable[[str], float], on_drop: Callable[[str, Reason, str], None]
    ) -> None:
        self._max_age, self._on_drop = max_age, on_drop
        self._queues: OrderedDict[Topic, deque[Arrival]] = OrderedDict()
        self._frames = self._bytes = 0
        self._backlog_until: dict[Topic, float] = {}  # the arrival of its last frame
        self._empty_at: dict[Topic, float] = {}  # a leaky bucket: a frame adds 1 / MAX_RATE s
        self._prune_at = MAX_BURST

    def __len__(self) -> int:
        return self._frames

    def put(self, arrival: Arrival) -> None:
        """Queue a frame, unless its device is over its rate."""
        source = arrival.source
        if source.channel != "heard" and not self._within_rate(source, arrival.received):
            cause = f"{source.name} sends over {MAX_RATE:g} frames a second"
            self._on_drop(source.site, "rate", cause)
            return
        if (queue := self._queues.get(source)) is None:
            queue = self._queues[source] = deque()
        queue.append(arrival)
        self._frames += 1
        self._bytes += len(arrival.payload)
        while self._frames > MAX_FRAMES or self._bytes > MAX_BYTES:
            # Drop from this sender's own queue if possible, so that a flood harms only itself.
            self._drop_oldest(source if len(queue) > 1 else next(iter(self._queues)))

    def take(self, limit: int, now: float) -> list[Arrival]:
        """The next batch, with each sender's frames in order."""
        batch: list[Arrival] = []
        taken: dict[Topic, int] = {}
        while self._queues and len(batch) < limit:
            queue = next(iter(self._queues.values()))
            first, source = queue[0], queue[0].source
            overdue = now - first.received > self._max_age(source.site)
            crowded = self._frames > MAX_FRAMES / 2 or self._bytes > MAX_BYTES / 2
            if (overdue or crowded) and self._may_be_backlog(source, queue):
                queue[0] = first._replace(overdue=True)
            elif overdue:
                while queue and now - queue[0].received > self._max_age(source.site):
                    self._drop_oldest(source)
                continue
            else:
                taken[source] = count = taken.get(source, 0) + 1
                if count > MAX_PER_BATCH and source.channel != "heard":
                    break
            batch.append(self._pop(source))
            if queue:
                self._queues.move_to_end(source)
        return batch

    def _may_be_backlog(self, source: Topic, queue: deque[Arrival]) -> bool:
        first, last = queue[0], queue[-1]
        if source.channel == "heard":
            return False
        if self._frames <= FEW_FRAMES or first.received <= self._backlog_until.get(
            source, -math.inf
        ):
            return True
        if first is last:
            return False
        try:
            made = abs(decode(_Timed, last.payload).t - decode(_Timed, first.payload).t)
        except FrameError:
            return False
        if found := made > last.received - first.received + BACKLOG_SECONDS:
            self._backlog_until[source] = last.received
        return bool(found)

    def _pop(self, source: Topic) -> Arrival:
        queue = self._queues[source]
        arrival = queue.popleft()
        if not queue:
            del self._queues[source]
            self._backlog_until.pop(source, None)
        self._frames -= 1
        self._bytes -= len(arrival.payload)
        return arrival

    def _drop_oldest(self, source: Topic) -> None:
        self._pop(source)
        self._on_drop(source.site, "overload", OVERLOAD)

    def _within_rate(self, source: Topic, now: float) -> bool:
        empty_at = max(self._empty_at.get(source, now), now) + 1 / MAX_RATE
        if empty_at > now + MAX_BURST / MAX_RATE:
            return False
        self._empty_at[source] = empty_at
        if len(self._empty_at) > self._prune_at:
            self._empty_at = {one: time for one, time in self._empty_at.items() if time > now}
            self._prune_at = 2 * len(self._empty_at) + MAX_BURST
        return True
