"""Surveying from the page with a phone that sends moves and ranges."""

import itertools
import time

import pytest

from radiofix_broker.background import repeating
from radiofix_broker.mqtt import Message
from radiofix_schemas.frames import ScanFrame, encode
from tests.support.dashboard import finish
from tests.support.mqtt import Probe
from tests.support.waiting import wait_until


@pytest.fixture
def sent(embedded):
    """The frames of a phone that goes 0.1 m east for each, and scans with every third."""
    frames, numbers = [], itertools.count()

    def send():
        seq = next(numbers)
        heard = {} if seq % 3 else {"rssi": {"ap": -50.0}, "range": {"ap": seq / 10}}
        frames.append(ScanFrame(t=time.time(), move=(0.1, 0), boot="a", seq=seq, **heard))
        phone.publish(Message("radiofix/default/scan/phone", encode(frames[-1]), 1))

    with Probe(embedded.url) as phone, repeating(send, 0.02):
        yield frames


def test_a_walk_stores_each_scans_move_since_the_last_and_its_ranges(served, sent):
    started = served.api.post("survey/walks", json={"device": "phone", "x": 0, "y": 0})
    job = started.json()["id"]
    wait_until(lambda: "steady" in served.api.get(f"jobs/{job}").text)
    enough = len(sent) + 20
    wait_until(lambda: len(sent) > enough)
    served.api.post(f"survey/walks/{job}/finish", json={"x": 0, "y": 2})
    recorded = finish(served.api, started)["result"]
    frames = sorted(
        (frame for _, frame in served.store.surveys.scans()), key=lambda f: f.range["ap"]
    )
    assert recorded["scans"] == len(frames) > 3
    assert frames[0].move is None
    for last, frame in itertools.pairwise(frames):
        assert frame.move == pytest.approx((frame.range["ap"] - last.range["ap"], 0))


@pytest.mark.usefixtures("sent")
def test_a_stop_takes_scans_alone(served):
    stop = {"device": "phone", "x": 0, "y": 0, "scans": 4}
    finish(served.api, served.api.post("survey/visits", json=stop))
    kept = [(f.rssi, f.move, bool(f.range)) for _, f in served.store.surveys.scans()]
    assert kept == [({"ap": -50}, None, True)] * 4
