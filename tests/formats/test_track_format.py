"""The stored track. What is pinned here may be added to; any other change needs a migration."""

import zlib
from pathlib import Path

import msgpack
import numpy as np
import pytest
from msgspec.structs import replace

from radiofix_estimator.tracking import make_tracker
from radiofix_estimator.tracking.moves import reckoning
from radiofix_estimator.tracking.track import Belief, Levels, Output, Track, decode, encode
from radiofix_estimator.tracking.trackers import TRACKERS
from tests.formats import specimens

RELEASE = Path(__file__).with_name("released") / "1bd8ec1"
TRACK = Track(
    Belief(
        x=1.0,
        y=2.0,
        vx=3.0,
        vy=4.0,
        noise=5.0,
        bias=6.0,
        kalman_gain=0.5,
        floors={"1": 0.9},
        areas={("1", "Lab"): 0.8},
        tracker="mean",
        state=b"state",
        places=b"places",
        levels=Levels(-3.0, {"hall": -60.0}),
    ),
    Output(
        x=7.0,
        y=8.0,
        radius95=9.0,
        floor="1",
        room="Lab",
        zones=("Desk",),
        dwell=10.0,
        blocked=11.0,
        doubt=1.5,
    ),
    signature=b"signature",
    age=12.0,
    idle=13.0,
    outside=True,
)
DOCUMENT = {
    "x": 1.0,
    "y": 2.0,
    "u": 3.0,
    "v": 4.0,
    "n": 5.0,
    "b": 6.0,
    "k": 0.5,
    "f": {"1": 0.9},
    "a": {("1", "Lab"): 0.8},
    "t": "mean",
    "s": b"state",
    "p": b"places",
    "l": (-3.0, {"hall": -60.0}),
    "X": 7.0,
    "Y": 8.0,
    "E": 9.0,
    "F": "1",
    "R": "Lab",
    "Z": ("Desk",),
    "D": 10.0,
    "B": 11.0,
    "L": 1.5,
    "m": b"signature",
    "c": 12.0,
    "i": 13.0,
    "o": True,
}
MEAN = [("count", "<f8"), ("point", "<c16"), ("variance", "<f8")]
LAYOUTS = {
    "mean": MEAN,
    "average": [*MEAN, ("newest_first", "<c16", (10,))],
    "bayes": [
        ("point", "<c16", (3,)),
        ("velocity", "<c16", (3,)),
        ("xx", "<f8", (3,)),
        ("xv", "<f8", (3,)),
        ("vv", "<f8", (3,)),
        ("probability", "<f8", (3,)),
        ("variance", "<f8"),
        ("rest_time", "<f8"),
        ("estimate", "<c16"),
        ("mean_velocity", "<c16"),
        ("measurement", "<c16"),
        ("displacement", "<c16"),
        ("own_noise", "<f8"),
        ("unconfirmed", "|b1"),
    ],
}
RECKONED = [
    ("mean", "<f8", (3, 6)),
    ("covariance", "<f4", (3, 6, 6)),
    ("probability", "<f8", (3,)),
    ("pace", "<c16"),
    ("velocity", "<c16"),
    ("variance", "<f8"),
    ("unconfirmed", "|b1"),
    ("move", "<c16"),
    *((name, "<f8") for name in ("gap", "untold", "unfixed", "silent")),
]


def stored(document, version=2):
    body = msgpack.packb(document)
    return bytes([version]) + zlib.crc32(body).to_bytes(4, "big") + body


def released(name):
    return (RELEASE / f"tracks/{name}.track").read_bytes()


def test_the_header_and_keys_are_pinned():
    assert encode(TRACK) == stored(DOCUMENT)
    assert decode(stored(DOCUMENT)) == TRACK


@pytest.mark.parametrize("name", TRACKERS)
def test_the_bytes_of_each_state_are_pinned(name):
    assert make_tracker(name).layout == np.dtype(LAYOUTS[name])


def test_the_bytes_of_dead_reckoning_are_pinned():
    assert np.dtype(RECKONED) == reckoning.LAYOUT


def test_key_order_and_unknown_keys_do_not_matter():
    assert decode(stored({"later": 1, **dict(reversed(DOCUMENT.items()))})) == TRACK


def test_a_missing_key_takes_its_default_and_the_rest_is_kept():
    found = decode(stored({key: v for key, v in DOCUMENT.items() if key not in "kDio"}))
    belief, output = replace(TRACK.belief, kalman_gain=1.0), replace(TRACK.output, dwell=0.0)
    assert found == replace(TRACK, belief=belief, output=output, idle=0.0, outside=False)


@pytest.mark.parametrize("name", ["bayes", "mean", "average"])
def test_version_1_keeps_every_value_and_gains_the_name_of_its_tracker(name):
    data = released(name)
    belief, output, *rest = msgpack.unpackb(data[5:], use_list=False, strict_map_key=False)
    track = decode(data)
    assert track == Track(Belief(*belief[:9], name, *belief[9:], None), Output(*output, 0.0), *rest)
    assert decode(encode(track)) == track


@pytest.mark.parametrize("version", [0, 1, 2, 3, 255])
def test_a_wrong_or_newer_version_gives_a_new_track(version):
    for data in (encode(TRACK), released("bayes")):
        assert (decode(bytes([version]) + data[1:]) == Track()) == (version != data[0])


def test_a_state_is_continued_only_by_the_tracker_that_wrote_it():
    track = decode(released("mean"))
    foreign = replace(track, belief=replace(track.belief, tracker="another of the same size"))
    (own, *_), (other, *_) = (
        specimens.continued(RELEASE, "mean", encode(each))[0] for each in (track, foreign)
    )
    speed = 5  # a fix has none at the start of a track
    assert own[speed] is not None
    assert other[speed] is None
