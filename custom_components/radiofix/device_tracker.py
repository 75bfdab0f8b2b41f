"""Each device's tracker, to give to a person."""

from homeassistant.components.device_tracker import BaseScannerEntity, SourceType
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .entity import ThingEntity, add_entities
from .hub import Entry


async def async_setup_entry(
    hass: HomeAssistant, entry: Entry, add: AddConfigEntryEntitiesCallback
) -> None:
    """Add the trackers."""
    add_entities(hass, entry, add, [Tracker])


class Tracker(ThingEntity, BaseScannerEntity):
    """`home` or `not_home`."""

    _attr_name = None
    _attr_source_type = SourceType.BLUETOOTH_LE
    kind, suffix = "device", "_tracker"

    @property
    def entity_category(self) -> None:
        """A tracker is diagnostic unless it says otherwise."""

    @property
    def is_connected(self) -> bool | None:
        return self.is_home
