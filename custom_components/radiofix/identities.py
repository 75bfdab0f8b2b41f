"""A device's id, spelt as `radiofix_schemas.identities` does, which cannot be installed here."""

import hashlib
import struct
from collections.abc import Mapping
from functools import lru_cache
from uuid import UUID

from bluetooth_data_tools import get_cipher_for_irk, resolve_private_address
from homeassistant.core import HomeAssistant

_APPLE, _EDDYSTONE = 0x004C, "0000feaa-0000-1000-8000-00805f9b34fb"
_IBEACON = struct.Struct(">2s16sHH")  # most add their power, and some their battery
_CACHED_ADDRESSES = 4096


def private_keys(hass: HomeAssistant) -> dict[str, str]:
    """The title of each Private BLE Device, by its identity resolving key in hex."""
    entries = hass.config_entries.async_entries("private_ble_device", include_ignore=False)
    return {entry.data["irk"].lower(): entry.title for entry in entries}


def key_id(key: str) -> str:
    """An id from which the key cannot be had."""
    return f"irk-hash:{hashlib.sha256(f'irk:{key}'.encode()).hexdigest()[:24]}"


def is_beacon(identity: str) -> bool:
    """Whether an id is one that several tags can share."""
    return identity.startswith(("ibeacon:", "eddystone:"))


class Identifier:
    """Knows devices by their keys, their beacons and their addresses."""

    def __init__(self, keys: Mapping[str, str]) -> None:
        self.keys = keys
        self._ciphers = {key_id(key): get_cipher_for_irk(bytes.fromhex(key)) for key in keys}
        self._resolved = lru_cache(_CACHED_ADDRESSES)(self._resolve)

    def ids(
        self, address: str, manufacturer: Mapping[int, bytes], services: Mapping[str, bytes]
    ) -> list[str]:
        """Those of an advertisement's sender, the most lasting first."""
        found = self._resolved(address), _beacon_id(manufacturer, services), address.lower()
        return [one for one in found if one]

    def _resolve(self, address: str) -> str | None:
        ciphers = self._ciphers.items()
        return next((one for one, key in ciphers if resolve_private_address(key, address)), None)


def _beacon_id(manufacturer: Mapping[int, bytes], services: Mapping[str, bytes]) -> str | None:
    apple, eddystone = manufacturer.get(_APPLE, b""), services.get(_EDDYSTONE, b"")
    if len(apple) >= _IBEACON.size and apple.startswith(b"\x02\x15"):
        _, uuid, major, minor = _IBEACON.unpack_from(apple)
        return f"ibeacon:{UUID(bytes=uuid)}-{major}-{minor}"
    if len(eddystone) >= 18 and eddystone[0] == 0:
        return f"eddystone:{eddystone[2:12].hex()}-{eddystone[12:18].hex()}"
    return None
