"""Real output of iw, nmcli and Bluetooth beacons."""

import json

import pytest

from radiofix_agent.scanners import iw, nmcli
from radiofix_schemas.identities import APPLE, EDDYSTONE_SERVICE, beacon_id


@pytest.fixture
def capture(shared):
    return lambda name: (shared / "scans" / name).read_text("utf-8")


@pytest.mark.parametrize(("name", "count"), [("jc-0", 2), ("jc-1", 26), ("wireless-tools", 8)])
def test_iw_gives_every_access_point_its_own_lines(capture, name, count):
    text = capture(f"iw/{name}.txt")
    lines = [line.split() for line in text.splitlines() if line.strip()]

    readings = iw.parse(text)

    assert len(readings) == count
    assert [r.transmitter for r in readings] == [
        words[1][:17] for words in lines if words[0] == "BSS" and words[1] != "Load:"
    ]
    assert [r.rssi for r in readings] == [float(w[1]) for w in lines if w[0] == "signal:"]
    assert [r.frequency for r in readings] == [int(w[1]) for w in lines if w[0] == "freq:"]
    assert [r.age for r in readings] == [int(w[2]) / 1000 for w in lines if w[-1] == "ago"]


def test_iw_scan_keeps_only_what_is_ten_seconds_old(capture, tools, open_radio):
    tools.install_iw(capture("iw/jc-1.txt"))

    assert len(open_radio().scan().levels) == 16
    assert len(open_radio(max_age=30).scan().levels) == 26
    assert [r.rssi for r in iw.parse(capture("iw/jc-1.txt")) if r.connected] == [-30]


def test_iw_skips_a_masked_address_and_reads_the_second_last_seen(capture):
    masked = capture("iw/jc-2.txt")

    (reading,) = iw.parse(masked.replace("xx:", "02:"))

    assert iw.parse(masked) == []
    assert (reading.rssi, reading.age) == (-54, 1.41)


def test_nmcli_with_chosen_fields(capture):
    fields = ["IN-USE", "SSID", "BSSID", "MODE", "CHAN", "FREQ", "SIGNAL", "SEC", "WPA", "RSN"]

    readings = nmcli.parse(capture("nmcli/node-wifi.txt"), fields)

    levels = [-40, -40, -40, -55, -62, -62, -63, -67, -68, -76, -82, -82, -82, -85]
    assert [r.rssi for r in readings] == levels
    assert [(r.transmitter[-5:], r.frequency) for r in readings if r.connected] == [("9f:1d", 5180)]


def test_nmcli_with_default_fields(capture):
    fields = ["IN-USE", "BSSID", "SSID", "MODE", "CHAN", "RATE", "SIGNAL", "BARS", "SECURITY"]

    readings = nmcli.parse(capture("nmcli/heatmapper.txt"), fields)

    levels = [-40, -40, -91, -68, -68, -81, -84, -86, -61, -72, -48]
    assert [r.rssi for r in readings] == levels
    assert [r.connected for r in readings] == [False] * 10 + [True]
    assert readings[1].ssid.endswith("\\foo:bar")


@pytest.mark.parametrize("rest", ["", "c5", "c564"])
def test_an_ibeacon_may_lack_its_power_or_add_its_battery(rest):
    payload = bytes.fromhex(f"0215{'ab' * 16}00010002{rest}")
    assert beacon_id({APPLE: payload}, {}) == "ibeacon:abababab-abab-abab-abab-abababababab-1-2"
    assert beacon_id({APPLE: payload[:21]}, {}) is None


def test_ibeacon_manufacturer_data(capture):
    payloads = json.loads(capture("ble/ibeacon-manufacturer-data.json"))

    assert [beacon_id({APPLE: bytes.fromhex(payload)}, {}) for payload in payloads] == [
        None,
        "ibeacon:426c7565-4368-6172-6d42-6561636f6e73-3838-4949",
        "ibeacon:426c7565-4368-6172-6d42-6561636f6e73-3838-4949",
        "ibeacon:74278bda-b644-4520-8f0c-720eaf059935-0-23332",
        "ibeacon:a495bb70-c5b1-4b44-b512-1370f02d74de-88-1736",
        None,
    ]


def as_bleak_gives_it(advertisement):
    manufacturers, services = {}, {}
    while len(advertisement) > 1:
        length, kind = advertisement[:2]
        body, advertisement = advertisement[2 : length + 1], advertisement[length + 1 :]
        key = int.from_bytes(body[:2], "little")
        if kind == 0xFF:
            manufacturers[key] = body[2:]
        elif (kind, key) == (0x16, 0xFEAA):
            services[EDDYSTONE_SERVICE] = body[2:]
    return manufacturers, services


def test_whole_advertisements(capture):
    adverts = json.loads(capture("ble/raw-advertisements.json"))

    ids = {name: beacon_id(*as_bleak_gives_it(bytes.fromhex(raw))) for name, raw in adverts.items()}

    assert ids == {
        "eddystone_uid": "eddystone:12345678901234678901-000000000001",
        "eddystone_url": None,
        "eddystone_tlm": None,
        "ibeacon": "ibeacon:41424344-4546-4748-4940-414243444546-1-2",
        "cypress_beacon": "ibeacon:00050001-0000-1000-8000-00805f9b0131-2-27750",
    }
