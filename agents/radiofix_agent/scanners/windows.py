"""Windows, through the native WLAN API (wlanapi.h)."""

import ctypes
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from radiofix_agent.scanners.base import (
    BusyError,
    DeniedError,
    Reading,
    ScanError,
    Scanner,
    Settings,
)

SCAN_SECONDS = 4.0  # WlanScan returns at once, and Windows requires drivers to finish by then

_CLIENT_VERSION = 2
_ANY_BSS_TYPE = 3
_SECONDS_FROM_1601_TO_1970 = 11_644_473_600
_LIST_HEADER = struct.Struct("<II")
_INTERFACE_INFO = struct.Struct("<16s512s4x")  # GUID, description
# WLAN_BSS_ENTRY: dot11Ssid (length, bytes), dot11Bssid, lRssi, ullHostTimestamp and
# ulChCenterFrequency, at offsets 0, 40, 56, 80 and 92 of 360.
_BSS_ENTRY = struct.Struct("<I32s4x6s10xi20xQ4xI264x")

_BUSY = (BusyError, "the Wi-Fi radio stays busy: try --cache-only")
_FAILURES = {
    5: (
        DeniedError,
        (
            "permission to scan was denied: open ms-settings:privacy-location, and turn on"
            " Location services and 'Let desktop apps access your location'"
        ),
    ),
    170: _BUSY,
    1062: (ScanError, "the WLAN AutoConfig service is not running: run `net start wlansvc`"),
    0x80342001: _BUSY,
    0x80342002: (ScanError, "the Wi-Fi radio is off: turn on Wi-Fi, and turn off flight mode"),
}


class WindowsScanner(Scanner):
    """The interface is chosen by any part of the adapter's description."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._api: Any = ctypes.windll.wlanapi  # type: ignore[attr-defined, unused-ignore]

    def read(self) -> list[Reading]:
        with self._client() as client:
            guid = self._interface(client)
            if not self.settings.cache_only:
                _check(self._api.WlanScan(client, guid, None, None, None))
                time.sleep(SCAN_SECONDS)
            with self._memory() as found:
                _check(
                    self._api.WlanGetNetworkBssList(
                        client, guid, None, _ANY_BSS_TYPE, 0, None, ctypes.pointer(found)
                    )
                )
                entries = _items(found, _BSS_ENTRY, count_field=1)
        now = time.time() + _SECONDS_FROM_1601_TO_1970
        return [
            Reading(
                transmitter=address.hex(":"),
                rssi=rssi,
                age=now - heard / 1e7,
                frequency=kilohertz // 1000,
                ssid=ssid[:length].decode(errors="replace"),
            )
            for length, ssid, address, rssi, heard, kilohertz in entries
        ]

    def _interface(self, client: ctypes.c_void_p) -> bytes:
        with self._memory() as found:
            _check(self._api.WlanEnumInterfaces(client, None, ctypes.pointer(found)))
            interfaces = _items(found, _INTERFACE_INFO, count_field=0)
        guids: dict[str, bytes] = {
            text.decode("utf-16-le", errors="replace").partition("\0")[0]: guid
            for guid, text in interfaces
        }
        if not guids:
            raise ScanError("no Wi-Fi radio found: plug in an adapter, or enable it in Settings")
        for description, guid in guids.items():
            if (self.settings.interface or "").lower() in description.lower():
                return guid
        raise ScanError(f"--interface matches none of these adapters: {', '.join(guids)}")

    @contextmanager
    def _client(self) -> Iterator[ctypes.c_void_p]:
        """A handle for one read, so that a restart of the WLAN service does no harm."""
        client, version = ctypes.c_void_p(), ctypes.c_uint32()
        _check(
            self._api.WlanOpenHandle(
                _CLIENT_VERSION, None, ctypes.pointer(version), ctypes.pointer(client)
            )
        )
        try:
            yield client
        finally:
            self._api.WlanCloseHandle(client, None)

    @contextmanager
    def _memory(self) -> Iterator[ctypes.c_void_p]:
        """A pointer for the API to fill, freed afterwards."""
        pointer = ctypes.c_void_p()
        try:
            yield pointer
        finally:
            if pointer:
                self._api.WlanFreeMemory(pointer)


def _items(pointer: ctypes.c_void_p, item: struct.Struct, count_field: int) -> list[Any]:
    """The items of a list that starts with two 32-bit numbers, one of them its length."""
    count = _LIST_HEADER.unpack(ctypes.string_at(pointer, _LIST_HEADER.size))[count_field]
    whole = ctypes.string_at(pointer, _LIST_HEADER.size + count * item.size)
    return list(item.iter_unpack(whole[_LIST_HEADER.size :]))


def _check(result: int) -> None:
    if code := result & 0xFFFFFFFF:  # ctypes reads the unsigned result as signed
        kind, text = _FAILURES.get(code, (ScanError, f"the WLAN API failed with error {code:#x}"))
        raise kind(text)
