"""A FIND3 dump, a JSON object on each line, as a long table."""

import re
from collections.abc import Iterator

from pydantic import BaseModel, JsonValue, ValidationError

from radiofix_estimator.surveys.files import Row, TableError, text_lines
from radiofix_estimator.surveys.table import Table
from radiofix_schemas.errors import first_fault

RADIOS = re.compile(r"wi-?fi|wlan|bluetooth|ble|bt|i?beacons?", re.IGNORECASE)
HEADER = ["scan", "time", "device", "room", "transmitter", "rssi"]
_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{")


class _Entry(BaseModel, coerce_numbers_to_str=True):
    t: float | None = None  # Unix milliseconds; 0 if the device gave none
    d: str | None = None
    l: str | None = None  # noqa: E741
    s: dict[str, dict[str, JsonValue] | None]  # by type of sensor, which need not be a radio


def is_dump(data: bytes) -> bool:
    """Whether a file holds JSON and not a table."""
    return bool(_START.match(data))


def read_dump(name: str, data: bytes) -> Table:
    """The dump's Wi-Fi and Bluetooth readings. Its locations are rooms."""
    return Table.of(name, (1, HEADER), _rows(name, data))


def _rows(name: str, data: bytes) -> Iterator[Row]:
    for line, text in enumerate(text_lines(name, data), 1):
        if not text.strip():
            continue
        try:
            entry = _Entry.model_validate_json(text)
        except ValidationError as error:
            raise TableError(
                f"{name} line {line}: not a FIND3 scan, which is one JSON object on one line "
                f"({first_fault(error)})"
            ) from error
        scan = [str(line), str(entry.t or ""), entry.d or "", entry.l or ""]
        readings = [
            [transmitter, str(rssi)]
            for sensor, heard in entry.s.items()
            if heard and RADIOS.fullmatch(sensor.strip())
            for transmitter, rssi in heard.items()
        ]
        for reading in readings or [[]]:
            yield line, scan + reading
