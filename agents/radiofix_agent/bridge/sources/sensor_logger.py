"""The app Sensor Logger, on Android and iOS: batches of all its sensors, by MQTT or HTTP."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from radiofix_agent.bridge.phones import note_reading
from radiofix_agent.bridge.report import Report, Source, beacon_in, beacon_of_maker, json_of
from radiofix_schemas.topics import PHONES


def _read(levels: Sequence[str], payload: bytes, report: Report) -> None:
    phone = levels[2]

    def read_entry(entry: dict[str, Any]) -> None:
        sensor, values = entry["name"].lower().partition("-")[0], entry.get("values", {})
        if sensor == "wifi":
            heard = values["bssid"], values["level"], entry["time"]
            note_reading(report, phone, "wifi", *heard, ssid=values.get("ssid"))
        elif sensor == "bluetooth":
            beacon = beacon_in(values.get("advertisement"))
            beacon = beacon or beacon_of_maker(values.get("manufacturerData"))
            heard = values["id"], values.get("rssi"), entry["time"]
            note_reading(report, phone, "bluetooth", *heard, beacon=beacon)

    report.each(json_of(payload)["payload"], read_entry)
    report.readings.sort(key=attrgetter("t"))


SOURCE = Source("sensor-logger", _read, (f"{PHONES}/{{site}}/+/sensor-logger",), optional=True)
