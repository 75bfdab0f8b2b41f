"""Moves and ranges from each source. Every message and sensor reading here is synthetic."""

import json
import math
import random
import sys
import time

import pytest

from radiofix.replay import schedule
from radiofix_agent.agent import Agent
from radiofix_agent.bridge.sources import SOURCES
from radiofix_agent.bridge.sources.mapping import read_mappings
from radiofix_agent.dead_reckoning import DeadReckoning
from radiofix_agent.radio import Scan
from radiofix_agent.scanners.base import ScanError
from radiofix_agent.scanners.termux_steps import bearing, choose
from radiofix_broker.mqtt import Broker, Message
from radiofix_estimator.surveys import read_scans
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import ScanFrame, decode
from tests.support.receivers import espresense
from tests.support.sources import Bench, read, sensor_logger
from tests.support.stored import NOON
from tests.support.waiting import wait_until

AP, TAG, PHONE = "02:00:00:aa:00:01", "c2:00:00:00:00:01", "radiofix-phone/hq/ann/"


def test_steps_that_are_counted_late_follow_the_bearings_of_their_own_times():
    reckoning = DeadReckoning()
    reckoning.count(0, 5_000)
    for tenth in range(600):
        reckoning.face(tenth / 10, 180 if tenth < 520 else 90 if tenth < 560 else 0)
    reckoning.count(60, 5_010)
    assert reckoning.take(60) == (3.5, 3.5)
    assert reckoning.take(61) == (0, 0)


@pytest.mark.parametrize(("t", "total"), [(2, 3), (2, 900), (40, 110)])
def test_a_reset_a_leap_or_a_dead_compass_gives_no_move(t, total):
    reckoning = DeadReckoning()
    reckoning.face(0, 0)
    assert reckoning.take(0) is None  # not "at rest", until the counter has spoken
    reckoning.count(1, 100)
    reckoning.count(t, total)
    reckoning.face(t, 0)
    assert reckoning.take(t) is None
    reckoning.count(t + 1, total + 2)
    assert reckoning.take(t + 1) == (0, 1.4)


def batches(seconds, counts=lambda second: 2 * second, session="a", start=0):
    """A batch a second of a walk to the east, with a Wi-Fi scan in every tenth."""
    for second in range(seconds):
        t = NOON + start + second
        entries = [("compass", t - ago, {"magneticBearing": 90}) for ago in (0.75, 0.25)]
        entries += [("orientation", t, {"yaw": -1.57}), ("watchcompass", t, {"magneticBearing": 0})]
        entries += [("pedometer", t, {"steps": counts(second)})]
        if second % 10 == 0 or second == seconds - 1:
            entries.append(("wifi", t + 0.1, {"bssid": AP, "level": -50 - second}))
        yield sensor_logger(PHONE, entries, session)


def pushed(messages):
    bench, frames = Bench(), []
    for message in [*messages, *[None] * 3]:
        bench.take([message] if message else [])
        for _ in range(4):
            bench.now += 0.25
            frames += bench.frames("scan")
    return frames


def eastward(frames):
    assert all(abs(frame.move[1]) < 1e-3 for frame in frames if frame.move)
    return sum(frame.move[0] for frame in frames if frame.move)


@pytest.mark.parametrize("fault", ["none", "swapped", "doubled", "lost"])
def test_sensor_loggers_steps_each_count_once(fault):
    messages, rng = list(batches(31)), random.Random(0)
    if fault == "swapped":
        messages[1:] = [
            one for pair in zip(messages[2::2], messages[1::2], strict=True) for one in pair
        ]
    elif fault == "doubled":
        messages = [one for message in messages for one in [message] * rng.choice([1, 2])]
    elif fault == "lost":
        del messages[13:16], messages[4]
    frames = pushed(messages)
    assert eastward(frames) == pytest.approx(60 * 0.7)
    assert [frame.rssi[AP] for frame in frames if frame.rssi] == [-50, -60, -70, -80]
    assert [frame.seq for frame in frames] == [*range(len(frames))]
    assert [frame.t for frame in frames] == sorted({frame.t for frame in frames})
    assert len(frames) > 15


def test_counts_that_are_no_totals_are_added_up_once_that_shows():
    frames = pushed(batches(31, lambda second: 3 - second % 2))
    assert eastward(frames) == pytest.approx(75 * 0.7)


