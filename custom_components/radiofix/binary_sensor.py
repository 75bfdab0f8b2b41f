"""Each device's presence, each area's occupancy, and the site's health."""

from typing import Any

from homeassistant.components.binary_sensor import BinarySensorDeviceClass, BinarySensorEntity
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback
from homeassistant.util import slugify

from .entity import ThingEntity, add_entities
from .hub import Entry, Hub


async def async_setup_entry(
    hass: HomeAssistant, entry: Entry, add: AddConfigEntryEntitiesCallback
) -> None:
    """Add the sensors."""
    add_entities(hass, entry, add, [Presence, Occupancy, SiteHealth])


class Presence(ThingEntity, BinarySensorEntity):
    """On unless the device is away."""

    _attr_device_class = BinarySensorDeviceClass.PRESENCE
    kind, suffix = "device", "_presence"

    @property
    def is_on(self) -> bool | None:
        return self.is_home


class Occupancy(ThingEntity, BinarySensorEntity):
    """On while a person is in a room or zone."""

    _attr_device_class = BinarySensorDeviceClass.OCCUPANCY
    kind, suffix = "area", ""

    def __init__(self, hub: Hub, key: str) -> None:
        super().__init__(hub, key)
        # Or it would have the area's name twice.
        self.entity_id = f"binary_sensor.{slugify(self.thing['name'] + ' occupancy')}"

    @property
    def available(self) -> bool:
        inside = set(self._hub.site.occupants(self._key))
        return super().available and not (inside and inside <= self._hub.site.lapsed)

    @property
    def is_on(self) -> bool:
        return bool(self._hub.site.occupants(self._key))

    @property
    def extra_state_attributes(self) -> dict[str, Any]:
        site = self._hub.site
        names = sorted(site.things[key]["name"] for key in site.occupants(self._key))
        return {"count": len(names), "occupants": names}


class SiteHealth(ThingEntity, BinarySensorEntity):
    """On while the site has a fault or a warning. It has most to say when nothing answers."""

    _attr_device_class = BinarySensorDeviceClass.PROBLEM
    _attr_translation_key = "health"
    _unrecorded_attributes = frozenset({"findings"})
    kind, suffix = "site", "health"

    @property
    def available(self) -> bool:
        return True

    @property
    def is_on(self) -> bool:
        return any(one["severity"] != "note" for one in self._hub.health.findings)

    @property
    def extra_state_attributes(self) -> dict[str, Any]:
        findings = self._hub.health.findings
        severities = [one["severity"] for one in findings]
        counts = {"faults": severities.count("fault"), "warnings": severities.count("warning")}
        return counts | {"findings": findings}
