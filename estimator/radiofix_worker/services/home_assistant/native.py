"""What the integration's own entities show: a `view` of the site's devices, areas and itself.

Each message has the site itself, and none is retained. Changes are sent at once, and everything
in answer to each list of devices.
"""

import json
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

from radiofix_broker.mqtt import Message
from radiofix_schemas import topics
from radiofix_store.history.records import ZoneKey
from radiofix_worker.services.home_assistant import entities
from radiofix_worker.services.home_assistant.outlet import Outlet
from radiofix_worker.services.home_assistant.site_state import SiteState

_THINGS_IN_A_MESSAGE = 25  # with the longest names, it stays under the secured broker's limit
# After this, an empty config unloads an entity and leaves its id and settings to be taken over.
_HAND_OVER = b'{"migrate_discovery": true}'

Thing = dict[str, Any]


class Native(Outlet):
    """It also withdraws whatever discovery has left on the broker."""

    def __init__(self, site: str, state: SiteState) -> None:
        super().__init__(site, state)
        self._withdrawals: deque[Message] = deque()
        self._unsent: dict[str, Thing | None] = {}  # by the id of its device in Home Assistant
        self._deaf: bool | None = None  # as last sent; None if everything is due

    def hear(self, message: Message) -> None:
        if message.topic.startswith(f"{topics.ROOT}/{self._site}/enrol/"):
            self._deaf = None
        elif message.retain and message.topic.endswith("/config"):
            self._withdrawals.append(Message(message.topic, _HAND_OVER, 1))
            for topic in (message.topic, *self._value_topics(message.payload)):
                self._withdrawals.append(Message(topic, b"", 1, retain=True))

    def send(self, publish: Callable[[Message], bool], clock: float) -> None:  # noqa: ARG002
        while self._withdrawals and publish(self._withdrawals[0]):
            self._withdrawals.popleft()
        site, state, node = self._site, self._state, topics.discovery_node(self._site)
        if is_due := state.view.deaf != self._deaf:
            self._deaf = state.view.deaf
            state.changed_devices |= state.devices
            state.changed_areas.update(state.areas)
        while state.changed_areas:
            ids = state.changed_areas.pop()
            self._unsent[entities.zone_identifier(site, ids)] = self._area(ids)
        while state.changed_devices:
            own = state.changed_devices.pop()
            self._unsent[entities.device_identifier(site, own)] = self._device(own)
        own_thing = {
            "kind": "site",
            "id": entities.unique_id(site, ""),
            "name": entities.title(site),
        }
        while (things := dict(islice(self._unsent.items(), _THINGS_IN_A_MESSAGE))) or is_due:
            is_due = False
            view = json.dumps({"v": 1, "deaf": self._deaf, "things": {node: own_thing} | things})
            if not publish(Message(entities.value_topic(site, "view"), view.encode(), 1)):
                return
            for key in things:
                del self._unsent[key]

    def _device(self, own: str) -> Thing | None:
        if not (device := self._state.device(own)):
            return None
        return {
            "kind": "device",
            "id": entities.unique_id(self._site, topics.discovery_id(own)),
            "name": device.state.device,
            "room": device.state.room if device.state.presence != "away" else None,
            "attributes": entities.attributes(device.state),
            "occupies": [entities.zone_identifier(self._site, ids) for ids in device.occupies],
        }

    def _area(self, ids: ZoneKey) -> Thing | None:
        if not (area := self._state.areas.get(ids)):
            return None
        return {
            "kind": "area",
            "id": entities.unique_id(self._site, entities.zone_object_id(ids)),
            "name": entities.zone_title(area.zone),
            "room": area.zone.name if area.is_room else None,
        }

    def _value_topics(self, config: bytes) -> set[str]:
        """Those of a config, which say where people are."""
        with suppress(ValueError, AttributeError):
            named = map(json.loads(config).get, ("state_topic", "json_attributes_topic"))
            own = entities.value_topic(self._site, "")
            return {topic for topic in named if topic and topic.startswith(own)}
        return set()
