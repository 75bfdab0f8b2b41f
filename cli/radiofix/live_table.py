"""The table of devices that `watch` and `demo` keep up to date in a terminal."""

import heapq
import logging
import threading
import time
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from radiofix_broker import Event, Forgotten, Location, State, Subscriber, Update
from radiofix_schemas.messages import Estimate

REFRESH_SECONDS = 0.25
RECENT_EVENTS = 4
_PRESENCE_STYLES = {"present": "green", "stale": "yellow", "away": "dim"}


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


class _Seen(NamedTuple):
    place: Estimate
    rev: int
    time: float


class DeviceTable:
    """Each device's last position with its age, above the latest events."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._seen: dict[str, _Seen] = {}
        self._states: dict[str, State] = {}
        self._events: deque[Event] = deque(maxlen=RECENT_EVENTS)

    def take(self, update: Update, now: float) -> None:
        device, last = update.device, self._seen.get(update.device)
        match update:
            case Location():
                self._seen[device] = _Seen(update, update.rev, now)
            case State():
                self._states[device] = update
                if last is None or update.rev > last.rev:
                    self._seen[device] = _Seen(update, update.rev, update.seen)
            case Event():
                self._events.append(update)
            case Forgotten():
                self._seen.pop(device, None)
                self._states.pop(device, None)

    def draw(self, now: float, height: int) -> RenderableType:
        rows = table(["Device", "Presence", "Floor", "Room"], ["x", "y", "± m", "Age"])
        room = max(1, height - RECENT_EVENTS - 4)
        for device in heapq.nsmallest(room, self._seen):
            place, _, seen = self._seen[device]
            state = self._states.get(device)
            presence = state.as_of(now).presence if state else "present"
            where = place.room or ("no fix" if place.x is None else "")
            rows.add_row(
                Text(device),
                Text(presence, _PRESENCE_STYLES[presence]),
                Text(place.floor or ""),
                Text(where),
                *map(metres, (place.x, place.y, place.radius95)),
                _age(now - seen),
            )
        note = "" if self._seen else "No device has been located yet."
        if len(self._seen) > room:
            note = f"and {len(self._seen) - room} more; choose with --only"
        events = [Text(_told(event), "dim", no_wrap=True) for event in self._events]
        return Group(Text(self._title, "bold"), rows, Text(note), *events)


def _age(seconds: float) -> str:
    for unit, length in (("d", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{max(0.0, seconds):.0f} s"


def _told(event: Event) -> str:
    what = f"{event.type} {event.zone}" if event.zone else f"is {event.type}"
    where = f" on floor {event.floor}" if event.zone and event.floor else ""
    return f"{time.strftime('%X', time.localtime(event.t))} {event.device} {what}{where}"
