"""Any gateway that publishes JSON, as a file of mappings describes it."""

import re
import tomllib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from radiofix_agent.bridge.report import (
    Report,
    Sign,
    Source,
    UnreadableError,
    battery_of,
    beacon_in,
    json_of,
    move_of,
    range_of,
    receiver_name,
    unix_time,
)
from radiofix_schemas.errors import RadiofixError, first_fault

_PLACEHOLDERS = ("{receiver}", "{device}")
_WHOLE = "."  # as a path, the message itself
_OUTER = "$."  # starts a path in the message, and not in one of its entries
_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_RUUVI_WILL = "gw_status"
_WILL_LEVELS = {_RUUVI_WILL, "status", "state", "availability", "lwt"}
_WILL = re.compile(
    rb'\s*(?:\{\s*"stat(?:e|us)"\s*:\s*)?"?(online|offline)"?\s*\}?\s*', re.IGNORECASE
)


class Mapping(BaseModel):
    """Fields are paths with dots. See docs/guide/sources.md for where they are looked for."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    topic: str = Field(min_length=1)
    entries: str | None = Field(default=None, alias="list")  # None if a message is one sighting
    receiver: str | None = None
    device: str | None = None
    rssi: str = "rssi"
    time: str | None = None
    advertisement: str | None = None
    range: str | None = None
    dx: str | None = None
    dy: str | None = None
    unit: Literal["m", "cm", "mm"] = "m"  # of those three
    battery: str | None = None  # per cent
    voltage: str | None = None  # volts or millivolts

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        plain = [level for level in self.levels if level not in (*_PLACEHOLDERS, "+")]
        if re.search(r"[{}+#\0]", "/".join(plain).removesuffix("/#")):
            raise ValueError("topic: {receiver}, {device} and + fill a whole level, and # the last")
        if not self.receiver and "{receiver}" not in self.levels:
            raise ValueError("name the receiver's field, or put {receiver} in the topic")
        if not (self.device or self.entries or "{device}" in self.levels):
            raise ValueError("name the device's field, or put {device} in the topic")
        if self.device and self.device == self.receiver:
            raise ValueError(f"write the one that is outside the list as {_OUTER}{self.device}")
        if bool(self.dx) != bool(self.dy):
            raise ValueError("dx and dy come together")
        if self.range and self.levels[0] == "espresense":
            raise ValueError(
                "range: ESPresense works its distance out from RSSI, so it is no range"
            )
        return self

    @cached_property
    def levels(self) -> list[str]:
        """Of its topic."""
        return self.topic.split("/")

    def source(self, name: str) -> Source:
        """As the bridge takes it."""
        levels = ("+" if level in _PLACEHOLDERS else level for level in self.levels)
        return Source(name, self._read, ("/".join(levels),))

    def _read(self, levels: Sequence[str], payload: bytes, report: Report) -> None:
        named = dict(zip(self.levels, levels, strict=False))
        if (online := _will(levels, payload)) is None:
            self._read_sightings(json_of(payload), named, report)
            return
        will = Sign(receiver_name(levels[-2]), online, has_will=True)
        # Under a wide filter, the sender may as well be a tag or other equipment.
        is_sure = levels[-1] == _RUUVI_WILL and named.get("{receiver}") == levels[-2]
        (report.signs if is_sure else report.shared_wills).append(will)

    def _read_sightings(self, message: object, named: dict[str, str], report: Report) -> None:
        def field(entry: object, path: str | None, *, needed: bool = False) -> Any:  # noqa: ANN401
            found = None if (path or "").startswith(_OUTER) else _at(entry, path)
            # A gateway's message may give its own address, RSSI or battery under the same names.
            own = self.rssi, self.device, self.range, self.battery, self.voltage
            if found is None and (path not in own or _OUTER in (path or "")):
                found = _at(message, path)
            if found is None and needed:
                raise UnreadableError(f"it has no field {path}")
            return found

        def read_entry(keyed: tuple[str | None, object]) -> None:
            key, entry = keyed
            unit, pair = _METRES[self.unit], [field(entry, self.dx), field(entry, self.dy)]
            metres = range_of(field(entry, self.range), unit)
            move = None if pair == [None, None] else move_of(pair, unit)
            if (rssi := field(entry, self.rssi)) is None and metres is None and move is None:
                raise UnreadableError(f"it has no field {self.range or self.dx or self.rssi}")
            receiver = (
                field(entry, self.receiver, needed=True) if self.receiver else named["{receiver}"]
            )
            device = (
                field(entry, self.device, needed=True)
                if self.device
                else key or named.get("{device}")
            )
            if device is None:
                raise UnreadableError("the mapping names no field for the device")
            advertised, t = field(entry, self.advertisement), unix_time(field(entry, self.time))
            battery = battery_of(field(entry, self.battery), field(entry, self.voltage))
            optional = (
                *zip((self.battery, self.voltage), battery or (None, None), strict=True),
                (self.advertisement, advertised),
                (self.time, t),
                (self.range, metres),
                (self.dx, move),
            )
            report.unread.update(path for path, value in optional if path and value is None)
            heard = str(receiver), str(device), rssi, beacon_in(advertised), t
            report.see(*heard, metres=metres, move=move, battery=battery)

        entries = field(message, self.entries, needed=True) if self.entries else [message]
        if isinstance(entries, dict):  # by device
            report.each(list(entries.items()), read_entry)
        elif isinstance(entries, list):
            report.each([(None, entry) for entry in entries], read_entry)
        else:
            raise UnreadableError(f"{self.entries} is not a list")
        sender = _at(message, self.receiver) if self.receiver else named["{receiver}"]
        if not entries and sender:  # so this gateway reports even when it hears nothing
            report.signs.append(Sign(receiver_name(str(sender))))


def read_mappings(path: Path) -> list[Source]:
    """A source for each table of a TOML file."""
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
        if "topic" in document:  # one mapping needs no heading
            document = {path.stem: document}
        mappings = TypeAdapter(dict[str, Mapping]).validate_python(document)
    except ValidationError as error:
        raise RadiofixError(f"{path}: {first_fault(error)}") from error
    except ValueError as error:
        raise RadiofixError(f"{path} is not TOML in UTF-8: {error}") from error
    if not mappings:
        raise RadiofixError(f"{path} holds no mapping")
    if len({one.source("").filters for one in mappings.values()}) < len(mappings):
        raise RadiofixError(f"{path}: two mappings have the same topic")
    return [mapping.source(name) for name, mapping in mappings.items()]


def _will(levels: Sequence[str], payload: bytes) -> bool | None:
    """Whether a gateway is online, if that is all that a message says."""
    if len(levels) < 2 or levels[-1].lower() not in _WILL_LEVELS or len(payload) > 64:
        return None
    found = _WILL.fullmatch(payload)
    return found[1].lower() == b"online" if found else None


def _at(value: Any, path: str | None) -> Any:  # noqa: ANN401
    if path in (None, _WHOLE):
        return path and value
    for step in (path or "").removeprefix(_OUTER).split("."):
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value
