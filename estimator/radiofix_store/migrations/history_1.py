"""Converting history of format 1, which held a point for every scan, events, and no stays."""

import heapq
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import msgpack

from radiofix_store.history.records import DAY, HOUR, Records, Span, TrackPoint, ZoneKey
from radiofix_store.migrations.old_tables import Chunk

_LONGEST_STEP_SECONDS = 120.0  # format 1 took a device to be away after this long without a point
_DEFAULT_DAYS = 7
_RETENTIONS = (30, 90, 365, 3_650, 36_500)  # days
_BATCH_POINTS = 50_000


def retention(first_minute: int, last_minute: int, now: float) -> int | None:
    """Days that keep all of such a history, if the default would not have left it as it is.

    Format 1 did not store the retention that it was written under.
    """
    first, last, default = first_minute * 60, last_minute * 60, _DEFAULT_DAYS * DAY
    if last - first <= default + HOUR and now - last <= default:
        return None
    return next(days for days in _RETENTIONS if days * DAY > now - first)


def convert(points: Iterable[Chunk], events: Iterable[Chunk]) -> Iterator[tuple[int, Records]]:
    """The records of two streams of chunks, in batches that each end with a whole minute."""
    chunks = heapq.merge(points, events, key=lambda chunk: chunk.minute)
    records, stays, minute = Records(), _Stays(), 0
    for minute, group in groupby(chunks, lambda chunk: chunk.minute):
        entries = [(chunk.device, entry) for chunk in group for entry in _entries(chunk)]
        # An entry is its version, its time, and then an event's JSON or the rest of a point.
        for device, (_, *values) in sorted(entries, key=lambda e: (e[1][1], len(e[1]) == 3)):
            if len(values) == 2:
                records.events.append(values[1])
                stays.note_event(device, json.loads(values[1]))
            else:
                records.points.append(stays.note_point(TrackPoint(device, *values)))
        if len(records.points) >= _BATCH_POINTS:
            records.spans = stays.take_spans()
            yield minute, records
            records = Records()
    records.spans = stays.take_spans()
    yield minute, records


def _entries(chunk: Chunk) -> Iterator[list[Any]]:
    unpacker = msgpack.Unpacker(max_buffer_size=len(chunk.entries))
    unpacker.feed(chunk.entries)
    yield from unpacker


class _Stays:
    """Takes a device's room from its points, and its other zones from the events after each."""

    def __init__(self) -> None:
        self._last: dict[str, TrackPoint] = {}
        self._zones: dict[str, set[ZoneKey]] = defaultdict(set)
        self._spans: dict[str, list[Span]] = defaultdict(list)

    def note_point(self, point: TrackPoint) -> TrackPoint:
        last = self._last.get(point.device)
        if last and point.time <= last.time:  # a time must name one point
            point = point._replace(time=last.time + 1e-6)
        follows = last is not None and point.time - last.time <= _LONGEST_STEP_SECONDS
        if last:
            self._extend(last, point.time if follows else last.time)
        self._last[point.device] = point
        return point._replace(follows=follows)

    def note_event(self, device: str, event: dict[str, Any]) -> None:
        if event["reason"].startswith("away") and (last := self._last.pop(device, None)):
            self._extend(last, last.time)
        if event["type"] == "entered":
            self._zones[device].add((event["floor"], event["zone"]))
        elif event["type"] == "left":
            self._zones[device].discard((event["floor"], event["zone"]))

    def take_spans(self) -> list[Span]:
        for last in self._last.values():
            self._extend(last, last.time)
        spans, self._spans = self._spans, defaultdict(list)
        return [span for own in spans.values() for span in own]

    def _extend(self, point: TrackPoint, until: float) -> None:
        zones, own = self._zones[point.device].copy(), self._spans[point.device]
        if point.room and all(name != point.room for _, name in zones):
            zones.add((point.floor, point.room))
        if own and own[-1].until == point.time and set(own[-1].zones) == zones:
            own[-1] = own[-1]._replace(until=until)
        else:
            own.append(Span(point.device, point.time, until, tuple(zones)))
