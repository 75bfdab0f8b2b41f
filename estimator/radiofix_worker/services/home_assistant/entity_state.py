"""What Home Assistant should be told, worked out from a site's states. No I/O happens here."""

import math
from collections import OrderedDict, defaultdict
from collections.abc import Set as AbstractSet
from typing import NamedTuple

from radiofix_broker.client.updates import Deduplicator, Forgotten
from radiofix_broker.mqtt import Message
from radiofix_schemas.messages import State, Zone
from radiofix_store.history.records import ZoneKey
from radiofix_store.names.register import Register
from radiofix_worker.services.home_assistant import entities

_NO_NAMES = Register()
_EXPIRY_CHECK_SECONDS = 10.0
# A birth message that is retained reaches each new entity, and makes it unavailable until then.
_AVAILABILITY_SECONDS = 10.0


class SiteView(NamedTuple):
    """What the broker does not tell. Rooms, zones and devices are given by id."""

    rooms: AbstractSet[ZoneKey]
    zones: AbstractSet[ZoneKey] = frozenset()
    assets: AbstractSet[str] = frozenset()  # devices that are not people
    deaf: bool = False  # it locates only tags, and all of its receivers are down
    register: Register = _NO_NAMES


class EntityState:
    """Lasts for one connection. `unsent` holds the latest payload of each topic that changed."""

    def __init__(self, site: str) -> None:
        self.unsent: OrderedDict[str, str] = OrderedDict()
        self._site = site
        self._deduplicator = Deduplicator()
        self._states: dict[str, tuple[State, list[ZoneKey]]] = {}  # by id, with its zones' ids
        self._inside: defaultdict[ZoneKey, set[str]] = defaultdict(set)
        self._view = SiteView(frozenset())
        self._zones: dict[ZoneKey, tuple[Zone, bool]] = {}  # its names, and whether it is a room
        self._shown: dict[ZoneKey, entities.Retained] = {}  # empty for one that must be sent whole
        self._changed: set[ZoneKey] = set()
        self._earlier_sensors: list[str] = []
        self._expire_at, self._available_at = 0.0, -math.inf

    def hear(self, message: Message, now: float, register: Register = _NO_NAMES) -> None:
        """Take in a message. Raises ValueError for a state that cannot be read."""
        if message.topic == entities.BIRTH_TOPIC:
            if message.payload == b"online":
                self._announce()
        elif message.topic == entities.availability_topic(self._site):
            if message.payload == b"offline":  # the last will of the worker before
                self._available_at = -math.inf
        elif message.topic.startswith("homeassistant/"):
            if message.retain:
                self._earlier_sensors.append(message.topic.split("/")[-2])
        elif isinstance(update := self._deduplicator.accept(message, now), State):
            device = register.devices.id(register.devices.now(update.device))
            places = (register.now(zone.floor, zone.name) for zone in update.zones)
            self._update(device, update, [register.first_id(at, str(name)) for at, name in places])
        elif isinstance(update, Forgotten):
            shown = (
                one for one, (state, _) in self._states.items() if state.device == update.device
            )
            device = next(shown, None) or register.devices.id(update.device)
            if register.devices.name(device) == update.device or not register.devices.entry(device):
                self._update(device, None, [])  # else it has only been renamed

    def expire(self, now: float) -> None:
        """Mark a device as unknown if no worker renews its state, as after the store was wiped."""
        self._expire_at = self._expire_at or now + _EXPIRY_CHECK_SECONDS  # lets workers renew first
        if not 0 < self._expire_at - now <= _EXPIRY_CHECK_SECONDS + 1:  # the clock can step back
            self._expire_at = now + _EXPIRY_CHECK_SECONDS
            for device, (state, _) in list(self._states.items()):
                if state.presence != "away" and now > state.valid_until:
                    self._update(device, state.model_copy(update={"presence": "unknown"}), [])

    def show_site(self, view: SiteView, monotonic: float) -> None:
        """Bring the sensors of its rooms and zones up to date, and then say if they can be used."""
        if view.deaf != self._view.deaf:
            self._available_at = -math.inf
        if view is not self._view and view != self._view:
            named = {view.register.zone(*ids): ids in view.rooms for ids in view.rooms | view.zones}
            self._zones = {
                view.register.first_id(floor, name): (Zone(floor=floor, name=name), is_room)
                for (floor, name), is_room in named.items()
            }
            self._changed.update(self._zones, self._shown)
        self._view = view
        while self._earlier_sensors:
            gone = entities.zone_topics(self._site, self._earlier_sensors.pop())
            self.unsent |= dict.fromkeys(gone, "")
            self._resend_zones()  # which overwrites those that stay
        while self._changed:
            self._show_zone(self._changed.pop())
        if monotonic >= self._available_at:
            self._available_at = monotonic + _AVAILABILITY_SECONDS
            topic = entities.availability_topic(self._site)
            self.unsent[topic] = entities.DEAF if view.deaf else "online"
            self.unsent.move_to_end(topic)

    def _show_zone(self, ids: ZoneKey) -> None:
        before = self._shown.pop(ids, None)
        inside = self._inside.get(ids, set()) - self._view.assets
        people = sorted(self._states[device][0].device for device in inside)
        zone, is_room = self._zones.get(ids, (Zone(floor=None, name=""), False))
        after = entities.zone_entity(self._site, ids, zone, people, is_room=is_room)
        if ids in self._zones:
            self._change(before or {}, after)
            self._shown[ids] = after
        elif before is not None:
            self.unsent |= dict.fromkeys(after, "")

    def _update(self, device: str, state: State | None, zones: list[ZoneKey]) -> None:
        before: entities.Retained = {}
        if earlier := self._states.pop(device, None):
            before = entities.device_entities(self._site, device, earlier[0])
            self._changed.update(earlier[1])
            for zone in earlier[1]:
                self._inside[zone].discard(device)
        if state:
            self._states[device] = state, zones
            self._changed.update(zones)
            for zone in zones:
                self._inside[zone].add(device)
            self._change(before, entities.device_entities(self._site, device, state))
        else:
            self.unsent |= dict.fromkeys(entities.device_topics(self._site, device), "")

    def _change(self, before: entities.Retained, after: entities.Retained) -> None:
        self.unsent |= {topic: text for topic, text in after.items() if before.get(topic) != text}

    def _announce(self) -> None:
        self._available_at = -math.inf
        for device, (state, _) in self._states.items():
            self.unsent |= entities.device_entities(self._site, device, state)
        self._resend_zones()

    def _resend_zones(self) -> None:
        self._shown = {zone: {} for zone in self._shown}
        self._changed.update(self._shown)
