"""Publishes each scanner's `heard` frames and status, and the list of devices."""

import json
import time
from collections.abc import Callable
from contextlib import suppress

import msgpack
from homeassistant.components import bluetooth, mqtt
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError

from .const import Device
from .identities import Identifier, private_keys
from .scanners import area_of, heard_since

SOURCE = "home-assistant"
HEARTBEAT_SECONDS = 10.0  # after three that are missed, radiofix takes a scanner to be down
MAX_NAME_LENGTH = 64


class Agent:
    """Nothing is queued while the broker is away, and of other devices only a count is sent."""

    def __init__(self, hass: HomeAssistant, site: str, devices: Callable[[], list[Device]]) -> None:
        self._hass, self._site, self._devices = hass, site, devices
        self._identifier = Identifier({})
        self._polled = bluetooth.MONOTONIC_TIME()
        self._announced: tuple[dict[str, str | None], list[Device]] | None = None
        self._online: set[str] = set()
        self._heartbeat_at = 0.0
        self._left = False

    async def poll(self, _: object = None) -> None:
        """Send what has been heard since the last call."""
        hass, since, self._polled = self._hass, self._polled, bluetooth.MONOTONIC_TIME()
        if self._left or not self._connected:
            self._announced = None
            return
        if (keys := private_keys(hass)) != self._identifier.keys:
            self._identifier = Identifier(keys)
        # A proxy whose connection is lost leaves this list.
        scanners = {one.source.lower(): one for one in bluetooth.async_current_scanners(hass)}
        wanted = {device["id"] for device in self._devices()}
        heard = {
            n: heard_since(one, since, self._identifier, wanted) for n, one in scanners.items()
        }
        rooms = {name: area_of(hass, one) for name, one in scanners.items()}
        if (rooms, self._devices()) != self._announced or self._polled >= self._heartbeat_at:
            self._announced = rooms, self._devices()
            self._heartbeat_at = self._polled + HEARTBEAT_SECONDS
            await self._publish_statuses(rooms)
            await self.enrol()
        for name, (rssi, others) in heard.items():
            if rssi or others:  # their number tells a quiet room from a deaf proxy
                frame = {"v": 1, "t": time.time(), "age": 0.0, "rssi": rssi, "others": others}
                await self._publish(f"heard/{name}", msgpack.packb(frame))

    async def enrol(self) -> None:
        """Say which devices are to be tracked."""
        await self._publish(f"enrol/{SOURCE}", json.dumps({"v": 1, "devices": self._devices()}))

    async def leave(self) -> None:
        """Say that every scanner is offline, so that nobody is taken to have left."""
        self._left = True
        await self._publish_statuses({})

    @property
    def _connected(self) -> bool:
        return bool(self._hass.config_entries.async_loaded_entries("mqtt")) and mqtt.is_connected(
            self._hass
        )

    async def _publish_statuses(self, rooms: dict[str, str | None]) -> None:
        statuses = {name: {"v": 1, "online": False} for name in self._online}
        beat = {"v": 1, "online": True, "t": time.time(), "interval": HEARTBEAT_SECONDS}
        self._online = set(rooms)
        online = {
            name: {**beat, "scanner": SOURCE, "room": room and room[:MAX_NAME_LENGTH]}
            for name, room in rooms.items()
        }
        for name, status in {**statuses, **online}.items():
            await self._publish(f"status/receiver/{name}", json.dumps(status), retain=True)

    async def _publish(self, channel: str, payload: str | bytes, *, retain: bool = False) -> None:
        if self._connected:
            with suppress(HomeAssistantError):  # it has just lost the broker, and logs that itself
                topic = f"radiofix/{self._site}/{channel}"
                await mqtt.async_publish(self._hass, topic, payload, retain=retain)