@pytest.mark.parametrize(("session", "start"), [("b", 40), ("a", -3_600)])
def test_a_new_session_or_a_clock_set_back_starts_a_new_boot(session, start):
    first = list(batches(11, lambda second: 900 + second))
    later = list(batches(21, session=session, start=start))
    frames = pushed([*first, *later[:12], *first[-1:] * (start > 0), *later[12:]])
    before, after = ([f for f in frames if f.boot == one.boot] for one in (frames[0], frames[-1]))
    assert eastward(before) == pytest.approx(7)
    assert 28 * 0.7 <= eastward(after) <= 40 * 0.7 + 1e-6
    assert frames[0].boot != frames[-1].boot


def test_a_phone_at_rest_says_so_with_its_scans_alone():
    assert [frame.move for frame in pushed(batches(21, lambda _: 7))] == [(0, 0)] * 3


@pytest.mark.parametrize("sensor", ["pedometer", "compass"])
def test_with_one_sensor_alone_a_phone_tells_of_no_move(sensor):
    edited = (
        m._replace(payload=m.payload.replace(f'"{sensor}"'.encode(), b'"watch"'))
        for m in batches(21)
    )
    assert [frame.move for frame in pushed(edited)] == [None] * 3


UWB = """
topic = "gateways/uwb"
list = "anchors"
receiver = "id"
device = "$.tag"
range = "cm"
dx = "imu.x"
dy = "imu.y"
unit = "cm"
"""


def mapped(tmp_path, text):
    (tmp_path / "uwb.toml").write_text(text)
    return read_mappings(tmp_path / "uwb.toml")


def test_a_mapping_gives_ranges_and_moves_and_skips_absurd_ones(tmp_path):
    anchors = [{"id": "a", "cm": "320", "rssi": -80}, {"id": "b", "cm": -12}]
    anchors += [{"id": "c", "cm": "nan"}, {"id": "d", "cm": 1e9}]
    message = {"tag": TAG, "cm": 1, "imu": {"x": 50, "y": -20}, "anchors": anchors}
    (source,), bench = mapped(tmp_path, UWB), Bench()
    report = read("gateways/uwb", message, source)
    bench.relay.add(source, report, NOON)
    assert [(f.rssi, f.range, f.moves) for f in bench.frames("heard")] == [
        ({TAG: -80}, {TAG: 3.2}, {TAG: (0.5, -0.2)}),
        ({}, {TAG: -0.12}, {TAG: (0.5, -0.2)}),
    ]
    assert report.skipped == {"its range is not from -50 to 1000 m": 2}
    silent = read("gateways/uwb", {"tag": TAG, "cm": 1, "anchors": [{"id": "a"}]}, source)
    assert silent.skipped == {"it has no field cm": 1}


def test_posted_moves_add_up_and_a_repeat_counts_once():
    seen, bench = {"receiver": "a", "device": TAG}, Bench()
    posts = [seen | {"move": [1, 0], "time": NOON - ago} for ago in (0.4, 0.2, 0.2)]
    posts += [seen | {"range": metres} for metres in (3.0, 3.2, 9.0)]
    posts += [seen | {"move": move} for move in ([1e6, 0], [1], "12", {"x": 1})] + [seen]
    report = SOURCES["sightings"].report([], json.dumps(posts).encode())
    bench.relay.add(SOURCES["sightings"], report, NOON)
    (frame,) = bench.frames("heard")
    assert (frame.rssi, frame.range, frame.moves) == ({}, {TAG: 3.2}, {TAG: (2, 0)})
    assert report.skipped.total() == 5


def test_espresenses_distance_is_never_a_range(tmp_path):
    message, bench = espresense("c20000000001", -70, "hall"), Bench()
    payload = json.loads(message.payload) | {"distance": 2.5, "range": 2.5}
    bench.take([Message(message.topic, json.dumps(payload).encode())])
    assert [(frame.rssi, frame.range) for frame in bench.frames("heard")] == [({TAG: -70}, None)]
    with pytest.raises(RadiofixError, match="from RSSI"):
        mapped(tmp_path, 'topic = "espresense/devices/{device}/{receiver}"\nrange = "distance"')


