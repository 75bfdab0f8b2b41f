"""The table of devices that `watch` and `demo` keep up to date in a terminal."""

import heapq
import logging
import threading
import time
from collections.abc import Sequence
from typing import Protocol

from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from radiofix_broker import Event, Subscriber, Update
from radiofix_broker.client.live_cache import LiveCache

REFRESH_SECONDS = 0.25
RECENT_EVENTS = 4
_PRESENCE_STYLES = {"present": "green", "stale": "yellow", "unknown": "yellow", "away": "dim"}


class View(Protocol):
    """Something drawn from a site's updates."""

    def take(self, update: Update, now: float, /) -> object: ...
    def draw(self, now: float, height: int, /) -> RenderableType: ...


def show_live(view: View, subscriber: Subscriber, stop: threading.Event) -> None:
    """Redraw a view until `stop` is set."""
    logging.disable(logging.WARNING)  # a line about the connection would tear the drawing
    console = Console()
    with Live(console=console, auto_refresh=False) as live:
        while not stop.is_set():
            parts = [view.draw(time.time(), console.height - 2)]
            if not subscriber.connected:
                parts.insert(0, Text("The broker is out of reach; trying again.", "bold red"))
            live.update(Group(*parts), refresh=True)
            until = time.monotonic() + REFRESH_SECONDS
            while (left := until - time.monotonic()) > 0:
                if update := subscriber.get(left):
                    view.take(update, time.time())


def table(words: Sequence[str], numbers: Sequence[str]) -> Table:
    """An empty table with these headings, the numbers' on the right."""
    columns = [Column(name, no_wrap=True) for name in words]
    columns += [Column(name, no_wrap=True, justify="right") for name in numbers]
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)


def metres(value: float | None) -> str:
    """A length for a cell."""
    return "" if value is None else f"{value:.1f}"


class DeviceTable:
    """Each device's last position with its age, above the latest events."""

    def __init__(self, title: str) -> None:
        self._title, self._cache = title, LiveCache()

    def take(self, update: Update, now: float) -> None:
        self._cache.apply(update, now)

    def draw(self, now: float, height: int) -> RenderableType:
        self._cache.age(now)
        _, _, markers, events = self._cache.since(0)
        rows = table(["Device", "Presence", "Floor", "Room"], ["x", "y", "± m", "Age"])
        fits = max(1, height - RECENT_EVENTS - 4)
        for marker in heapq.nsmallest(fits, markers, key=lambda marker: marker.device):
            rows.add_row(
                Text(marker.device),
                Text(marker.presence, _PRESENCE_STYLES[marker.presence]),
                Text(marker.floor or ""),
                Text("outside" if marker.outside else marker.room or ""),
                *map(metres, (marker.x, marker.y, marker.radius95)),
                _age(now - marker.seen),
            )
        note = "" if markers else "No device has been located yet."
        if len(markers) > fits:
            note = f"and {len(markers) - fits} more; choose with --only"
        lines = [Text(_describe(event), "dim", no_wrap=True) for event in events[-RECENT_EVENTS:]]
        return Group(Text(self._title, "bold"), rows, Text(note), *lines)


def _age(seconds: float) -> str:
    for unit, length in (("d", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{max(0.0, seconds):.0f} s"


def _describe(event: Event) -> str:
    what = f"{event.type} {event.zone}" if event.zone else f"is {event.type}"
    where = f" on floor {event.floor}" if event.zone and event.floor else ""
    return f"{time.strftime('%X', time.localtime(event.t))} {event.device} {what}{where}"
