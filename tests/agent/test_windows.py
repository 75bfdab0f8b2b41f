"""The Windows scanner on a synthetic wlanapi.dll, whose structures follow wlanapi.h."""

import ctypes
import time
from ctypes import c_char, c_int32, c_uint8, c_uint16, c_uint32, c_uint64
from types import SimpleNamespace

import pytest

from radiofix_agent.radio import usable_rssi
from radiofix_agent.scanners import windows
from radiofix_agent.scanners.base import ScanError, Settings


class InterfaceInfo(ctypes.Structure):
    _fields_ = (("guid", c_char * 16), ("description", c_uint16 * 256), ("state", c_uint32))


class BssEntry(ctypes.Structure):
    _fields_ = (
        ("uSSIDLength", c_uint32),
        ("ucSSID", c_char * 32),
        ("uPhyId", c_uint32),
        ("dot11Bssid", c_uint8 * 6),
        ("dot11BssType", c_uint32),
        ("dot11BssPhyType", c_uint32),
        ("lRssi", c_int32),
        ("uLinkQuality", c_uint32),
        ("bInRegDomain", c_uint8),
        ("usBeaconPeriod", c_uint16),
        ("ullTimestamp", c_uint64),
        ("ullHostTimestamp", c_uint64),
        ("usCapabilityInformation", c_uint16),
        ("ulChCenterFrequency", c_uint32),
        ("uRateSetLength", c_uint32),
        ("usRateSet", c_uint16 * 126),
        ("ulIeOffset", c_uint32),
        ("ulIeSize", c_uint32),
    )


def entry(last_byte, level, *, ssid=b"office", age=0):
    return BssEntry(
        uSSIDLength=len(ssid),
        ucSSID=ssid,
        dot11Bssid=(2, 0, 0, 0xAA, 0, last_byte),
        lRssi=level,
        ullHostTimestamp=116_444_736_000_000_000 + int((time.time() - age) * 1e7),
        ulChCenterFrequency=5_180_000,
    )


class Wlanapi(SimpleNamespace):
    def __init__(self):
        self.adapters, self.result = ["Intel AX201", "USB dongle"], 0
        self.scanned, self.held = [], {}
        self.entries = [
            entry(1, -58),
            entry(2, -70, age=900),
            entry(3, -60, ssid=b"\xff_nomap"),
            entry(4, -81),
        ]
        self.WlanOpenHandle = lambda _version, _, _agreed, out: self._give(out, (0, 0), [])
        self.WlanFreeMemory = self.WlanCloseHandle = lambda it, *_: self.held.pop(it.value)
        self.WlanScan = lambda _client, guid, *_: self.scanned.append(guid[:3]) or self.result
        self.WlanGetNetworkBssList = lambda *arguments: self._give(
            arguments[6], (9999, len(self.entries)), self.entries
        )
        self.WlanEnumInterfaces = lambda _client, _, out: self._give(
            out,
            (len(self.adapters), 0),
            [InterfaceInfo(name.encode(), tuple(map(ord, name))) for name in self.adapters],
        )

    def _give(self, out, header, items):
        data = bytes((c_uint32 * 2)(*header)) + b"".join(map(bytes, items))
        memory = ctypes.create_string_buffer(data)
        out.contents.value = ctypes.addressof(memory)
        self.held[ctypes.addressof(memory)] = memory
        return 0


@pytest.fixture
def api(monkeypatch):
    made = Wlanapi()
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(wlanapi=made), raising=False)
    monkeypatch.setattr(windows, "SCAN_SECONDS", 0)
    yield made
    assert not made.held


def test_reads_levels_ages_channels_and_opt_outs(api):
    settings = Settings(interface="usb", frequencies=(5180,), max_age=300)

    levels = usable_rssi(windows.WindowsScanner(settings).read(), settings)

    assert levels == {"02:00:00:aa:00:01": -58, "02:00:00:aa:00:04": -81}
    assert api.scanned == [b"USB"]


def test_cache_only_starts_no_scan(api):
    assert len(windows.WindowsScanner(Settings(cache_only=True)).read()) == 4
    assert api.scanned == []


@pytest.mark.parametrize(
    ("state", "advice"),
    [
        ({"result": 5}, "ms-settings:privacy-location"),
        ({"result": c_int32(0x80342002).value}, "radio is off"),
        ({"result": 87}, "0x57"),
        ({"adapters": []}, "no Wi-Fi radio"),
        ({"adapters": ["Realtek"]}, "adapters: Realtek$"),
    ],
)
def test_failures_say_what_to_do(api, state, advice):
    vars(api).update(state)

    with pytest.raises(ScanError, match=advice):
        windows.WindowsScanner(Settings(interface="intel")).read()
