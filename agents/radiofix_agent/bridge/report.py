"""What one message of any source says, and reading the fields that sources have in common."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from pydantic_core import from_json

from radiofix_schemas.frames import MAX_VOLTS, Move
from radiofix_schemas.identities import advertised_id, device_id, is_device_id
from radiofix_schemas.ingest import MAX_ENTRIES, MAX_MESSAGE_BYTES
from radiofix_schemas.limits import (
    MAX_LEVEL,
    MAX_MOVE,
    MAX_RANGE,
    MAX_TIME,
    MIN_LEVEL,
    MIN_RANGE,
    NO_RSSI,
)
from radiofix_schemas.messages import MapPosition
from radiofix_schemas.names import check_name

FAULTS = (ValueError, TypeError, LookupError, AttributeError, OverflowError)
"""What reading JSON of the wrong shape can raise."""


class UnreadableError(ValueError):
    """A message cannot be read. The text never quotes it, as it may hold an address or a key."""


class Sighting(NamedTuple):
    """A receiver heard a device."""

    receiver: str
    device: str
    rssi: float | None  # dBm; None beside a range or a move
    address: str | None = None  # if it has another id too, since it may be enrolled by either
    t: float | None = None  # Unix seconds, by the source's clock
    range: float | None = None  # metres, measured by time of flight and not from RSSI
    move: Move | None = None  # since the device's last


class Battery(NamedTuple):
    """What a tag tells of its battery. Cells differ, so neither is worked out from the other."""

    percent: float | None
    volts: float | None


class Sign(NamedTuple):
    """A receiver's keep-alive or last will, which comes whether or not a tag is near."""

    receiver: str
    online: bool = True
    has_will: bool = False  # so it is up until it is said not to be
    room: str | None = None
    problem: str | None = None


class PhoneReading(NamedTuple):
    """A phone heard a transmitter."""

    phone: str
    radio: Literal["wifi", "bluetooth"]
    address: str
    rssi: float  # dBm
    t: float  # Unix seconds, by the phone's clock
    beacon: str | None = None


class Motion(NamedTuple):
    """A reading of a phone's compass or, with no bearing, of its step counter."""

    phone: str
    session: str  # each counts its steps anew
    t: float  # Unix seconds, by the phone's clock
    bearing: float | None  # degrees clockwise from north
    steps: int = 0


@dataclass(slots=True)
class Report:
    """All that the bridge takes from one message."""

    sightings: list[Sighting] = field(default_factory=list)
    signs: list[Sign] = field(default_factory=list)
    shared_wills: list[Sign] = field(default_factory=list)  # whose senders may be no receivers
    receivers: set[str] = field(default_factory=set)  # senders that it shows to be receivers
    batteries: dict[str, Battery] = field(default_factory=dict)  # by address, or else by device
    phone_batteries: dict[str, float] = field(default_factory=dict)  # per cent
    positions: dict[str, MapPosition] = field(default_factory=dict)  # by receiver
    readings: list[PhoneReading] = field(default_factory=list)
    motions: list[Motion] = field(default_factory=list)
    aliases: dict[str, str | None] = field(default_factory=dict)  # by own id; None if withdrawn
    sent: float | None = None  # when the source says that it sent the message
    skipped: Counter[str] = field(default_factory=Counter)  # entries, by cause
    unread: set[str] = field(default_factory=set)  # a mapping's optional fields that gave nothing

    def each(self, entries: Iterable[Any], read: Callable[[Any], None]) -> None:
        """Read a batch. One entry that cannot be read does not cost the others."""
        if not isinstance(entries, list):
            raise UnreadableError("it holds no list where one was expected")
        if len(entries) > MAX_ENTRIES:
            raise UnreadableError(f"it has more than {MAX_ENTRIES:,} entries")
        for entry in entries:
            try:
                read(entry)
            except FAULTS as error:
                self.skipped[cause_of(error)] += 1

    def skip_before(self, time: float, cause: str) -> None:
        """Leave out the sightings that are older."""
        kept = [one for one in self.sightings if one.t is None or one.t >= time]
        self.skipped += Counter({cause: len(self.sightings) - len(kept)})
        self.sightings = kept

    def note_phone_battery(self, phone: str, percent: object) -> None:
        """Add a phone's own battery, if that is a percentage."""
        if (battery := battery_of(percent)) and battery.percent is not None:
            self.phone_batteries[phone] = battery.percent

    def see(
        self,
        receiver: str,
        address: str,
        rssi: object,
        beacon: str | None,
        t: float | None = None,
        *,
        metres: float | None = None,
        move: Move | None = None,
        battery: Battery | None = None,
    ) -> None:
        """Add a sighting, unless its RSSI stands for none and it has no range or move."""
        if (level := dbm(rssi)) is None and metres is None and move is None:
            return
        own = device_id(address)
        other = beacon and beacon != own
        # A phone's address changes, and must not be tied to the hash of its key.
        tied = own if other and not (beacon or "").startswith("irk-hash:") else None
        self.sightings.append(
            Sighting(receiver_name(receiver), beacon or own, level, tied, t, metres, move)
        )
        if battery:
            self.batteries[tied or beacon or own] = battery


