"""radiofix's own batches, for whatever can post JSON."""

from collections.abc import Sequence
from typing import Any

from radiofix_agent.bridge.report import (
    Report,
    Sign,
    Source,
    UnreadableError,
    json_of,
    receiver_name,
    unix_time,
)


def _read(_levels: Sequence[str], payload: bytes, report: Report) -> None:
    def read_sighting(entry: dict[str, Any]) -> None:
        if (t := unix_time(entry.get("time"))) is None and entry.get("time") is not None:
            raise UnreadableError("its time is neither ISO text nor Unix time")
        report.see(entry["receiver"], entry["device"], entry["rssi"], None, t)

    batch = json_of(payload)
    if isinstance(batch, dict):
        names, batch = batch.get("receivers", []), batch["sightings"]
        report.each(names, lambda name: report.signs.append(Sign(receiver_name(name))))
    report.each(batch, read_sighting)


SOURCE = Source("sightings", _read, right_clock=True)
