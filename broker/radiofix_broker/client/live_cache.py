"""The latest of each device, and recent events. Readers pull what changed since they last looked.

Nothing is queued for a reader, so one that stalls costs no memory and holds up nobody.
"""

import threading
from collections import OrderedDict, deque
from itertools import takewhile
from typing import NamedTuple

from pydantic import Field

from radiofix_broker.client.clock import ClockSteps
from radiofix_broker.client.updates import Forgotten, Update
from radiofix_schemas.messages import (
    STATE_VALID_SECONDS,
    Estimate,
    Event,
    Location,
    Presence,
    State,
    Zone,
)

MAX_EVENTS = 200
_PLACE = frozenset(Estimate.model_fields)


class Marker(Estimate):
    """A device as the dashboard and `watch` show it."""

    device: str
    rev: int = 0
    presence: Presence = "away"
    seen: float = Field(default=0.0, description="When it was last placed, in Unix seconds")
    outside: bool = False
    zones: list[Zone] = Field(default_factory=list)
    battery: float | None = Field(
        default=None, exclude_if=lambda percent: percent is None, description="Per cent"
    )
    voltage: float | None = Field(default=None, exclude_if=lambda volts: volts is None)
    valid_until: float = Field(default=0.0, exclude=True)


class Changes(NamedTuple):
    """What a reader has missed. If `whole`, it replaces all that the reader had."""

    cursor: int
    whole: bool
    markers: list[Marker]
    events: list[Event]


class LiveCache:
    """Markers and events, each with a sequence number. Written by one thread, and read by any."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._steps = ClockSteps()
        self._cursor = 1
        self._last_removal = 1
        self._markers: OrderedDict[str, tuple[int, Marker]] = OrderedDict()  # by time of change
        self._events: deque[tuple[int, Event]] = deque(maxlen=MAX_EVENTS)

    def apply(self, update: Update, now: float) -> None:
        """Take in one update from the site."""
        with self._lock:
            self._advance()
            known = self._markers.get(update.device)
            marker = known[1] if known else Marker(device=update.device)
            match update:
                case Location() if update.rev >= marker.rev and _has_fix(update):
                    self._put(_with_location(marker, update, now))
                case State():
                    self._put(_with_state(marker, update))
                case Event() if all(event.id != update.id for _, event in self._events):
                    self._events.append((self._cursor, update))
                case Forgotten() if known or any(
                    e.device == update.device for _, e in self._events
                ):
                    self._remove(update.device)

    def clear(self) -> None:
        """Drop every device and event."""
        with self._lock:
            self._advance()
            self._markers.clear()
            self._events.clear()
            self._last_removal = self._cursor

    def devices(self) -> dict[str, Presence]:
        """The presence of each device."""
        with self._lock:
            return {name: marker.presence for name, (_, marker) in self._markers.items()}

    def age(self, now: float) -> None:
        """Mark as stale the devices whose state no worker has renewed in time."""
        with self._lock:
            self._advance()
            for _, marker in list(self._markers.values()):
                if marker.presence == "present" and marker.valid_until < now:
                    self._put(marker.model_copy(update={"presence": "stale"}))

    def since(self, cursor: int) -> Changes:
        """What changed after a cursor that an earlier call returned; 0 for everything."""
        with self._lock:
            whole = cursor < self._last_removal
            after = 0 if whole else cursor
            changed = takewhile(lambda entry: entry[0] > after, reversed(self._markers.values()))
            return Changes(
                self._cursor,
                whole,
                [marker for _, marker in changed],
                [event for at, event in self._events if at > after],
            )

    def _advance(self) -> None:
        """Begin a change. Markers keep their ages when the wall clock has been stepped."""
        self._cursor += 1
        if step := self._steps.take():
            for _, marker in list(self._markers.values()):
                times = {"seen": marker.seen + step, "valid_until": marker.valid_until + step}
                self._put(marker.model_copy(update=times))

    def _put(self, marker: Marker) -> None:
        self._markers[marker.device] = (self._cursor, marker)
        self._markers.move_to_end(marker.device)

    def _remove(self, device: str) -> None:
        self._markers.pop(device, None)
        others = [entry for entry in self._events if entry[1].device != device]
        self._events = deque(others, maxlen=MAX_EVENTS)
        self._last_removal = self._cursor


def _has_fix(location: Location) -> bool:
    fresh = not location.late and location.age is None
    room = location.room or (location.scan and location.scan.room)  # a tag can be in no room
    return fresh and (location.x is not None or bool(room))


def _with_location(marker: Marker, location: Location, now: float) -> Marker:
    changes = {name: getattr(location, name) for name in (*_PLACE, "rev", "outside")}
    if not location.outside:
        changes |= {"presence": "present", "valid_until": now + STATE_VALID_SECONDS}
    return marker.model_copy(update=changes | {"seen": round(now, 2)})


def _with_state(marker: Marker, state: State) -> Marker:
    """Apply a state. If a newer location has overtaken it, only what locations lack is taken."""
    newer = (*_PLACE, "rev", "seen", "presence", "valid_until") if state.rev >= marker.rev else ()
    taken = *newer, "zones", "battery", "voltage"
    return marker.model_copy(update={name: getattr(state, name) for name in taken})
