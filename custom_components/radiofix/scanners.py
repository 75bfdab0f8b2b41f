"""What Home Assistant's Bluetooth scanners hear, and where they stand."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from homeassistant.components import bluetooth
from homeassistant.components.bluetooth import BaseHaRemoteScanner, BaseHaScanner
from homeassistant.core import CALLBACK_TYPE, HomeAssistant, callback
from homeassistant.helpers import area_registry, device_registry


class Packets(NamedTuple):
    """Those that one scanner has had from one address."""

    levels: list[int]  # dBm
    manufacturer: Mapping[int, bytes]
    services: Mapping[str, bytes]


class Listener:
    """Takes each packet's level, since a local adapter's own table has only BlueZ's cached one.

    Packets can be asked for only by address, so it follows all that Home Assistant has seen.
    """

    def __init__(self, hass: HomeAssistant) -> None:
        self._hass, self._since = hass, bluetooth.MONOTONIC_TIME()
        self._followed: dict[str, CALLBACK_TYPE] = {}
        self._heard: defaultdict[str, dict[str, Packets]] = defaultdict(dict)

    def take(self, scanners: Iterable[BaseHaScanner]) -> dict[str, dict[str, Packets]]:
        """What has come since the last call, by each scanner's source and then by address."""
        heard, self._heard = self._heard, defaultdict(dict)
        since, self._since = self._since, bluetooth.MONOTONIC_TIME()
        seen = bluetooth.async_discovered_service_info(self._hass, connectable=False)
        self._follow({info.address for info in seen})
        return {one.source: _last_packets(one, since) | heard[one.source] for one in scanners}

    def close(self) -> None:
        """Stop listening."""
        self._follow(set())

    def _follow(self, addresses: set[str]) -> None:
        for address in self._followed.keys() - addresses:
            self._followed.pop(address)()
        for address in addresses - self._followed.keys():
            self._followed[address] = bluetooth.async_register_advertisement_callback(
                self._hass, self._hear, address
            )

    @callback
    def _hear(self, info: bluetooth.BluetoothServiceInfoBleak) -> None:
        own = self._heard[info.source]
        levels = own[info.address].levels if info.address in own else []
        levels.append(info.rssi)
        own[info.address] = Packets(levels, info.manufacturer_data, info.service_data)


def _last_packets(scanner: BaseHaScanner, since: float) -> dict[str, Packets]:
    """A proxy's table also has new addresses, and the packets of Apple's that reach no callback.

    It keeps each last packet for minutes, even through a restart.
    """
    if not isinstance(scanner, BaseHaRemoteScanner):
        return {}
    return {
        address: Packets([found[1].rssi], found[1].manufacturer_data, found[1].service_data)
        for address, time in scanner.discovered_device_timestamps.items()
        if time > since and (found := scanner.get_discovered_device_advertisement_data(address))
    }


def area_of(hass: HomeAssistant, source: str) -> str | None:
    """That of a scanner's proxy, or else its own: only a copy, made when it was first seen."""
    devices, areas = device_registry.async_get(hass), area_registry.async_get(hass)
    entry = hass.config_entries.async_entry_for_domain_unique_id("bluetooth", source)
    own = device_registry.async_entries_for_config_entry(devices, entry.entry_id) if entry else []
    proxies = [devices.async_get(one.via_device_id) for one in own if one.via_device_id]
    for device in (*proxies, *own):
        if device and device.area_id and (area := areas.async_get_area(device.area_id)):
            return area.name
    return None


def describe(hass: HomeAssistant, info: bluetooth.BluetoothServiceInfoBleak, identity: str) -> str:
    """A device that is near, for a person to choose."""
    area = area_of(hass, info.source)
    name = "" if info.name.replace("-", ":") == info.address else f"{info.name}, "
    return f"{name}{identity}, {info.rssi} dBm" + (f" in {area}" if area else "")
