"""The app Sensor Logger, on Android and iOS: batches of all its sensors, by MQTT or HTTP."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from radiofix_agent.bridge.phones import note_reading
from radiofix_agent.bridge.report import (
    Motion,
    Report,
    Source,
    UnreadableError,
    beacon_in,
    beacon_of_maker,
    json_of,
    unix_time,
)
from radiofix_schemas.names import check_name
from radiofix_schemas.topics import PHONES


def _read(levels: Sequence[str], payload: bytes, report: Report) -> None:
    phone, batch = levels[2], json_of(payload)

    def note_motion(time: object, bearing: float | None, steps: int = 0) -> None:
        if (t := unix_time(time)) is None or steps < 0 or not abs(bearing or 0.0) <= 360:
            raise UnreadableError("its time, bearing or count of steps cannot be right")
        session = str(batch.get("sessionId"))
        report.motions.append(Motion(check_name(phone), session, t, bearing, steps))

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
        elif sensor == "battery":
            report.note_phone_battery(phone, round(100 * float(values["batteryLevel"]), 1))
        elif sensor == "pedometer":
            note_motion(entry["time"], None, int(values["steps"]))
        # Not the orientation: its yaw runs one way on iOS and the other on Android, and a batch
        # does not say which it is from. The compass's name is undocumented, so its field tells it.
        elif "magneticBearing" in (values or ()) and not sensor.startswith("watch"):
            note_motion(entry["time"], float(values["magneticBearing"]))

    report.each(batch["payload"], read_entry)
    report.readings.sort(key=attrgetter("t"))
    report.motions.sort(key=attrgetter("t"))


SOURCE = Source("sensor-logger", _read, (f"{PHONES}/{{site}}/+/sensor-logger",), optional=True)
