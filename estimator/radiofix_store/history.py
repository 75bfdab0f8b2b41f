"""Where devices have been, and their events."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from radiofix_schemas.limits import MAX_TIME
from radiofix_schemas.messages import Event
from radiofix_store.backend import HistoryTable, Stream
from radiofix_store.formats import EVENT_COLUMNS, POINT_COLUMNS, unpack_entries

_SLACK_MINUTES = 1  # an entry is filed under the minute of its commit, a moment after its time


class TrackPoint(NamedTuple):
    """One step of a track. The `scan_` fields are the estimate from that scan alone."""

    device: str
    time: float  # when a worker received the scan, in Unix seconds; it never decreases for a device
    t: float  # the scan's own time, on the device's clock
    x: float | None
    y: float | None
    floor: str | None
    room: str | None
    radius95: float | None
    scan_x: float | None
    scan_y: float | None
    scan_floor: str | None
    scan_radius95: float | None


class History:
    """Queries by device and time. Results come in order of time, as they are read."""

    def __init__(self, table: HistoryTable) -> None:
        self.table = table

    def points(
        self, device: str | None = None, since: float = 0.0, until: float = MAX_TIME
    ) -> Iterator[TrackPoint]:
        """The tracks of one device, or of all."""
        for name, entry in self._entries("points", device, since, until):
            yield TrackPoint(name, **entry)

    def events(
        self, device: str | None = None, since: float = 0.0, until: float = MAX_TIME
    ) -> Iterator[Event]:
        """The events of one device, or of all."""
        for _, entry in self._entries("events", device, since, until):
            yield Event.model_validate_json(entry["message"])

    def trim(self, before: float, max_bytes: int) -> int:
        """Drop the oldest minutes until none is too old and the rest fits. Return its size."""
        while True:
            oldest, size = self.table.extent()
            if oldest is None or (size <= max_bytes and (oldest + 1) * 60 > before):
                return size
            self.table.drop_until(oldest)

    def _entries(
        self, stream: Stream, device: str | None, since: float, until: float
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        first, last = int(since // 60) - _SLACK_MINUTES, int(until // 60) + _SLACK_MINUTES
        chunks = self.table.chunks(stream, first, last, device)
        columns = POINT_COLUMNS if stream == "points" else EVENT_COLUMNS
        for _, minute in groupby(chunks, key=lambda chunk: chunk.minute):
            entries = [(c.device, e) for c in minute for e in unpack_entries(c.entries, columns)]
            entries.sort(key=lambda entry: entry[1]["time"])
            yield from (entry for entry in entries if since <= entry[1]["time"] <= until)
