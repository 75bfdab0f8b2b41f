"""radiofix's own batches, for whatever can post JSON."""

from collections.abc import Sequence
from typing import Any

from radiofix_agent.bridge.report import (
    Report,
    Sign,
    Source,
    UnreadableError,
    battery_of,
    json_of,
    move_of,
    range_of,
    receiver_name,
    unix_time,
)


def _read(_levels: Sequence[str], payload: bytes, report: Report) -> None:
    def read_sighting(entry: dict[str, Any]) -> None:
        if (t := unix_time(entry.get("time"))) is None and entry.get("time") is not None:
            raise UnreadableError("its time is neither ISO text nor Unix time")
        metres, move = range_of(entry.get("range")), move_of(entry.get("move"))
        rssi = entry["rssi"] if metres is None and move is None else entry.get("rssi")
        battery = battery_of(entry.get("battery"), entry.get("voltage"))
        heard = entry["receiver"], entry["device"], rssi, None, t
        report.see(*heard, metres=metres, move=move, battery=battery)

    batch = json_of(payload)
    if isinstance(batch, dict):
        names, batch = batch.get("receivers", []), batch["sightings"]
        report.each(names, lambda name: report.signs.append(Sign(receiver_name(name))))
    report.each(batch, read_sighting)


SOURCE = Source("sightings", _read, right_clock=True)
