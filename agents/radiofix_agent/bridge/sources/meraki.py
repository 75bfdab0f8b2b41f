"""The MQTT stream of Meraki's access points: a message for each client, all of it as text."""

from collections.abc import Sequence

from radiofix_agent.bridge.report import Report, Source, beacon_in, json_of, unix_time

_NOISE_FLOOR = -95  # dBm; some firmware gives Wi-Fi as decibels above it
_PACKET_HEAD = 16  # hex digits of header and address, which may come before the records


def _read(levels: Sequence[str], payload: bytes, report: Report) -> None:
    if "rssi" not in (message := json_of(payload)):
        return
    rssi, raw = float(message["rssi"]), message.get("rawPayload") or ""
    if rssi > 0 and (message.get("radio") == "wifi" or "wifi" in levels):
        rssi += _NOISE_FLOOR
    beacon = beacon_in(raw) or beacon_in(raw[_PACKET_HEAD:])
    t = unix_time(message.get("timestamp"))
    report.see(message["mrMac"], message["clientMac"], rssi, beacon, t)


SOURCE = Source("meraki", _read, ("meraki/v1/mr/#",), optional=True)
