"""macOS, through CoreWLAN: RSSI in dBm, with no age."""

from typing import Any

import CoreLocation
import CoreWLAN

from radiofix_agent.scanners.base import (
    BusyError,
    DeniedError,
    Reading,
    ScanError,
    Scanner,
    Settings,
)
from radiofix_agent.scanners.channels import channel_frequency

_BAND_6_GHZ = 3  # kCWChannelBand6GHz


class MacosScanner(Scanner):
    """macOS hides addresses from a program that lacks the Location permission."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        # Asking puts Python on the list in System Settings. The prompt lasts while this is held.
        self._location = CoreLocation.CLLocationManager.alloc().init()
        self._location.requestWhenInUseAuthorization()

    def read(self) -> list[Reading]:
        networks = self._networks()
        if networks and not any(network.bssid() for network in networks):
            raise DeniedError(
                "permission to see Wi-Fi addresses was denied: allow Python in System Settings >"
                " Privacy & Security > Location Services. Only a signed Python, such as"
                " python.org's, can be allowed"
            )
        return [
            Reading(
                transmitter=str(network.bssid()),
                rssi=network.rssiValue(),
                frequency=channel_frequency(
                    channel.channelNumber(), six_gigahertz=channel.channelBand() == _BAND_6_GHZ
                ),
                ssid=network.ssid() or "",
            )
            for network in networks
            if network.bssid() and (channel := network.wlanChannel())
        ]

    def _networks(self) -> list[Any]:
        client, name = CoreWLAN.CWWiFiClient.sharedWiFiClient(), self.settings.interface
        interface = client.interfaceWithName_(name) if name else client.interface()
        if interface is None:
            raise ScanError(
                "no Wi-Fi radio found: `networksetup -listallhardwareports` lists those for"
                " --interface"
            )
        if not interface.powerOn():
            raise ScanError("the Wi-Fi radio is off: turn on Wi-Fi in System Settings")
        if self.settings.cache_only:
            return list(interface.cachedScanResults() or ())
        networks, error = interface.scanForNetworksWithName_error_(None, None)
        if networks is None:
            raise BusyError(f"the scan keeps failing ({error}): try --cache-only")
        return list(networks)
