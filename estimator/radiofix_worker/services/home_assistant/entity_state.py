"""What Home Assistant should be told, worked out from a site's states. No I/O happens here."""

import math
from collections import OrderedDict, defaultdict
from collections.abc import Set as AbstractSet
from typing import NamedTuple

from radiofix_broker.client.updates import Deduplicator, Forgotten
from radiofix_broker.mqtt import Message
from radiofix_schemas.messages import State, Zone
from radiofix_worker.services.home_assistant import entities

_EXPIRY_CHECK_SECONDS = 10.0
# A birth message that is retained reaches each new entity, and makes it unavailable until then.
_AVAILABILITY_SECONDS = 10.0


class SiteView(NamedTuple):
    """What the broker does not tell. Rooms and zones are given by floor and name."""

    rooms: AbstractSet[tuple[str | None, str]]
    zones: AbstractSet[tuple[str | None, str]] = frozenset()
    assets: AbstractSet[str] = frozenset()  # devices that are not people
    deaf: bool = False  # it locates only tags, and all of its receivers are down


class EntityState:
    """Lasts for one connection. `unsent` holds the latest payload of each topic that changed."""

    def __init__(self, site: str) -> None:
        self.unsent: OrderedDict[str, str] = OrderedDict()
        self._site = site
        self._deduplicator = Deduplicator()
        self._states: dict[str, State] = {}
        self._inside: defaultdict[Zone, set[str]] = defaultdict(set)
        self._view = SiteView(frozenset())
        self._is_room: dict[Zone, bool] = {}
        self._shown: dict[Zone, entities.Retained] = {}  # empty for one that must be sent whole
        self._changed: set[Zone] = set()
        self._earlier_sensors: list[str] = []
        self._expire_at, self._available_at = 0.0, -math.inf

    def hear(self, message: Message, now: float) -> None:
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
        elif isinstance(update := self._deduplicator.accept(message, now), State | Forgotten):
            self._update(update)

    def expire(self, now: float) -> None:
        """Mark a device as unknown if no worker renews its state, as after the store was wiped."""
        self._expire_at = self._expire_at or now + _EXPIRY_CHECK_SECONDS  # lets workers renew first
        if not 0 < self._expire_at - now <= _EXPIRY_CHECK_SECONDS + 1:  # the clock can step back
            self._expire_at = now + _EXPIRY_CHECK_SECONDS
            for state in list(self._states.values()):
                if state.presence != "away" and now > state.valid_until:
                    self._update(state.model_copy(update={"presence": "unknown", "zones": []}))

    def show_site(self, view: SiteView, monotonic: float) -> None:
        """Bring the sensors of its rooms and zones up to date, and then say if they can be used."""
        if view.deaf != self._view.deaf:
            self._available_at = -math.inf
        if view is not self._view and view != self._view:
            self._is_room = {
                Zone(floor=floor or None, name=name): (floor, name) in view.rooms
                for floor, name in view.rooms | view.zones
            }
            self._changed.update(self._is_room, self._shown)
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

    def _show_zone(self, zone: Zone) -> None:
        before = self._shown.pop(zone, None)
        people = sorted(self._inside.get(zone, set()) - self._view.assets)
        after = entities.zone_entity(
            self._site, zone, people, is_room=self._is_room.get(zone, False)
        )
        if zone in self._is_room:
            self._change(before or {}, after)
            self._shown[zone] = after
        elif before is not None:
            self.unsent |= dict.fromkeys(after, "")

    def _update(self, update: State | Forgotten) -> None:
        before: entities.Retained = {}
        if earlier := self._states.pop(update.device, None):
            before = entities.device_entities(self._site, earlier)
            self._changed.update(earlier.zones)
            for zone in earlier.zones:
                self._inside[zone].discard(update.device)
        if isinstance(update, State):
            self._states[update.device] = update
            self._changed.update(update.zones)
            for zone in update.zones:
                self._inside[zone].add(update.device)
            self._change(before, entities.device_entities(self._site, update))
        else:
            self.unsent |= dict.fromkeys(entities.device_topics(self._site, update.device), "")

    def _change(self, before: entities.Retained, after: entities.Retained) -> None:
        self.unsent |= {topic: text for topic, text in after.items() if before.get(topic) != text}

    def _announce(self) -> None:
        self._available_at = -math.inf
        for state in self._states.values():
            self.unsent |= entities.device_entities(self._site, state)
        self._resend_zones()

    def _resend_zones(self) -> None:
        self._shown = {zone: {} for zone in self._shown}
        self._changed.update(self._shown)
