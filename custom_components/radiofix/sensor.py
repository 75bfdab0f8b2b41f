"""Each device's room."""

from typing import Any

from homeassistant.components.sensor import SensorEntity
from homeassistant.const import STATE_NOT_HOME
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .entity import ThingEntity, add_entities
from .hub import Entry


async def async_setup_entry(
    hass: HomeAssistant, entry: Entry, add: AddConfigEntryEntitiesCallback
) -> None:
    """Add the sensors."""
    add_entities(hass, entry, add, [Room])


class Room(ThingEntity, SensorEntity):
    """The room, or `not_home`."""

    _attr_translation_key = "room"
    kind, suffix = "device", "_room"

    @property
    def native_value(self) -> str | None:
        return {True: self.thing["room"], False: STATE_NOT_HOME, None: None}[self.is_home]

    @property
    def extra_state_attributes(self) -> dict[str, Any]:
        return self.thing["attributes"]
