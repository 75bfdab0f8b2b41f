"""The Bluetooth scanner on bleak, with a synthetic backend in place of the system's."""

import threading
from functools import partial
from types import SimpleNamespace

import bleak
import pytest
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData, BaseBleakScanner
from bleak.exc import BleakBluetoothNotAvailableError, BleakBluetoothNotAvailableReason

from radiofix_agent.commands.options import RadioOptions
from radiofix_agent.scanners import ble
from radiofix_agent.scanners.base import ScanError
from radiofix_schemas.identities import APPLE, EDDYSTONE_SERVICE

IBEACON = {APPLE: bytes.fromhex("0215" + "00112233445566778899aabbccddeeff" + "00030029c5")}
UID = {EDDYSTONE_SERVICE: bytes.fromhex("00e3" + "00112233445566778899" + "0000000000ab")}
TELEMETRY = {EDDYSTONE_SERVICE: bytes.fromhex("2000" + "00" * 12)}


@pytest.fixture
def air(monkeypatch):
    state = SimpleNamespace(adverts=[], failure=None, bluez=None, running=False)

    class Backend(BaseBleakScanner):
        def __init__(self, callback, service_uuids, _mode, *, bluez, **_):
            super().__init__(callback, service_uuids)
            state.bluez = bluez

        async def start(self):
            if state.failure:
                raise state.failure
            state.running = True
            for number, level, makers, services in state.adverts:
                self.call_detection_callbacks(
                    BLEDevice(f"02:00:00:BB:00:0{number}", None, None),
                    AdvertisementData(None, makers, services, [], None, level, ()),
                )

        async def stop(self):
            state.running = False

    monkeypatch.setattr(bleak, "BleakScanner", partial(bleak.BleakScanner, backend=Backend))
    monkeypatch.setattr(ble, "FIRST_LISTEN_SECONDS", 0)
    yield state
    assert not state.running


def test_beacons_go_by_identity_with_their_mean_level(air, open_radio):
    air.adverts = [
        (1, -60, IBEACON, {}),
        *((1, missing, IBEACON, {}) for missing in (-127, 0, 127)),
        (1, -65, {}, UID),
        (2, -70, {}, UID),
        (2, -72, {}, TELEMETRY),
        (3, -90, {}, {}),
    ]

    assert open_radio(scanner="ble", interface="hci1").scan().levels == {
        "ibeacon:00112233-4455-6677-8899-aabbccddeeff-3-41": -62.5,
        "eddystone:00112233445566778899-0000000000ab": -71,
        "02:00:00:bb:00:03": -90,
    }
    assert air.bluez == {"adapter": "hci1", "filters": {"RSSI": -127, "DuplicateData": True}}


def test_a_receiver_reports_a_beacon_by_its_address_too(air):
    air.adverts = [(1, -60, IBEACON, {})]
    with RadioOptions(scanner="ble").open(0.01, threading.Event(), receiver=True) as radio:
        assert radio.scan().levels == {
            "ibeacon:00112233-4455-6677-8899-aabbccddeeff-3-41": -60,
            "02:00:00:bb:00:01": -60,
        }


@pytest.mark.parametrize(
    ("reason", "advice"),
    [("NO_BLUETOOTH", "plug in"), ("POWERED_OFF", "power on"), ("DENIED_BY_USER", "privacy")],
)
def test_failures_say_what_to_do(air, open_radio, reason, advice):
    air.failure = BleakBluetoothNotAvailableError("", BleakBluetoothNotAvailableReason[reason])

    with pytest.raises(ScanError, match=advice):
        open_radio(scanner="ble").scan()


def test_long_silence_is_looked_into(air, open_radio, monkeypatch):
    radio = open_radio(scanner="ble")
    assert radio.scan().levels == {}
    monkeypatch.setattr(ble, "RESTART_AFTER_SECONDS", 0)

    air.failure = FileNotFoundError("no D-Bus")
    with pytest.raises(ScanError, match="systemctl start bluetooth"):
        radio.scan()

    air.failure, air.adverts = None, [(3, -90, {}, {})]
    assert radio.scan().levels == {"02:00:00:bb:00:03": -90}