def test_an_agent_keeps_moves_and_ranges_until_a_worker_has_them(mosquitto, listen):
    site = listen(mosquitto.url, "radiofix/hq/scan/+")
    scans = [(1.0, {AP: -50}), Scan(2.0, {}, move=(1, 0)), Scan(3.0, {}, range={AP: 4.5})]
    with Agent(Broker.from_url(mosquitto.url), "hq", "robot") as agent:
        agent.publish(scans)
        wait_until(lambda: len(site.heard) == 3)
        site.send("radiofix/hq/location/robot", '{"device": "robot", "t": 3.0, "rev": 1}')
        wait_until(lambda: len(site.heard) >= 5)  # the first two went unanswered
    frames = [decode(ScanFrame, message.payload) for message in site.heard[:5]]
    assert [frame.scan for frame in frames] == [Scan(*scan) for scan in scans + scans[:2]]
    assert [frame.seq for frame in frames] == [0, 1, 2, 0, 1]


def test_a_replay_carries_moves_and_ranges(tmp_path):
    (tmp_path / "walk.csv").write_text(f"time,dx,dy,{AP},range:{AP}\n1,,,-50,\n2,1,2,,\n3,,,,3\n")
    cues = schedule(read_scans(tmp_path / "walk.csv"), ["cart"] * 3, "hq", 1)
    assert [decode(ScanFrame, cue.message.payload).scan for cue in cues] == [
        Scan(1, {AP: -50}),
        Scan(2, {}, (1, 2)),
        Scan(3, {}, None, {AP: 3}),
    ]


SENSORS = ["Game Rotation Vector", "GeoMag Rotation Vector", "Rotation Vector  Non-wakeup"]
SENSORS += ["step_detect", "step_counter  Wakeup"]


def rotation(facing, tilt):
    """Of a phone that is tilted up from flat, and then turned clockwise. Both are in degrees."""
    turn, tilt = math.radians(-facing / 2), math.radians(tilt / 2)
    along = [math.cos(turn) * math.sin(tilt), math.sin(turn) * math.sin(tilt)]
    return [*along, math.sin(turn) * math.cos(tilt), math.cos(turn) * math.cos(tilt), -1]


@pytest.mark.parametrize("tilt", [0, 45, 90])
def test_a_bearing_holds_for_a_phone_that_is_flat_or_upright(tilt):
    for facing in (10, 90, 170):
        assert bearing(rotation(facing, tilt)) == pytest.approx(facing)
        assert bearing(rotation(facing, tilt)[:3]) == pytest.approx(facing)


def test_termuxs_sensors_are_chosen_by_name():
    assert choose(json.dumps({"sensors": SENSORS})) == (SENSORS[4], SENSORS[2])
    for listing, cause in (
        (json.dumps({"sensors": SENSORS[:4]}), "no step counter"),
        ("", "no list"),
    ):
        with pytest.raises(ScanError, match=cause):
            choose(listing)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's boot clock")
def test_termux_gives_moves_between_androids_scans(tools, open_radio):
    def readout(steps):
        values = {SENSORS[4]: [steps], SENSORS[2]: rotation(90, 30)}
        return json.dumps({name: {"values": own} for name, own in values.items()}, indent=2) + "\n"

    stream = 'printf "{}\\n"; cat first; until [ -e go ]; do sleep 0.02; done; cat second; sleep 60'
    tools.install(
        "termux-sensor",
        f"case $1 in -l) cat list;; -s) {stream};; esac",
        list=json.dumps({"sensors": SENSORS}),
        first=readout(7_000),
        second=readout(7_003),
    )
    entry = {"bssid": AP, "rssi": -58, "timestamp": time.clock_gettime(time.CLOCK_BOOTTIME) * 1e6}
    tools.install("termux-wifi-scaninfo", "cat answer", answer=json.dumps([entry]))
    with open_radio(steps=True, max_age=300) as radio:
        scans = radio.scans()
        assert next(scans).levels == {AP: -58}
        (tools.folder / "go").touch()
        assert next(scans)[1:3] == ({}, (2.1, 0))
    assert [call for call in tools.calls if call.startswith("termux-sensor")][1:4] == [
        "termux-sensor -c",
        f"termux-sensor -s {SENSORS[4]},{SENSORS[2]} -d 250",
        "termux-sensor -c",
    ]
