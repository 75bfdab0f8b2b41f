"""The Android app Network Survey: a message for each access point or Bluetooth device."""

from collections.abc import Sequence

from radiofix_agent.bridge.phones import note_reading
from radiofix_agent.bridge.report import Report, Source, beacon_of_maker, json_of
from radiofix_schemas.topics import PHONES

_WIFI, _BLUETOOTH, _STATUS = "80211_beacon_message", "bluetooth_message", "device_status_message"


def _read(levels: Sequence[str], payload: bytes, report: Report) -> None:
    _, _, phone, kind = levels
    data = json_of(payload)["data"]
    if kind == _STATUS:
        report.note_phone_battery(phone, data.get("batteryLevelPercent"))
        return
    rssi, time = data.get("signalStrength"), data["deviceTime"]
    if kind == _WIFI:
        note_reading(report, phone, "wifi", data["bssid"], rssi, time, ssid=data.get("ssid"))
        return
    maker = data.get("mfgData", "")  # it starts with the company's id only from Android 13
    beacon = beacon_of_maker(maker)
    if not beacon and data.get("companyId") == "4c":
        beacon = beacon_of_maker(f"4c00{maker}")
    note_reading(report, phone, "bluetooth", data["sourceAddress"], rssi, time, beacon=beacon)


SOURCE = Source(
    "network-survey",
    _read,
    tuple(f"{PHONES}/{{site}}/+/{kind}" for kind in (_WIFI, _BLUETOOTH, _STATUS)),
    optional=True,
)
