"""Minew's gateways: a batch at each upload, even an empty one, and no last will.

JSON-LONG and JSON-RAW are arrays whose first entry is the gateway. JSON-PREPARSED is an object.
"""

from collections.abc import Sequence
from typing import Any

from radiofix_agent.bridge.report import (
    Report,
    Sign,
    Source,
    battery_of,
    beacon_in,
    ibeacon,
    json_of,
    receiver_name,
    unix_time,
)

_BINARY = b"\xbb"
_CHOOSE_JSON = "it sends a binary format: choose a JSON one in its settings"


def _read(levels: Sequence[str], payload: bytes, report: Report) -> None:
    gateway = receiver_name(levels[2])

    def read_entry(entry: dict[str, Any]) -> None:
        t, kind = unix_time(entry.get("timestamp") or entry.get("tm")), entry.get("type")
        if kind == "Gateway" or "gateway" in entry:
            report.sent = t
            return
        if kind == "iBeacon":
            beacon = ibeacon(*map(entry.get, ("ibeaconUuid", "ibeaconMajor", "ibeaconMinor")))
        elif kind == "ib":
            beacon = ibeacon(*map(entry.get, ("uuid", "major", "minor")))
        else:
            beacon = beacon_in(entry.get("rawData") or entry.get("raw"))
        battery = battery_of(entry.get("battery") or None)  # it says 0 where it does not know
        report.see(gateway, entry["mac"], entry["rssi"], beacon, t, battery=battery)

    if payload.startswith(_BINARY):
        report.signs.append(Sign(gateway, problem=_CHOOSE_JSON))
        report.skipped[_CHOOSE_JSON] += 1
        return
    entries = json_of(payload)
    if isinstance(entries, dict):
        if "gw" not in entries:  # it is about the gateway's own state
            return
        report.sent, entries = unix_time(entries.get("tm")), entries.get("adv", [])
    report.each(entries, read_entry)
    report.signs.append(Sign(gateway))


SOURCE = Source("minew", _read, ("/gw/+/status", "/mg3/+/status"), optional=True)
