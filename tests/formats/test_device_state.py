"""The stored form of a device's state."""

from dataclasses import asdict, fields

import msgpack
import pytest

from radiofix_store.backend import STAMP_BYTES
from radiofix_store.device_state import DeviceState, Ordering, PresenceState, ReceiverWindow
from radiofix_store.formats import pack_device_state, unpack_device_state

STAMP = bytes(STAMP_BYTES)
STATE = DeviceState(
    rev=7,
    track=b"track",
    location=b"location",
    last_fix=b"fix",
    ordering=Ordering(1.0, 2, "boot", "before", 3, [1, 2.0, 3, 4.0], 5.0),
    presence=PresenceState("stale", 6.0, 7.0, "1", "Lab", [["1", "Lab", 8.0]], 9.0),
    window=ReceiverWindow({"hall": [-50.0, 1, 2.0, 3.0]}, 10.0, 11.0, {"lab": [-60.0, 1.0, 2.0]}),
)
VERSION_1 = [
    *(1, 7, b"track", b"location", b"fix"),
    *(1.0, 2, "boot", "before", 3, [1, 2.0, 3, 4.0], 5.0),
    *(6.0, 7.0, "stale", "1", "Lab", [["1", "Lab", 8.0]], 9.0),
    *({"hall": [-50.0, 1, 2.0, 3.0]}, 10.0, 11.0, {"lab": [-60.0, 1.0, 2.0]}),
]


def document():
    return msgpack.unpackb(pack_device_state(STATE)[STAMP_BYTES:])


def test_every_attribute_is_stored():
    for part in (STATE, STATE.ordering, STATE.presence, STATE.window):
        blank = asdict(type(part)())
        assert all(asdict(part)[each.name] != blank[each.name] for each in fields(part))
    assert unpack_device_state(pack_device_state(STATE)) == STATE


def test_the_keys_change_only_with_the_version():
    stored = document()
    assert stored["v"] == 2
    assert {key: " ".join(part) for key, part in stored.items() if isinstance(part, dict)} == {
        "ordering": "t checksum boot previous_boot seq late_run received_at",
        "presence": "status fix_at interval floor room zones republish_at",
        "window": "reports closes_at t held",
    }
    assert " ".join(stored) == "rev track location last_fix v ordering presence window"


def test_version_1_converts_whole():
    assert unpack_device_state(STAMP + msgpack.packb(VERSION_1)) == STATE


def test_a_key_more_or_less_resets_nothing():
    stored = document() | {"later": 1}
    del stored["presence"]["interval"]
    state = unpack_device_state(STAMP + msgpack.packb(stored))
    assert (state.presence.status, state.presence.interval, state.rev) == ("stale", 0, 7)


@pytest.mark.parametrize("body", [b"", b"\xc1", *map(msgpack.packb, [5, [], [1, 2], {"v": 99}])])
def test_one_that_is_damaged_or_too_new_starts_afresh(body):
    assert unpack_device_state(STAMP + body) == DeviceState()
