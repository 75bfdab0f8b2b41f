"""The stored form of a device's state."""

import msgpack
import numpy as np
import pytest
from msgspec.structs import asdict, replace

from radiofix_store.backends.base import STAMP_BYTES
from radiofix_store.device_state import (
    Backlog,
    Battery,
    DeviceState,
    Lowest,
    Ordering,
    PresenceState,
    ReceiverWindow,
    SenderClock,
)
from radiofix_store.formats import pack_device_state, unpack_device_state
from radiofix_store.history.trail import Gap, Trail

STAMP = bytes(STAMP_BYTES)
ZONES = [("1", "Lab", 8.0)]
WINDOW = ReceiverWindow({"hall": (-50.0, 1, 2.0, 3.0)}, 10.0, 11.0, {"lab": (-60.0, 1.0, 2.0)})
TRAIL = Trail(
    1.0, [2.0, 3.0], True, 3.5, ZONES, 4.0, [Gap(5.0, ZONES, 6.0, [], True)], True, [("1", "Lab")]
)
STATE = DeviceState(
    rev=7,
    track=b"track",
    location=b"location",
    last_fix=b"fix",
    wall_offset=-60.0,
    ordering=Ordering(1.0, 2, "boot", ["before"], 0.5, 3, (1, 2.0, 3, 4.0, 1.5), 5.0),
    clock=SenderClock(1.0, (3.0, 4.0, 5.0), 6.0),
    presence=PresenceState(
        "stale", 6.0, 7.0, "1", "Lab", ZONES, 9.0, True, 6.5, 2.0, 3.0, 4.0, 5.0, 5.5, 5.8
    ),
    window=replace(
        WINDOW,
        repeats={"lab": (4.0, 2)},
        before_pause=["hall"],
        awaited=["lab"],
        ranges={"hall": [3.5]},
        ranged=["lab"],
        closed_at=9.0,
        odometry=("hall", 1.0, 2.0),
    ),
    trail=TRAIL,
    backlog=Backlog(
        1.0, [2.0], (3.0, 4.0), (5.0, 6.0), 7.0, b"old", ["hall"], TRAIL, WINDOW, ("boot", 2), True
    ),
    crossings=[("1", "Lab", "left", 1.0, 2.0)],
    battery=Battery(Lowest(50.0, 49.0, 1.0), Lowest(2.9, 2.8, 1.0)),
)
CONVERTED = DeviceState(
    *(7, b"track", b"location", b"fix"),
    ordering=replace(STATE.ordering, boot_at=0.0, late_run=None),
    presence=PresenceState("stale", 6.0, 7.0, "1", "Lab", ZONES, 9.0, True),
    window=WINDOW,
    trail=Trail(last=6.0, zones=ZONES, span_since=6.0),
)
VERSION_2 = {
    "v": 2,
    "rev": 7,
    "track": b"track",
    "location": b"location",
    "last_fix": b"fix",
    "ordering": {"t": 1.0, "checksum": 2, "boot": "boot", "previous_boot": "before", "seq": 3}
    | {"late_run": [1, 2.0, 3, 4.0], "received_at": 5.0},
    "presence": {"status": "stale", "fix_at": 6.0, "interval": 7.0, "floor": "1", "room": "Lab"}
    | {"zones": ZONES, "republish_at": 9.0},
    "window": {"reports": WINDOW.reports, "closes_at": 10.0, "t": 11.0, "held": WINDOW.held_rssi},
}
VERSION_1 = [
    *(1, 7, b"track", b"location", b"fix"),
    *(1.0, 2, "boot", "before", 3, [1, 2.0, 3, 4.0], 5.0),
    *(6.0, 7.0, "stale", "1", "Lab", [["1", "Lab", 8.0]], 9.0),
    *({"hall": [-50.0, 1, 2.0, 3.0]}, 10.0, 11.0, {"lab": [-60.0, 1.0, 2.0]}),
]


def document():
    return msgpack.unpackb(pack_device_state(STATE)[STAMP_BYTES:])


def test_every_attribute_is_stored():
    for part in (
        STATE,
        STATE.ordering,
        STATE.presence,
        STATE.window,
        STATE.clock,
        TRAIL,
        STATE.backlog,
        STATE.battery,
    ):
        blank = asdict(type(part)())
        assert all(value != blank[name] for name, value in asdict(part).items())
    assert unpack_device_state(pack_device_state(STATE)) == STATE


def test_the_keys_change_only_with_the_version():
    stored = document()
    assert stored["v"] == 5
    assert {key: " ".join(part) for key, part in stored.items() if isinstance(part, dict)} == {
        "ordering": "t checksum boot boots boot_at seq late_run received_at",
        "presence": "status fix_at interval floor room zones republish_at tag blind usual"
        " sleep last_silence woke_at back_at scan_at",
        "clock": "offset lag_run lag",
        "trail": "last point follows t zones since gaps announced resumed",
        "backlog": "due newest void last interval track receivers trail window numbering outside",
        "window": "reports closes_at t held repeats before awaited"
        " ranges ranged closed_at odometry",
        "battery": "percent volts",
    }
    keys = "rev track location last_fix wall_offset v ordering presence clock trail backlog window"
    assert stored.keys() == {*keys.split(), "crossings", "battery"}


def test_a_backlog_and_a_window_are_left_out_where_there_is_none():
    stored = msgpack.unpackb(pack_device_state(DeviceState())[STAMP_BYTES:])
    assert not stored.keys() & {"backlog", "window"}


def test_numpy_scalars_are_stored_as_plain_values():
    presence = PresenceState(interval=np.float64(2.5), floor=np.str_("3"), is_tag=np.True_)
    stored = unpack_device_state(pack_device_state(DeviceState(presence=presence))).presence
    assert (stored.interval, stored.floor, stored.is_tag) == (2.5, "3", True)


@pytest.mark.parametrize("stored", [VERSION_1, VERSION_2])
def test_an_earlier_version_converts(stored):
    assert unpack_device_state(STAMP + msgpack.packb(stored)) == CONVERTED


def test_version_4_lacks_only_what_moves_ranges_and_batteries_need():
    stored = document() | {"v": 4}
    del stored["presence"]["scan_at"], stored["backlog"], stored["battery"]
    for key in ("ranges", "ranged", "closed_at", "odometry"):
        del stored["window"][key]
    assert unpack_device_state(STAMP + msgpack.packb(stored)) == replace(
        STATE,
        presence=replace(STATE.presence, scan_at=0.0),
        window=replace(STATE.window, ranges={}, ranged=[], closed_at=0.0, odometry=None),
        backlog=None,
        battery=None,
    )


def test_a_key_more_or_less_resets_nothing():
    stored = document() | {"later": 1}
    del stored["presence"]["interval"]
    state = unpack_device_state(STAMP + msgpack.packb(stored))
    assert (state.presence.status, state.presence.interval, state.rev) == ("stale", 0, 7)


@pytest.mark.parametrize(
    "body", [b"", b"\xc1", *map(msgpack.packb, [5, [], [1, 2], {"v": 99}, {"v": 4, "rev": "7"}])]
)
def test_one_that_is_damaged_or_too_new_starts_afresh(body):
    assert unpack_device_state(STAMP + body) == DeviceState()
