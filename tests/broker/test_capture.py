"""Survey capture takes only scans of the present, and only while every receiver is up."""

import itertools
import threading
import time

import pytest

from radiofix_broker.background import repeating
from radiofix_broker.client import capture
from radiofix_broker.client.capture import Capture, ReceiversDownError
from radiofix_broker.client.discovery import discover
from radiofix_broker.mqtt import Broker, Message
from radiofix_schemas.frames import ScanFrame, encode
from radiofix_schemas.messages import Status
from radiofix_schemas.progress import no_progress
from tests.support.mqtt import Probe
from tests.support.waiting import wait_until

SITE = "radiofix/default"


@pytest.fixture
def site(embedded, monkeypatch):
    """Merged scans of the tag `keys` flow."""
    monkeypatch.setattr(capture, "RECEIVER_TIMEOUT_SECONDS", 0.3)
    merged = Message(f"{SITE}/merged/keys", encode(ScanFrame(t=1.0, rssi={"hall": -50.0})))
    with (
        Probe(embedded.url, f"{SITE}/status/#") as probe,
        repeating(lambda: probe.publish(merged), 0.02),
    ):
        yield probe


def tags_scans(site):
    return Capture("keys", "heard", 0.1).scans(site.broker, "default", no_progress)


@pytest.fixture
def bridge(site, embedded, start_radiofix):
    site.send("espresense/rooms/lab/status", "online", retain=True)
    process = start_radiofix("bridge", "--broker", embedded.url)
    wait_until(
        lambda: (
            {f"{SITE}/status/receiver/lab", f"{SITE}/status/bridge/bridge"} <= site.latest.keys()
        )
    )
    return process


@pytest.mark.parametrize("later", [0, 3600, -3600])
def test_a_dead_bridges_receivers_are_down_whatever_the_time(site, bridge, monkeypatch, later):
    bridge.kill()
    wait_until(lambda: "false" in site.latest[f"{SITE}/status/bridge/bridge"])
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + later)
    with pytest.raises(ReceiversDownError, match="still down: lab"):
        next(tags_scans(site))


def test_a_bridge_that_dies_during_a_survey_stops_it(site, bridge):
    scans = tags_scans(site)
    next(scans)
    bridge.kill()
    with pytest.raises(ReceiversDownError, match="still down: lab"):
        list(itertools.islice(scans, 200))


def test_a_retired_bridge_holds_up_no_receiver_that_is_heard_from(site):
    site.send(f"{SITE}/status/bridge/old", Status(online=False), retain=True)
    beat = Status(online=True, interval=15, scanner="bridge")
    with repeating(lambda: site.send(f"{SITE}/status/receiver/lab", beat, retain=True), 0.1):
        assert next(tags_scans(site))[1] == {"hall": -50}


def test_a_step_of_the_clock_takes_no_receiver_down(site, monkeypatch):
    up = Status(online=True, t=time.time(), interval=15)
    site.send(f"{SITE}/status/receiver/lab", up, retain=True)
    scans = tags_scans(site)
    next(scans)
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + 3600)
    assert len(list(itertools.islice(scans, 30))) == 30


def test_moves_come_between_scans_once_each_and_none_after_a_lost_frame(embedded):
    scans = Capture("cart", "scan", 0, count=3).scans(
        Broker.from_url(embedded.url), "default", lambda *_: send()
    )
    rounds = itertools.count()

    def send():  # at the first tick, once it listens
        for seq in () if next(rounds) else (0, 1, 2, 2, 3, 5, 6, 7, 8):
            rssi = {"ap": -50.0} if seq in (0, 3, 6, 8) else {}
            frame = ScanFrame(
                t=1.0, rssi=rssi, move=(seq, 0), boot="a", seq=seq, range=rssi and {"ap": 2.0}
            )
            cart.send(f"{SITE}/scan/cart", encode(frame))

    with Probe(embedded.url) as cart:
        taken = [(scan.move and scan.move[0], scan.range) for scan in scans]
    ranged = {"ap": 2}
    assert taken == [(1, None), (2, None), (3, ranged), (None, ranged), (7, None), (8, ranged)]


def test_a_backlog_is_neither_surveyed_nor_discovered(embedded):
    broker, old = Broker.from_url(embedded.url), itertools.count(time.time() - 600, 0.01)

    def send():
        for topic in (f"{SITE}/scan/cart", f"{SITE}/heard/hall"):
            for _ in range(3):
                cart.send(topic, encode(ScanFrame(t=next(old), rssi={"then": -40.0}, age=600)))
            cart.send(topic, encode(ScanFrame(t=time.time(), rssi={"now": -50.0}, age=0)))

    with Probe(broker) as cart, repeating(send, 0.02):
        scans = list(Capture("cart", "scan", 0, count=5).scans(broker, "default", no_progress))
        found = wait_until(lambda: discover(broker, "default", 5, 0.3, threading.Event()))
    assert [scan.levels for scan in scans] == [{"now": -50}] * 5
    assert [each.id for each in found] == ["now"]
