"""Taking over the entities that MQTT discovery has made, with their ids, settings and history."""

from homeassistant.core import HomeAssistant
from homeassistant.helpers import device_registry, entity_registry
from homeassistant.helpers.entity_platform import async_get_platforms

from .const import DOMAIN


async def adopt(hass: HomeAssistant, entry_id: str, prefix: str) -> None:
    """Take those whose unique ids begin so. One that doubles an entity of ours is removed."""
    entities, devices = entity_registry.async_get(hass), device_registry.async_get(hass)
    theirs = [
        one
        for one in entities.entities.values()
        if one.platform == "mqtt" and one.unique_id.startswith(prefix)
    ]
    for platform in async_get_platforms(hass, "mqtt"):
        for one in theirs:
            if loaded := platform.entities.get(one.entity_id):
                await loaded.async_remove(force_remove=True)
    for one in theirs:
        if entities.async_get_entity_id(one.domain, DOMAIN, one.unique_id):
            entities.async_remove(one.entity_id)
        elif entities.async_get(one.entity_id):
            entities.async_update_entity_platform(
                one.entity_id, DOMAIN, new_config_entry_id=entry_id, new_device_id=None
            )
    for device_id in {one.device_id for one in theirs if one.device_id}:
        if not (device := devices.async_get(device_id)):
            continue
        ours = {(DOMAIN, key) for _, key in device.identifiers}
        if any(devices.async_get_device_by_identifier(one, entry_id) for one in ours):
            devices.async_remove_device(device_id)
        else:
            devices.async_update_device(
                device_id, new_config_entry_id=entry_id, new_identifiers=ours
            )
