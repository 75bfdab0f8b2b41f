"""What all the entities share. They show a thing of the site, and decide nothing."""

from collections.abc import Iterable, Sequence

from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers.device_registry import DeviceInfo
from homeassistant.helpers.dispatcher import async_dispatcher_connect
from homeassistant.helpers.entity import Entity
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .const import DOMAIN, Thing
from .hub import Entry, Hub
from .site import ADDED, changed, presence


class ThingEntity(Entity):
    """Its unique id is the one that discovery gives it."""

    _attr_has_entity_name = True
    _attr_should_poll = False
    kind: str  # of its thing
    suffix: str  # of its unique id

    def __init__(self, hub: Hub, key: str) -> None:
        self._hub, self._key, self._last = hub, key, hub.site.things[key]
        self._attr_unique_id = self._last["id"] + self.suffix

    @property
    def thing(self) -> Thing:
        """As it is now, or as it first was if it has just been removed."""
        return self._hub.site.things.get(self._key, self._last)

    @property
    def is_home(self) -> bool | None:
        """None if that is not known."""
        return None if presence(self.thing) == "unknown" else presence(self.thing) != "away"

    @property
    def available(self) -> bool:
        return self._key not in self._hub.site.lapsed

    @property
    def device_info(self) -> DeviceInfo:
        identifiers, name = {(DOMAIN, self._key)}, self.thing["name"]
        info = DeviceInfo(identifiers=identifiers, name=name, manufacturer="radiofix")
        if self.kind == "area":
            info.suggested_area = self.thing.get("room")
        return info

    async def async_added_to_hass(self) -> None:
        signal = changed(self._key)
        self.async_on_remove(async_dispatcher_connect(self.hass, signal, self.async_write_ha_state))


def add_entities(
    hass: HomeAssistant,
    entry: Entry,
    add: AddConfigEntryEntitiesCallback,
    classes: Sequence[type[ThingEntity]],
) -> None:
    """Give each thing, now and later, an entity of each class that is for its kind."""
    hub = entry.runtime_data

    @callback
    def add_for(keys: Iterable[str]) -> None:
        kinds = {key: hub.site.things[key]["kind"] for key in keys}
        add([one(hub, key) for key, kind in kinds.items() for one in classes if one.kind == kind])

    add_for(hub.site.things)
    entry.async_on_unload(async_dispatcher_connect(hass, ADDED, add_for))
