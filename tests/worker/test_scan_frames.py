"""The worker reads usual scans without pydantic, so it is held to `ScanFrame`'s results."""

import math

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiofix_schemas import limits
from radiofix_schemas.frames import FrameError, ScanFrame, decode
from radiofix_worker.ingest.scan_frames import UsualScan, decode_scan

FRAME = {"v": 1, "t": 5, "rssi": {"02:00:00:aa:00:01": -58}, "boot": "b", "seq": 3, "age": 0.5}
NUMBERS = [0, 1, 1.0, -1, -0.5, 2, 2**63 - 1, 2**63, 2**64 - 1, math.nan, math.inf, -math.inf]
EDGES = [
    edge + step
    for edge in (limits.MIN_LEVEL, limits.MAX_LEVEL, limits.MAX_TIME)
    for step in (-0.5, 0, 0.5)
]
TEXTS = ["", " ", "1", "AP", "02-00-00-AA-00-01", "a\n"] + [
    letter * (longest + more)
    for letter in "aä"
    for longest in (limits.MAX_NAME_LENGTH, limits.MAX_ID_LENGTH)
    for more in (0, 1)
]
VALUES = [*NUMBERS, *EDGES, *TEXTS, None, True, b"a", [], [1], {}, msgpack.Timestamp(1)]


def outcome(read, payload):
    try:
        frame = read(payload)
    except FrameError as error:
        return str(error)
    return repr([getattr(frame, name) for name in ScanFrame.model_fields])


def check(payload):
    assert outcome(decode_scan, payload) == outcome(lambda p: decode(ScanFrame, p), payload)


def test_a_usual_scan_takes_the_short_way():
    assert isinstance(decode_scan(msgpack.packb(FRAME)), UsualScan)
    assert set(UsualScan.__struct_fields__) == ScanFrame.model_fields.keys()


@pytest.mark.parametrize("field", [*FRAME, "unknown"])
def test_any_value_of_a_field_is_judged_alike(field):
    check(msgpack.packb({name: value for name, value in FRAME.items() if name != field}))
    for value in VALUES:
        check(msgpack.packb(FRAME | {field: value}))


def test_any_reading_is_judged_alike():
    for rssi in (
        *({"a": level} for level in VALUES),
        *({name: -50, "ap": -60} for name in [*TEXTS, b"a", 1, None]),
        *({f"{n}": -50 for n in range(limits.MAX_TRANSMITTERS + more)} for more in (0, 1)),
        {f"{n:0100}": -50 for n in range(limits.MAX_FRAME_BYTES // 100)},
    ):
        check(msgpack.packb(FRAME | {"rssi": rssi}))


@given(st.integers(0, len(msgpack.packb(FRAME))), st.binary(max_size=3), st.integers(0, 3))
def test_a_damaged_frame_is_judged_alike(at, inserted, removed):
    payload = msgpack.packb(FRAME)
    check(payload[:at] + inserted + payload[at + removed :])


def test_ids_are_spelt_the_same_each_time_that_they_come():
    spelt = {"02:00:00:aa:00:07": -50.0, "lobby": -60.0}
    for rssi in 2 * [spelt, {"02:00:00:AA:00:07": -50, "lobby": -60}]:
        assert decode_scan(msgpack.packb(FRAME | {"rssi": rssi})).rssi == spelt
