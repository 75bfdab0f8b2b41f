import contextlib

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiofix_schemas import limits, topics
from radiofix_schemas.frames import FrameError, HeardFrame, ScanFrame, SurveyFrame, decode, encode
from radiofix_schemas.names import BadNameError, label, transmitter_id

PLAIN = {"v": 1, "t": 1767225600.25, "rssi": {"02:00:00:aa:00:01": -58}}


def test_three_fields_make_a_frame_and_unknown_ones_are_ignored():
    frame = decode(ScanFrame, msgpack.packb(PLAIN | {"humidity": 80}))
    assert (frame.t, frame.rssi) == (PLAIN["t"], PLAIN["rssi"])
    assert msgpack.unpackb(encode(frame)) == PLAIN


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"v": 2}, "^v:"),
        ({"t": "noon"}, "^t:"),
        ({"t": float("nan")}, "^t:"),
        ({"t": 1767225600250}, "^t:"),
        ({"rssi": [-58]}, "^rssi:"),
        ({"rssi": {"a": 70}}, "^rssi.a:"),
        ({"rssi": {"a": "-58"}}, "^rssi.a:"),
        ({"rssi": {"a": True}}, "^rssi.a:"),
        ({"rssi": {" ": -58}}, "empty"),
        ({"rssi": {"a" * 129: -58}}, "128"),
        ({"rssi": {str(n): -58 for n in range(limits.MAX_TRANSMITTERS + 1)}}, "over 2000"),
        ({"padding": b"x" * limits.MAX_FRAME_BYTES}, "over the limit"),
    ],
)
def test_a_bad_frame_is_refused_with_its_cause(change, cause):
    with pytest.raises(FrameError, match=cause):
        decode(ScanFrame, msgpack.packb(PLAIN | change))


def test_the_largest_real_scan_fits():
    levels = {f"02:00:00:00:{n >> 8:02x}:{n & 255:02x}": -70.5 for n in range(2000)}
    assert decode(ScanFrame, encode(ScanFrame(t=1, rssi=levels))).rssi == levels


@given(st.binary(max_size=40), st.integers(0, 45))
def test_a_damaged_frame_raises_nothing_else(junk, at):
    payload = msgpack.packb(PLAIN)
    with contextlib.suppress(FrameError):
        assert decode(ScanFrame, payload[:at] + junk + payload[at + 1 :]).v == 1


def test_deep_nesting_is_refused():
    with pytest.raises(FrameError):
        decode(ScanFrame, b"\x91" * 100_000)


def test_a_survey_frame_needs_a_place():
    with pytest.raises(FrameError, match="a place needs"):
        decode(SurveyFrame, msgpack.packb(PLAIN | {"id": "1"}))
    assert decode(SurveyFrame, msgpack.packb(PLAIN | {"id": "1", "room": 12.0})).room == "12"


@pytest.mark.parametrize(
    "spelling",
    ["02:00:0A:BB:00:01", "02-00-0a-bb-00-01", "0200.0abb.0001", " 02000ABB0001", "2:0:a:bb:0:1"],
)
def test_every_spelling_of_a_mac_address_is_one_id(spelling):
    assert transmitter_id(spelling) == "02:00:0a:bb:00:01"


def test_ids_are_spelt_alike_in_every_frame():
    for name in ("02:00:0a:bb:00:01", "02000ABB0001") * 2:
        payload = msgpack.packb({"v": 1, "t": 1.0, "rssi": {name: -50}})
        assert decode(ScanFrame, payload).rssi == {"02:00:0a:bb:00:01": -50}


def test_labels():
    assert [label(value) for value in (3, 3.0, " 3.00", "-1.0", "B1", 1.5, "1.10")] == [
        *("3", "3", "3", "-1", "B1", "1.5", "1.10")
    ]


@pytest.mark.parametrize("name", ["a/b", "a+", "#", "", "a\0", "x" * 65])
def test_a_name_that_would_break_a_topic_is_refused(name):
    with pytest.raises(BadNameError):
        topics.topic("default", "scan", name)
    with pytest.raises(BadNameError):
        topics.every(name, "scan")


def test_a_topic_reads_back():
    text = topics.topic("hq", "status/agent", "<script> é")
    assert topics.parse(text) == ("hq", "status/agent", "<script> é")


def test_rssi_may_be_left_out_beside_a_move_or_a_range():
    def frame(kind=ScanFrame, **fields):
        return decode(kind, msgpack.packb({"v": 1, "t": 1.0} | fields))

    assert frame(move=[1, -0.5]).scan.is_move_only
    assert frame(range={"020000AA0001": 3}).range == {"02:00:00:aa:00:01": 3}
    assert not frame(move=[0, 0], range={"a": 3}).scan.is_move_only
    assert frame(HeardFrame, moves={"020000AA0001": [1, 2]}).moves == {"02:00:00:aa:00:01": (1, 2)}
    for nothing in ({}, {"move": None}):
        with pytest.raises(FrameError, match="rssi is needed"):
            frame(**nothing)


@pytest.mark.parametrize(
    "fields",
    [
        *({"move": move} for move in ([float("nan"), 0], [0, 1e4], [1], [1, 2, 3], ["1", 2], 5)),
        *({"range": {"a": metres}} for metres in (float("nan"), float("inf"), -51, 1e4, "3")),
    ],
)
def test_an_absurd_move_or_range_is_refused(fields):
    with pytest.raises(FrameError, match=f"^{next(iter(fields))}"):
        decode(ScanFrame, msgpack.packb(PLAIN | fields))
