"""The Android scanner, through a stand-in for Termux:API with synthetic output."""

import json
import sys
import time

import pytest

from radiofix_agent.scanners.base import ScanError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's boot clock")


def install(tools, answer):
    tools.install("termux-wifi-scaninfo", "cat answer", answer=json.dumps(answer))


def entry(number, *, age=0, ssid="office"):
    return {
        "bssid": f"02:00:00:aa:00:0{number}",
        "frequency_mhz": 2412,
        "rssi": -58,
        "ssid": ssid,
        "timestamp": int((time.clock_gettime(time.CLOCK_BOOTTIME) - age) * 1e6),
        "channel_bandwidth_mhz": "???",
    }


def test_keeps_what_is_fresh_and_not_opted_out(tools, open_radio):
    install(tools, [entry(1), entry(2, age=900), entry(3, ssid="a_nomap"), {"bssid": None}])

    assert open_radio(max_age=300).scan().levels == {"02:00:00:aa:00:01": -58}


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        ({"API_ERROR": "Location needs to be enabled on the device"}, "Location needs"),
        ([], "Location permission"),
        ("", "Termux:API app"),
        ([{"bssid": "a", "rssi": -58, "timestamp": -1e9}], "--max-age"),
    ],
)
def test_failures_say_what_to_do(tools, open_radio, answer, advice):
    install(tools, answer)

    with pytest.raises(ScanError, match=advice):
        open_radio().scan()
