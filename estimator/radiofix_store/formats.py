"""The store's formats: their versions, and their keys, which do not follow the code's names.

Redis's key names are in redis/keys.py, and SQLite's tables in sqlite/file.py.
"""

import random
from collections.abc import Iterator
from operator import attrgetter
from typing import Any, Generic, TypeVar

import msgpack

from radiofix_schemas.versions import NewerFormatError, upgrade
from radiofix_store import migrations
from radiofix_store.backend import STAMP_BYTES
from radiofix_store.device_state import DeviceState, Ordering, PresenceState, ReceiverWindow

STORE_VERSION, DEVICE_STATE_VERSION, HISTORY_VERSION, BACKUP_VERSION = 1, 2, 1, 1

# A history entry is an array: its version, then these values in this order. Keys would add half to
# its size. The names are those of TrackPoint's attributes, and are not stored.
POINT_COLUMNS = (
    *("time", "t", "x", "y", "floor", "room", "radius95"),
    *("scan_x", "scan_y", "scan_floor", "scan_radius95"),
)
EVENT_COLUMNS = ("time", "message")
_point_values = attrgetter(*POINT_COLUMNS)

Part = TypeVar("Part")


class _Keys(Generic[Part]):
    """Maps stored keys to a class's attributes. A missing key takes its attribute's default."""

    def __init__(self, kind: type[Part], **attributes: str) -> None:
        self._kind, self._attributes = kind, attributes
        self._values = attrgetter(*attributes.values())

    def write(self, part: Part) -> dict[str, Any]:
        return dict(zip(self._attributes, self._values(part), strict=True))

    def read(self, stored: dict[str, Any], **parts: object) -> Part:
        values = {name: stored[key] for key, name in self._attributes.items() if key in stored}
        return self._kind(**values, **parts)


_DEVICE = _Keys(DeviceState, rev="rev", track="track", location="location", last_fix="last_fix")
_ORDERING = _Keys(
    Ordering,
    t="t",
    checksum="checksum",
    boot="boot",
    previous_boot="previous_boot",
    seq="seq",
    late_run="late_run",
    received_at="last_received_at",
)
_PRESENCE = _Keys(
    PresenceState,
    status="status",
    fix_at="last_fix_at",
    interval="interval",
    floor="floor",
    room="room",
    zones="zones",
    republish_at="republish_at",
)
_WINDOW = _Keys(
    ReceiverWindow, reports="reports", closes_at="closes_at", t="last_t", held="held_rssi"
)


def pack_device_state(state: DeviceState) -> bytes:
    """A new random stamp, then a msgpack map."""
    document = _DEVICE.write(state)
    document["v"] = DEVICE_STATE_VERSION
    document["ordering"] = _ORDERING.write(state.ordering)
    document["presence"] = _PRESENCE.write(state.presence)
    if state.window.closes_at:  # only a device that receivers hear has one
        document["window"] = _WINDOW.write(state.window)
    return random.randbytes(STAMP_BYTES) + bytes(msgpack.packb(document))


def unpack_device_state(stored: bytes | None) -> DeviceState:
    """A device's state is perishable, so one that is damaged or too new starts afresh."""
    if stored is None:
        return DeviceState()
    try:
        document = msgpack.unpackb(stored[STAMP_BYTES:])
        version = document["v" if isinstance(document, dict) else 0]
        document = upgrade(
            document, version, DEVICE_STATE_VERSION, migrations.DEVICE_STATE, "a device's state"
        )
        return _DEVICE.read(
            document,
            ordering=_ORDERING.read(document["ordering"]),
            presence=_PRESENCE.read(document["presence"]),
            window=_WINDOW.read(document["window"]) if "window" in document else ReceiverWindow(),
        )
    except (ValueError, TypeError, LookupError, NewerFormatError):
        return DeviceState()


def pack_point(point: object) -> bytes:
    """The history entry of a TrackPoint."""
    return bytes(msgpack.packb((HISTORY_VERSION, *_point_values(point))))


def pack_event(time: float, message: bytes) -> bytes:
    """The history entry of an Event's JSON."""
    return bytes(msgpack.packb((HISTORY_VERSION, time, message)))


def unpack_entries(entries: bytes, columns: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    """The history entries in a chunk, each by column."""
    unpacker = msgpack.Unpacker(max_buffer_size=len(entries))
    unpacker.feed(entries)
    for version, *values in unpacker:
        current = upgrade(values, version, HISTORY_VERSION, migrations.HISTORY, "this history")
        yield dict(zip(columns, current, strict=True))
