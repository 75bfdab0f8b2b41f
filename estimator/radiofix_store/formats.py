"""The store's formats: their versions, and their keys, which do not follow the code's names.

Redis's key names are in redis/keys.py, SQLite's tables in sqlite/file.py, and history's forms in
history/records.py, blocks.py and sql_tables.py.
"""

import inspect
import random
from collections.abc import Callable
from operator import attrgetter, itemgetter
from typing import Any, Generic, TypeVar

import msgpack

from radiofix_schemas.versions import NewerFormatError, upgrade
from radiofix_store import migrations
from radiofix_store.backend import STAMP_BYTES
from radiofix_store.device_state import (
    Backlog,
    DeviceState,
    Ordering,
    PresenceState,
    ReceiverWindow,
    SenderClock,
)
from radiofix_store.history.trail import Gap, Trail

STORE_VERSION, DEVICE_STATE_VERSION, BACKUP_VERSION = 2, 3, 2

Part = TypeVar("Part")


class _Keys(Generic[Part]):
    """Maps stored keys to a class's first attributes, in any order.

    A missing key takes its attribute's default.
    """

    def __init__(self, kind: Callable[..., Part], **attributes: str) -> None:
        self._kind, self._attributes = kind, attributes
        self._values = attrgetter(*attributes.values())
        keys = {name: key for key, name in attributes.items()}
        first = list(inspect.signature(kind).parameters)[: len(keys)]
        self._stored = itemgetter(*(keys[name] for name in first))

    def write(self, part: Part) -> dict[str, Any]:
        return dict(zip(self._attributes, self._values(part), strict=False))

    def read(self, stored: dict[str, Any], **parts: object) -> Part:
        try:
            return self._kind(*self._stored(stored), **parts)  # several times as fast as by name
        except KeyError:
            values = {name: stored[key] for key, name in self._attributes.items() if key in stored}
            return self._kind(**values, **parts)


_DEVICE = _Keys(
    DeviceState,
    rev="rev",
    track="track",
    location="location",
    last_fix="last_fix",
    wall_offset="wall_offset",
)
_ORDERING = _Keys(
    Ordering,
    t="t",
    checksum="checksum",
    boot="boot",
    boots="earlier_boots",
    boot_at="boot_at",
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
    tag="is_tag",
    blind="blind_until",
    usual="usual_interval",
)
_CLOCK = _Keys(SenderClock, offset="offset", lag_run="lag_run", lag="lag")
_TRAIL = _Keys(
    Trail,
    last="last",
    point="point",
    follows="follows",
    t="last_t",
    zones="zones",
    since="span_since",
    gaps="gaps",
)
_BACKLOG = _Keys(
    Backlog,
    due="due",
    newest="newest",
    void="void",
    last="last",
    interval="interval",
    track="track",
    receivers="receivers",
)
_WINDOW = _Keys(
    ReceiverWindow,
    reports="reports",
    closes_at="closes_at",
    t="last_t",
    held="held_rssi",
    repeats="repeats",
    before="before_pause",
)


def pack_device_state(state: DeviceState) -> bytes:
    """A new random stamp, then a msgpack map."""
    document = _DEVICE.write(state)
    document["v"] = DEVICE_STATE_VERSION
    document["ordering"] = _ORDERING.write(state.ordering)
    document["presence"] = _PRESENCE.write(state.presence)
    document["clock"] = _CLOCK.write(state.clock)
    document["trail"] = _TRAIL.write(state.trail)
    if backlog := state.backlog:
        trail, window = backlog.trail and _TRAIL.write(backlog.trail), _WINDOW.write(backlog.window)
        document["backlog"] = _BACKLOG.write(backlog) | {"trail": trail, "window": window}
    if state.window.closes_at:  # only a device that receivers hear has one
        document["window"] = _WINDOW.write(state.window)
    return random.randbytes(STAMP_BYTES) + bytes(msgpack.packb(document))


def unpack_device_state(stored: bytes | None) -> DeviceState:
    """A device's state is perishable, so one that is damaged or too new starts afresh."""
    if stored is None:
        return DeviceState()
    try:
        document = msgpack.unpackb(stored[STAMP_BYTES:], use_list=False)
        version = document["v" if isinstance(document, dict) else 0]
        document = upgrade(
            document, version, DEVICE_STATE_VERSION, migrations.DEVICE_STATE, "a device's state"
        )
        return _DEVICE.read(
            document,
            ordering=_ORDERING.read(document["ordering"]),
            presence=_PRESENCE.read(document["presence"]),
            window=_WINDOW.read(document["window"]) if "window" in document else ReceiverWindow(),
            clock=_CLOCK.read(document["clock"]),
            trail=_read_trail(document["trail"]),
            backlog=_read_backlog(document["backlog"]) if "backlog" in document else None,
        )
    except (ValueError, TypeError, LookupError, NewerFormatError):
        return DeviceState()


def _read_trail(stored: dict[str, Any]) -> Trail:
    trail = _TRAIL.read(stored)
    trail.gaps = list(map(Gap._make, trail.gaps))
    return trail


def _read_backlog(stored: dict[str, Any]) -> Backlog:
    trail = stored["trail"] and _read_trail(stored["trail"])
    return _BACKLOG.read(stored, trail=trail, window=_WINDOW.read(stored["window"]))
