"""Turning a site's messages into updates that are typed, in order and never repeated."""

from collections import OrderedDict
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from radiofix_broker.mqtt import Message
from radiofix_schemas import topics
from radiofix_schemas.messages import Event, Location, State

MAX_REMEMBERED = 200_000  # devices, and event ids: twice the largest planned site


class Forgotten(BaseModel):
    """The site no longer knows this device. Drop whatever you keep about it."""

    model_config = ConfigDict(frozen=True)

    v: Literal[1] = 1
    device: str


Update = Location | State | Event | Forgotten
_Value = TypeVar("_Value")


class Deduplicator:
    """Drops stale revs and repeated event ids, for the latest `size` devices and events."""

    def __init__(self, size: int = MAX_REMEMBERED) -> None:
        self._size = size
        self._locations: OrderedDict[str, int] = OrderedDict()
        self._states: OrderedDict[str, tuple[int, float, bool]] = OrderedDict()
        self._events: OrderedDict[str, None] = OrderedDict()

    def accept(self, message: Message, now: float) -> Update | None:
        """The update in a message, or None if stale or repeated. Raises ValueError if invalid."""
        _, channel, device = topics.parse(message.topic)
        if channel == "state":
            return self._state(device, message.payload, now)
        if message.retain or not message.payload:  # only a state says how old it is
            return None
        if channel == "location":
            return self._location(Location.model_validate_json(message.payload))
        return self._event(Event.model_validate_json(message.payload))

    def _location(self, location: Location) -> Location | None:
        last = self._locations.get(location.device)
        if last is not None and location.rev <= last:
            return None
        self._remember(self._locations, location.device, location.rev)
        return location

    def _state(self, device: str, payload: bytes, now: float) -> State | Forgotten | None:
        if not payload:
            self._states.pop(device, None)
            self._locations.pop(device, None)
            return Forgotten(device=device)
        state = State.model_validate_json(payload).as_of(now)
        rank = (state.rev, state.valid_until, state.presence != "present")
        last = self._states.get(device)
        if last is not None and rank <= last:
            return None
        self._remember(self._states, device, rank)
        return state

    def _event(self, event: Event) -> Event | None:
        repeated = event.id in self._events
        self._remember(self._events, event.id, None)
        return None if repeated else event

    def _remember(self, memory: OrderedDict[str, _Value], key: str, value: _Value) -> None:
        memory[key] = value
        memory.move_to_end(key)
        if len(memory) > self._size:
            memory.popitem(last=False)
