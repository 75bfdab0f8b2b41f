"""Android, through Termux:API. It cannot start a scan: it reads Android's latest."""

import time

from pydantic import BaseModel, JsonValue, TypeAdapter, ValidationError

from radiofix_agent.scanners import tools
from radiofix_agent.scanners.base import Reading, ScanError, Scanner

TOOL = "termux-wifi-scaninfo"
_ADVICE = (
    "install the Termux:API app and `pkg install termux-api`, turn on Wi-Fi and Location,"
    " and give Termux:API the Location permission"
)
_ANSWER: TypeAdapter[list[JsonValue] | dict[str, str]] = TypeAdapter(
    list[JsonValue] | dict[str, str]
)


class _Entry(BaseModel):
    bssid: str
    rssi: float
    timestamp: float  # microseconds since boot
    frequency_mhz: int | None = None
    ssid: str | None = None


class TermuxScanner(Scanner):
    """Android scans when it likes, so many reads bring nothing new."""

    def read(self) -> list[Reading]:
        output = tools.run(TOOL, advice=_ADVICE).stdout
        readings = parse(output, uptime=time.clock_gettime(time.CLOCK_BOOTTIME))
        if not readings:  # Android's answer when Wi-Fi is off or Location is denied
            raise ScanError(f"Android lists no networks: {_ADVICE}")
        return readings


def parse(output: str, uptime: float) -> list[Reading]:
    """The readings in the tool's JSON, `uptime` seconds after boot. A damaged entry is left out."""
    try:
        answer = _ANSWER.validate_json(output)
    except ValidationError:
        raise ScanError(f"{TOOL} gave no list of networks: {_ADVICE}") from None
    if isinstance(answer, dict):
        raise ScanError(f"Android says {' '.join(answer.values())[:200]!r}: {_ADVICE}")
    readings = []
    for fields in answer:
        try:
            entry = _Entry.model_validate(fields)
        except ValidationError:
            continue
        age = uptime - entry.timestamp / 1e6
        readings.append(
            Reading(entry.bssid, entry.rssi, age, entry.frequency_mhz, entry.ssid or "")
        )
    return readings
