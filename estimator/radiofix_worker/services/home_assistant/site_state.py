"""The devices and zones that Home Assistant should show, by id. No I/O happens here."""

from collections.abc import Mapping
from collections.abc import Set as AbstractSet
from types import MappingProxyType
from typing import NamedTuple

from radiofix_broker.client.updates import Deduplicator, Forgotten
from radiofix_broker.mqtt import Message
from radiofix_schemas.messages import Presence, State, Zone
from radiofix_store.history.records import ZoneKey
from radiofix_store.names.register import Register

_NO_NAMES = Register()
_EXPIRY_CHECK_SECONDS = 10.0


class SiteView(NamedTuple):
    """What states do not tell. Rooms, zones and devices are given by id."""

    rooms: AbstractSet[ZoneKey]
    zones: AbstractSet[ZoneKey] = frozenset()
    assets: AbstractSet[str] = frozenset()  # devices that are not people
    deaf: bool = False  # it locates only tags, and all of its receivers are down
    register: Register = _NO_NAMES
    tags: Mapping[str, float] = MappingProxyType({})  # each with its seconds to `away`
    listening: bool = False  # a tag in the site would be located
    stopped: AbstractSet[str] = frozenset()  # devices that are no longer tracked


class Device(NamedTuple):
    """A device's state, and the zones that it occupies, which is none for an asset."""

    state: State
    occupies: list[ZoneKey]


class Area(NamedTuple):
    """A room or a zone."""

    zone: Zone
    is_room: bool


class SiteState:
    """Lasts for one connection. Whoever shows a change takes it out of its set."""

    def __init__(self) -> None:
        self.view = SiteView(frozenset())
        self.areas: dict[ZoneKey, Area] = {}
        self.changed_devices: set[str] = set()
        self.changed_areas: set[ZoneKey] = set()
        self._deduplicator = Deduplicator()
        self._heard: dict[str, Device] = {}
        # Since when each tag has been listened for. None once that makes an unheard one away.
        self._unheard: dict[str, float | None] = {}
        self._expire_at = 0.0

    @property
    def devices(self) -> set[str]:
        """All that are shown."""
        return {*self._heard, *self._unheard} - self.view.stopped

    def device(self, device: str) -> Device | None:
        """None for one that is not shown."""
        if device in self.view.stopped:
            return None
        if heard := self._heard.get(device):
            return heard._replace(occupies=[]) if device in self.view.assets else heard
        if device not in self._unheard:
            return None
        presence: Presence = "away" if self._unheard[device] is None else "unknown"
        name = self.view.register.devices.name(device)
        return Device(State(device=name, rev=0, presence=presence, t=0, seen=0, valid_until=0), [])

    def hear(self, message: Message, now: float, register: Register = _NO_NAMES) -> None:
        """Take in a state. Raises ValueError for one that cannot be read."""
        update = self._deduplicator.accept(message, now)
        if isinstance(update, State):
            device = register.devices.id(register.devices.now(update.device))
            places = (register.now(zone.floor, zone.name) for zone in update.zones)
            zones = [register.first_id(floor, str(name)) for floor, name in places]
            self._heard[device] = Device(update, zones)
            self.changed_devices.add(device)
        elif isinstance(update, Forgotten):
            shown = (one for one, own in self._heard.items() if own.state.device == update.device)
            device = next(shown, None) or register.devices.id(update.device)
            if register.devices.name(device) == update.device or not register.devices.entry(device):
                self._heard.pop(device, None)  # else it has only been renamed
                self.changed_devices.add(device)

    def expire(self, now: float) -> None:
        """Mark a device as unknown if no worker renews its state, as after the store was wiped."""
        self._expire_at = self._expire_at or now + _EXPIRY_CHECK_SECONDS  # lets workers renew first
        if not 0 < self._expire_at - now <= _EXPIRY_CHECK_SECONDS + 1:  # the clock can step back
            self._expire_at = now + _EXPIRY_CHECK_SECONDS
            for device, (state, _) in list(self._heard.items()):
                if state.presence != "away" and now > state.valid_until:
                    self._heard[device] = Device(
                        state.model_copy(update={"presence": "unknown"}), []
                    )
                    self.changed_devices.add(device)

    def follow(self, view: SiteView, clock: float) -> None:
        """Take in the site as it is now, at a time on a monotonic clock."""
        if view != self.view:
            named = {view.register.zone(*ids): ids in view.rooms for ids in view.rooms | view.zones}
            self.changed_areas.update(self.areas)
            self.changed_devices |= self.devices | (view.stopped - self.view.stopped)
            self.areas = {
                view.register.first_id(floor, name): Area(Zone(floor=floor, name=name), is_room)
                for (floor, name), is_room in named.items()
            }
            self._unheard = {tag: self._unheard.get(tag, clock) for tag in view.tags}
            self.view = view
            self.changed_areas.update(self.areas)
            self.changed_devices |= self.devices
        for tag, since in self._unheard.items():
            if since is not None and not view.listening:
                self._unheard[tag] = clock
            elif since is not None and clock - since >= view.tags[tag]:
                self._unheard[tag] = None
                self.changed_devices.add(tag)
