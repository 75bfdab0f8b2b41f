"""Bluetooth Low Energy on every system, through bleak."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Coroutine
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, TypeVar

import bleak
from bleak.args.bluez import BlueZScannerArgs
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData
from bleak.exc import BleakBluetoothNotAvailableError, BleakError

from radiofix_agent.scanners.base import Reading, ScanError, Scanner, Settings
from radiofix_agent.scanners.tools import TIMEOUT_SECONDS
from radiofix_schemas.identities import beacon_id
from radiofix_schemas.limits import NO_RSSI

FIRST_LISTEN_SECONDS = 2.0  # most beacons advertise at least once a second
# An adapter that is turned off or reset just goes quiet. A restart fixes that, or raises.
RESTART_AFTER_SECONDS = 15.0
FORGET_AFTER_SECONDS = 60.0

Result = TypeVar("Result")

_FAINTEST = -127  # dBm, the lowest threshold that BlueZ takes
_NO_RADIO = "no Bluetooth LE radio found: plug in an adapter"
_UNAVAILABLE = {
    "NO_BLUETOOTH": _NO_RADIO,
    "NO_BLE_CENTRAL_ROLE": _NO_RADIO,
    "POWERED_OFF": "the Bluetooth radio is off: turn it on (on Linux, `bluetoothctl power on`)",
    "UNKNOWN": "Bluetooth is not available: turn it off and on again",
}
_DENIED = (
    "permission to use Bluetooth was denied: allow it in the system's privacy settings"
    " (on Linux, join the group bluetooth)"
)


@dataclass
class _Source:
    """What has come from one address."""

    identity: str | None = None  # kept, as a beacon sends other frames between those that name it
    heard: float = 0.0
    rssi: float = 0.0
    unread: list[int] = field(default_factory=list)


class BleScanner(Scanner):
    """Listens all the time. A read gives each transmitter's mean RSSI since the read before."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._sources: dict[str, _Source] = {}  # touched only on the loop's thread
        self._last_heard = 0.0
        self._listener: bleak.BleakScanner | None = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="ble", daemon=True)
        self._thread.start()

    def read(self) -> list[Reading]:
        if not self._listener or time.monotonic() - self._last_heard > RESTART_AFTER_SECONDS:
            self._wait_for(self._stop())
            self._wait_for(self._start())
        return self._wait_for(self._take())

    def close(self) -> None:
        self._wait_for(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _wait_for(self, work: Coroutine[Any, Any, Result]) -> Result:
        try:
            limited = asyncio.wait_for(work, TIMEOUT_SECONDS)
            return asyncio.run_coroutine_threadsafe(limited, self._loop).result()
        except BleakBluetoothNotAvailableError as error:
            raise ScanError(_UNAVAILABLE.get(error.reason.name, _DENIED)) from error
        except (BleakError, OSError) as error:
            raise ScanError(
                f"cannot use Bluetooth ({str(error) or 'timed out'}): check that there is an"
                " adapter and that its service runs (on Linux, `systemctl start bluetooth`)"
            ) from error

    async def _start(self) -> None:
        # Without both filters, BlueZ reports a RSSI only when it has moved by 8 dB.
        bluez: BlueZScannerArgs = {"filters": {"RSSI": _FAINTEST, "DuplicateData": True}}
        if self.settings.interface:
            bluez["adapter"] = self.settings.interface
        listener = bleak.BleakScanner(detection_callback=self._hear, bluez=bluez)
        await listener.start()
        self._listener, self._last_heard = listener, time.monotonic()
        await asyncio.sleep(FIRST_LISTEN_SECONDS)

    async def _stop(self) -> None:
        listener, self._listener = self._listener, None
        if listener:
            with contextlib.suppress(BleakError):  # the adapter is already off or gone
                await listener.stop()

    def _hear(self, device: BLEDevice, advertisement: AdvertisementData) -> None:
        if advertisement.rssi not in NO_RSSI:
            source = self._sources.setdefault(device.address, _Source())
            identity = beacon_id(advertisement.manufacturer_data, advertisement.service_data)
            # One that is both kinds of beacon goes by its iBeacon id, which sorts last.
            source.identity = max(filter(None, (source.identity, identity)), default=None)
            source.heard = self._last_heard = time.monotonic()
            source.unread.append(advertisement.rssi)

    async def _take(self) -> list[Reading]:
        now, readings = time.monotonic(), []
        for address, source in list(self._sources.items()):
            if source.unread:
                source.rssi, source.unread = round(fmean(source.unread), 1), []
            age = now - source.heard
            if age <= self.settings.max_age:
                readings.append(Reading(source.identity or address, source.rssi, age))
                if source.identity and self.settings.beacon_addresses:
                    readings.append(Reading(address, source.rssi, age))
            elif age > FORGET_AFTER_SECONDS:
                del self._sources[address]
        return readings
