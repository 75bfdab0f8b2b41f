"""What Home Assistant knows of a Bluetooth scanner."""

from collections.abc import Collection

from homeassistant.components.bluetooth import BaseHaScanner
from homeassistant.core import HomeAssistant
from homeassistant.helpers import area_registry, device_registry

from .identities import Identifier

_LEVELS = range(-126, 0)  # dBm; 127, 0 and -127 stand for none


def heard_since(
    scanner: BaseHaScanner, since: float, identifier: Identifier, wanted: Collection[str]
) -> tuple[dict[str, int], int]:
    """The RSSI of each wanted id, and the number of other devices.

    A scanner keeps its last packets for minutes, even restarted.
    """
    heard, others = dict[str, int](), 0
    for address, time in scanner.discovered_device_timestamps.items():
        if time > since and (found := scanner.get_discovered_device_advertisement_data(address)):
            advert = found[1]
            ids = identifier.ids(address, advert.manufacturer_data, advert.service_data)
            own = [one for one in ids if one in wanted]
            others += not own
            if advert.rssi in _LEVELS:
                heard |= dict.fromkeys(own, advert.rssi)
    return heard, others


def area_of(hass: HomeAssistant, scanner: BaseHaScanner) -> str | None:
    """That of its proxy, or else its own, which is only a copy made when it was first seen."""
    devices, areas = device_registry.async_get(hass), area_registry.async_get(hass)
    entry = hass.config_entries.async_entry_for_domain_unique_id("bluetooth", scanner.source)
    own = device_registry.async_entries_for_config_entry(devices, entry.entry_id) if entry else []
    proxies = [devices.async_get(one.via_device_id) for one in own if one.via_device_id]
    for device in (*proxies, *own):
        if device and device.area_id and (area := areas.async_get_area(device.area_id)):
            return area.name
    return None
