"""Publishes each scanner's `heard` frames and status."""

import json
import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from statistics import fmean

import msgpack
from homeassistant.components import bluetooth
from homeassistant.core import HomeAssistant

from .const import MAX_NAME_LENGTH
from .identities import Identifier, is_beacon, private_keys
from .link import Link
from .scanners import Listener, Packets, area_of
from .twins import Senders

SOURCE = "home-assistant"
HEARTBEAT_SECONDS = 10.0  # after three that are missed, radiofix takes a scanner to be down
_LEVELS = range(-126, 0)  # dBm; 127, 0 and -127 stand for none


class Agent:
    """Of devices that are not wanted, only a count is sent."""

    def __init__(self, hass: HomeAssistant, link: Link) -> None:
        self._hass, self._link, self._listener = hass, link, Listener(hass)
        self._identifier = Identifier({})
        self._rooms: dict[str, str | None] = {}  # by scanner, as last announced
        self._heartbeat_at = 0.0
        self.beacons: defaultdict[str, Senders] = defaultdict(Senders)

    async def poll(self, wanted: Collection[str]) -> None:
        """Send what has been heard of these ids since the last call."""
        hass, now = self._hass, time.monotonic()
        # A proxy whose connection is lost leaves this list.
        scanners = bluetooth.async_current_scanners(hass)
        heard = self._listener.take(scanners)
        if not self._link.connected:
            self._heartbeat_at = 0.0
            return
        ids = self._identify(heard, wanted, now)
        rooms = {one.source.lower(): area_of(hass, one.source) for one in scanners}
        if rooms != self._rooms or now >= self._heartbeat_at:
            self._heartbeat_at = now + HEARTBEAT_SECONDS
            await self._announce(rooms)
        for source, packets in heard.items():
            levels = defaultdict[str, list[int]](list)
            for address in packets.keys() & ids.keys():
                levels[ids[address]] += filter(_LEVELS.__contains__, packets[address].levels)
            rssi = {one: round(fmean(own), 1) for one, own in levels.items() if own}
            others = len(packets.keys() - ids.keys())  # tells a quiet room from a deaf proxy
            if rssi or others:
                frame = {"v": 1, "t": time.time(), "age": 0.0, "rssi": rssi, "others": others}
                await self._link.publish(f"heard/{source.lower()}", msgpack.packb(frame))

    async def leave(self) -> None:
        """Say that every scanner is offline, so that nobody is taken to have left."""
        self._listener.close()
        await self._announce({})

    def _identify(
        self, heard: Mapping[str, Mapping[str, Packets]], wanted: Collection[str], now: float
    ) -> dict[str, str]:
        """The wanted id of each address that has one. Its own address goes before a beacon id."""
        if (keys := private_keys(self._hass)) != self._identifier.keys:
            self._identifier = Identifier(keys)
        found = {}
        for packets in heard.values():
            for address, (_, manufacturer, services) in packets.items():
                ids = self._identifier.ids(address, manufacturer, services)
                if own := [one for one in ids if one in wanted]:
                    found[address] = own[-1] if own[-1] == address.lower() else own[0]
        senders = defaultdict(list)
        for address, identity in found.items():
            if is_beacon(identity):
                senders[identity].append(address)
        ids_by_address = {address: one for address, one in found.items() if one not in senders}
        for beacon, addresses in senders.items():
            if followed := self.beacons[beacon].follow(addresses, now):
                ids_by_address[followed] = beacon
        return ids_by_address

    async def _announce(self, rooms: dict[str, str | None]) -> None:
        statuses: dict[str, object] = {name: {"v": 1, "online": False} for name in self._rooms}
        beat = {"v": 1, "online": True, "t": time.time(), "interval": HEARTBEAT_SECONDS}
        self._rooms = rooms
        for name, room in rooms.items():
            statuses[name] = beat | {"scanner": SOURCE, "room": room and room[:MAX_NAME_LENGTH]}
        for name, status in statuses.items():
            await self._link.publish(f"status/receiver/{name}", json.dumps(status), retain=True)
