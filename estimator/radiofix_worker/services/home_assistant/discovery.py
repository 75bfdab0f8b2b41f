"""Entities by MQTT discovery, for a Home Assistant that does not have the integration."""

import math
from collections import OrderedDict, defaultdict
from collections.abc import Callable

from radiofix_broker.mqtt import Message
from radiofix_store.history.records import ZoneKey
from radiofix_worker.services.home_assistant import entities
from radiofix_worker.services.home_assistant.outlet import Outlet
from radiofix_worker.services.home_assistant.site_state import Device, SiteState

# A birth message that is retained reaches each new entity, and makes it unavailable until then.
_AVAILABILITY_SECONDS = 10.0


class Discovery(Outlet):
    """Keeps the retained configs and values up to date."""

    def __init__(self, site: str, state: SiteState) -> None:
        super().__init__(site, state)
        self._unsent = OrderedDict(entities.health_entity(site))  # the latest payload by topic
        self._devices: dict[str, Device] = {}
        self._inside: defaultdict[ZoneKey, set[str]] = defaultdict(set)
        self._zones: dict[ZoneKey, entities.Retained] = {}  # empty for one that must be sent whole
        self._deaf, self._available_at = False, -math.inf

    def hear(self, message: Message) -> None:
        if message.topic == entities.BIRTH_TOPIC:
            if message.payload == b"online":
                self._announce()
        elif message.topic == entities.availability_topic(self._site):
            if message.payload == b"offline":  # the last will of the worker before
                self._available_at = -math.inf
        elif message.retain and message.topic.endswith("/config"):
            gone = entities.zone_topics(self._site, message.topic.split("/")[-2])
            self._unsent |= dict.fromkeys(gone, "")
            if gone:
                self._resend_zones()  # which overwrites those that stay

    def send(self, publish: Callable[[Message], bool], clock: float) -> None:
        state, unsent = self._state, self._unsent
        while state.changed_devices:
            self._show_device(state.changed_devices.pop())
        while state.changed_areas:
            self._show_zone(state.changed_areas.pop())
        if clock >= self._available_at or state.view.deaf != self._deaf:
            self._deaf, self._available_at = state.view.deaf, clock + _AVAILABILITY_SECONDS
            topic = entities.availability_topic(self._site)
            unsent[topic] = entities.DEAF if self._deaf else "online"
            unsent.move_to_end(topic)
        while unsent:
            topic, payload = next(iter(unsent.items()))
            if not publish(Message(topic, payload.encode(), 1, retain=True)):
                return
            del unsent[topic]

    def _show_device(self, own: str) -> None:
        before: entities.Retained = {}
        if earlier := self._devices.pop(own, None):
            before = entities.device_entities(self._site, own, earlier.state)
            self._state.changed_areas.update(earlier.occupies)
            for zone in earlier.occupies:
                self._inside[zone].discard(own)
        if device := self._state.device(own):
            self._devices[own] = device
            self._state.changed_areas.update(device.occupies)
            for zone in device.occupies:
                self._inside[zone].add(own)
            self._change(before, entities.device_entities(self._site, own, device.state))
        else:
            self._unsent |= dict.fromkeys(entities.device_topics(self._site, own), "")

    def _show_zone(self, ids: ZoneKey) -> None:
        before = self._zones.pop(ids, None)
        if area := self._state.areas.get(ids):
            people = sorted(self._devices[own].state.device for own in self._inside.get(ids, ()))
            self._zones[ids] = entities.zone_entity(self._site, ids, area, people)
            self._change(before or {}, self._zones[ids])
        elif before is not None:
            gone = entities.zone_topics(self._site, entities.zone_object_id(ids))
            self._unsent |= dict.fromkeys(gone, "")

    def _change(self, before: entities.Retained, after: entities.Retained) -> None:
        self._unsent |= {topic: text for topic, text in after.items() if before.get(topic) != text}

    def _announce(self) -> None:
        self._available_at = -math.inf
        self._unsent |= entities.health_entity(self._site)
        for own, device in self._devices.items():
            self._unsent |= entities.device_entities(self._site, own, device.state)
        self._resend_zones()

    def _resend_zones(self) -> None:
        self._zones = {zone: {} for zone in self._zones}
        self._state.changed_areas.update(self._zones)
