"""Frames as JSON."""

import json

import msgpack
import pytest

from radiofix_schemas.frames import (
    FixFrame,
    FrameError,
    HeardFrame,
    ScanFrame,
    SurveyFrame,
    decode,
)

SCAN = {"v": 1, "t": 1767225600.25, "rssi": {"02-00-00-AA-00-01": -58}}


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        (ScanFrame, SCAN | {"move": [1, 0.5], "boot": "é", "seq": 3, "later": {"a": [None]}}),
        (HeardFrame, SCAN | {"moves": {"020000AA0001": [0, 0]}, "range": {"a": 2}}),
        (FixFrame, {"v": 1, "t": 5, "x": 1, "y": 2.5, "floor": 3, "battery": 50}),
        (SurveyFrame, SCAN | {"id": "1", "room": "Küche"}),
    ],
)
@pytest.mark.parametrize("before", ["", " \r\n", "\ufeff"])
def test_json_means_what_msgpack_does(kind, fields, before):
    text = before + json.dumps(fields, ensure_ascii=False, indent=1) + "\n"
    assert decode(kind, text.encode()) == decode(kind, msgpack.packb(fields))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"v": 1, "t": 5, "rssi": {"a": -50},}', "not valid JSON: trailing comma at line 1"),
        ("{'v': 1}", "not valid JSON"),
        ('{"v": 1, "t": 5, "rssi": {"\\ud800": -50}}', "not valid JSON"),
        ('{"v": 1, "x": ' + "[" * 50_000, "not valid JSON: recursion limit"),
        ("[object Object]", "not valid JSON"),
        ("online", "not msgpack or JSON"),
        (json.dumps([SCAN]), "JSON object with the field v"),
        ('{"t": 5, "rssi": {}}', "JSON object with the field v"),
        (json.dumps(SCAN | {"t": 1767225600250}), "^t: .*not milliseconds"),
        (json.dumps(SCAN | {"t": 10**400}), "^t: "),
        (json.dumps(SCAN | {"rssi": {"a": "-58"}}), "^rssi.a: "),
        (json.dumps(SCAN | {"rssi": {"a": float("nan")}}), "^rssi.a: "),
        (json.dumps(SCAN | {"rssi": {str(n): -58 for n in range(2_001)}}), "^rssi: .*2,?000"),
        (json.dumps(SCAN | {"pad": "x" * 131_072}), "over the limit"),
    ],
    ids=lambda text: text[:30],
)
def test_it_is_refused_with_the_cause(text, cause):
    with pytest.raises(FrameError, match=cause):
        decode(ScanFrame, text.encode())