class Source(NamedTuple):
    """One format. `read` takes a topic's levels, a payload, and the report to fill in."""

    name: str
    read: Callable[[Sequence[str], bytes, Report], None]
    filters: tuple[str, ...] = ()  # `{site}` is filled in; none for one that comes only by HTTP
    optional: bool = False  # it is no fault if the broker refuses them
    right_clock: bool = False  # it is a server, whose times can be believed
    clears: bool = False  # an empty payload withdraws what its topic said

    def report(self, levels: Sequence[str], payload: bytes) -> Report:
        """What a message says. It never raises."""
        report = Report()
        try:
            if len(payload) > MAX_MESSAGE_BYTES:
                report.skipped[f"it is over {MAX_MESSAGE_BYTES >> 20} MB"] += 1
            else:
                self.read(levels, payload, report)
        except FAULTS as error:
            report.skipped[cause_of(error)] += 1
        return report


def cause_of(error: Exception) -> str:
    """Why something was skipped, in words that are safe to log."""
    if isinstance(error, UnreadableError):
        return str(error)
    if isinstance(error, KeyError):
        return f"it has no field {error.args[0]}"
    return "a field has the wrong type or form"


def json_of(payload: bytes) -> Any:  # noqa: ANN401
    """A payload's JSON."""
    try:
        return from_json(payload, cache_strings="keys")
    except ValueError:
        raise UnreadableError("it is not JSON") from None


def dbm(rssi: Any) -> float | None:  # noqa: ANN401
    """An RSSI given as a number or as text. None for the values that stand for none."""
    if rssi is None or (level := float(rssi)) in NO_RSSI:
        return None
    if not MIN_LEVEL <= level <= MAX_LEVEL or rssi is True:
        raise UnreadableError(f"its RSSI is not in dBm, from {MIN_LEVEL:g} to {MAX_LEVEL:g}")
    return level


def range_of(value: Any, unit: float = 1.0) -> float | None:  # noqa: ANN401
    """Metres, from any range given as a number or as text, in a unit of so many metres."""
    if value is None:
        return None
    if isinstance(value, bool) or not MIN_RANGE <= (metres := float(value) * unit) <= MAX_RANGE:
        raise UnreadableError(f"its range is not from {MIN_RANGE:g} to {MAX_RANGE:g} m")
    return round(metres, 3)


def move_of(pair: Any, unit: float = 1.0) -> Move | None:  # noqa: ANN401
    """The same for any move, given as a list of two."""
    if pair is None:
        return None
    east, north = (float(value) * unit for value in pair[:])
    if isinstance(pair, str) or not (abs(east) <= MAX_MOVE and abs(north) <= MAX_MOVE):
        raise UnreadableError(f"its move is not two numbers of up to {MAX_MOVE:g} m")
    return round(east, 4), round(north, 4)


def battery_of(percent: object, voltage: object = None) -> Battery | None:
    """From per cent, and volts or millivolts. What cannot be either is left out."""
    if percent is None and voltage is None:
        return None
    level, volts = _number(percent), _number(voltage)
    volts = volts / 1_000 if volts > MAX_VOLTS else volts
    battery = Battery(
        level if 0 <= level <= 100 else None, volts if 0 < volts <= MAX_VOLTS else None
    )
    return None if battery == (None, None) else battery


def _number(value: Any) -> float:  # noqa: ANN401
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except FAULTS:
        return math.nan


def unix_time(value: Any) -> float | None:  # noqa: ANN401
    """From ISO text, in UTC unless it says otherwise, or Unix time in s, ms, µs or ns."""
    try:
        if isinstance(value, str) and ":" in value:
            moment = datetime.fromisoformat(value)
            number = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        else:
            number = float(value)
    except FAULTS:
        return None
    return next((t for t in (number / 1_000**n for n in range(4)) if 0 <= t < MAX_TIME), None)


def beacon_in(advertisement: object) -> str | None:
    """The beacon that a raw advertisement in hex names, if any."""
    try:
        return (
            advertised_id(bytes.fromhex(advertisement)) if isinstance(advertisement, str) else None
        )
    except ValueError:
        return None


def beacon_of_maker(data: object) -> str | None:
    """The same from manufacturer data alone, which starts with the company's id."""
    return beacon_in(f"{len(data) // 2 + 1:02x}ff{data}") if isinstance(data, str) else None


def ibeacon(uuid: object, major: object, minor: object) -> str | None:
    """The id of an iBeacon that a source has decoded, if it has."""
    return None if None in (uuid, major, minor) else _ibeacon(f"ibeacon:{uuid}-{major}-{minor}")


def _ibeacon(text: str) -> str | None:
    return device_id(text) if len(text) < 64 and is_device_id(text) else None


@lru_cache(maxsize=8_192)
def receiver_name(text: str) -> str:
    """As it is, but a MAC address in lower case with colons."""
    try:
        return check_name(device_id(text) if len(text) <= 17 and is_device_id(text) else text)
    except FAULTS:
        raise UnreadableError("its receiver is not a short text without /, + or #") from None
