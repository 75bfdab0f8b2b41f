"""The macOS scanner on a synthetic CoreWLAN."""

import sys
from unittest.mock import Mock

import pytest

from radiofix_agent.scanners.base import ScanError


def network(bssid, level, *, ssid="office", channel=1, band=1):
    answers = {"bssid": bssid, "rssiValue": level, "ssid": ssid}
    answers["wlanChannel"] = Mock(channelNumber=lambda: channel, channelBand=lambda: band)
    return Mock(**{f"{name}.return_value": answer for name, answer in answers.items()})


@pytest.fixture
def client(monkeypatch):
    framework = Mock()
    monkeypatch.setitem(sys.modules, "CoreWLAN", framework)
    monkeypatch.setitem(sys.modules, "CoreLocation", Mock())
    monkeypatch.setattr(sys, "platform", "darwin")
    yield framework.CWWiFiClient.sharedWiFiClient()
    del sys.modules["radiofix_agent.scanners.macos"]


def test_is_picked_and_tells_the_bands_apart(client, open_radio):
    networks = [
        network("2:0:0:aa:0:1", -58),
        network("2:0:0:aa:0:2", -61, band=3),
        network("2:0:0:aa:0:3", -40, ssid="flat_nomap"),
    ]
    client.interface().scanForNetworksWithName_error_.side_effect = [
        (None, "Resource busy"),
        (networks, None),
        (networks, None),
    ]

    assert open_radio(channels="1").scan().levels == {"02:00:00:aa:00:01": -58}
    assert open_radio(channels="5955").scan().levels == {"02:00:00:aa:00:02": -61}


def test_cache_only_starts_no_scan(client, open_radio):
    interface = client.interfaceWithName_("en1")
    interface.cachedScanResults.return_value = [network("2:0:0:aa:0:1", -58, ssid=None)]

    assert len(open_radio(interface="en1", cache_only=True).scan().levels) == 1
    interface.scanForNetworksWithName_error_.assert_not_called()


def test_failures_say_what_to_do(client, open_radio):
    client.interface().scanForNetworksWithName_error_.return_value = [network(None, -58)], None
    with pytest.raises(ScanError, match="Location Services"):
        open_radio().scan()

    client.interface().powerOn.return_value = False
    with pytest.raises(ScanError, match="radio is off"):
        open_radio().scan()

    client.interface.return_value = None
    with pytest.raises(ScanError, match="no Wi-Fi radio"):
        open_radio().scan()
