"""Sends radiofix what Home Assistant's Bluetooth scanners hear, and shows where devices are."""

from datetime import timedelta

from homeassistant.const import Platform
from homeassistant.core import HassJob, HomeAssistant
from homeassistant.helpers import config_validation
from homeassistant.helpers.device_registry import DeviceEntry
from homeassistant.helpers.event import async_track_time_interval
from homeassistant.helpers.typing import ConfigType

from .const import DOMAIN, SITE
from .hub import Entry, Hub, bid_farewell, storage
from .link import Link
from .services import register_actions

CONFIG_SCHEMA = config_validation.config_entry_only_config_schema(DOMAIN)
PLATFORMS = [Platform.BINARY_SENSOR, Platform.DEVICE_TRACKER, Platform.SENSOR]
POLL = timedelta(seconds=1)


async def async_setup(hass: HomeAssistant, _config: ConfigType) -> bool:
    """Offer the actions."""
    register_actions(hass)
    return True


async def async_setup_entry(hass: HomeAssistant, entry: Entry) -> bool:
    """Bring the entities back as they were, and start listening."""
    store = storage(hass)
    entry.runtime_data = hub = Hub(hass, entry, store, await store.async_load() or {})
    await hass.config_entries.async_forward_entry_setups(entry, PLATFORMS)
    entry.async_on_unload(async_track_time_interval(hass, hub.poll, POLL))
    entry.async_on_unload(hass.async_add_shutdown_job(HassJob(hub.leave)))
    return True


async def async_unload_entry(hass: HomeAssistant, entry: Entry) -> bool:
    """Stop."""
    await entry.runtime_data.leave()
    entry.runtime_data.health.close()
    return await hass.config_entries.async_unload_platforms(entry, PLATFORMS)


async def async_remove_entry(hass: HomeAssistant, entry: Entry) -> None:
    """Have radiofix stop tracking its devices, and go back to discovery for any others."""
    await storage(hass).async_remove()
    farewell = bid_farewell(hass, Link(hass, entry.data[SITE]))
    hass.async_create_background_task(farewell, f"{DOMAIN} farewell")


async def async_remove_config_entry_device(
    _hass: HomeAssistant, entry: Entry, device: DeviceEntry
) -> bool:
    """Deleting a device that was chosen here stops tracking it. Others would only come back."""
    hub, (_, key) = entry.runtime_data, next(iter(device.identifiers))
    thing = hub.site.things.get(key)
    if thing and not (thing["kind"] == "device" and hub.tracks(thing["name"])):
        return False
    hub.drop(key)
    return True
