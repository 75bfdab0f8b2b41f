"""What Home Assistant should be told, worked out from a site's states. No I/O happens here."""

from collections import Counter, OrderedDict
from collections.abc import Set as AbstractSet

from radiofix_broker.client.updates import Deduplicator, Forgotten
from radiofix_broker.mqtt import Message
from radiofix_schemas.messages import State, Zone
from radiofix_sinks.home_assistant import entities

_DUE = -1  # in place of the count of a zone whose sensor must be sent whole
_EXPIRY_CHECK_SECONDS = 10.0


class EntityState:
    """Lasts for one connection. `unsent` holds the latest payload of each topic that changed."""

    def __init__(self, site: str) -> None:
        self.unsent: OrderedDict[str, str] = OrderedDict()
        self._site = site
        self._deduplicator = Deduplicator()
        self._states: dict[str, State] = {}
        self._counts: Counter[Zone] = Counter()
        self._shown: dict[Zone, int] = {}
        self._earlier_sensors: list[str] = []
        self._expire_at = 0.0
        self._announce()

    def hear(self, message: Message, now: float) -> None:
        """Take in a message. Raises ValueError for a state that cannot be read."""
        if message.topic == entities.BIRTH_TOPIC:
            if message.payload == b"online":
                self._announce()
        elif message.topic == entities.availability_topic(self._site):
            if message.payload != b"online":  # another worker has left
                self.unsent[message.topic] = "online"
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

    def show_zones(self, zones: AbstractSet[Zone]) -> None:
        """Bring these zones' sensors up to date, and remove any others."""
        while self._earlier_sensors:
            gone = entities.zone_topics(self._site, self._earlier_sensors.pop())
            self.unsent |= dict.fromkeys(gone, "")
            self._shown = dict.fromkeys(self._shown, _DUE)  # which overwrites those that stay
        for zone in self._shown.keys() - zones:
            self.unsent |= dict.fromkeys(entities.zone_entity(self._site, zone, 0), "")
            del self._shown[zone]
        for zone in zones:
            count, shown = self._counts[zone], self._shown.get(zone, _DUE)
            if count != shown:
                before = {} if shown == _DUE else entities.zone_entity(self._site, zone, shown)
                self._change(before, entities.zone_entity(self._site, zone, count))
                self._shown[zone] = count

    def _update(self, update: State | Forgotten) -> None:
        before: entities.Retained = {}
        if earlier := self._states.pop(update.device, None):
            before = entities.device_entities(self._site, earlier)
            self._counts -= Counter(earlier.zones)
        if isinstance(update, State):
            self._states[update.device] = update
            self._counts.update(update.zones)
            self._change(before, entities.device_entities(self._site, update))
        else:
            self.unsent |= dict.fromkeys(entities.device_topics(self._site, update.device), "")

    def _change(self, before: entities.Retained, after: entities.Retained) -> None:
        self.unsent |= {topic: text for topic, text in after.items() if before.get(topic) != text}

    def _announce(self) -> None:
        self.unsent[entities.availability_topic(self._site)] = "online"
        for state in self._states.values():
            self.unsent |= entities.device_entities(self._site, state)
        self._shown = dict.fromkeys(self._shown, _DUE)
