import pytest

from radiofix_broker.mqtt import Message
from radiofix_schemas.frames import ScanFrame
from radiofix_schemas.messages import Status
from radiofix_store import DeviceState
from radiofix_store.formats import pack_device_state
from radiofix_worker.device.steps import Moment
from radiofix_worker.device.update import DeviceUpdate
from radiofix_worker.ingest.decode import Heard
from radiofix_worker.ingest.receivers import Receivers

NOW = 1.8e9


def merged(reports, *, skew=0.0, speed=1.0):
    """The scans made of `(second, receiver, level)`, with receiver b's clock off by `skew`."""
    inputs = [
        Heard(receiver, level, NOW + t + skew * (receiver == "b"), NOW + t / speed)
        for t, receiver, level in reports
    ]
    return [
        step.content
        for step in DeviceUpdate(
            "tag", pack_device_state(DeviceState()), inputs, Moment(NOW + 999)
        ).steps
    ]


REPORTS = [(0, "a", -60), (0.2, "b", -70), (0.5, "a", -64), (1.1, "a", -50), (1.3, "b", -80)]
SCANS = [{"a": -62, "b": -70}, {"a": -50, "b": -80}]


def test_a_window_holds_each_receivers_mean():
    assert merged(REPORTS) == SCANS


def test_neither_a_wrong_clock_nor_a_fast_replay_changes_the_windows():
    assert merged(REPORTS, skew=-1e8) == merged(REPORTS, speed=100) == SCANS


def test_a_level_stands_between_a_receivers_turns_and_then_lapses():
    slow = [(t + 2.5, "b", -70) for t in (0, 5, 10)]
    scans = merged(sorted([(t, "a", -60) for t in range(30)] + slow))
    assert all("b" in scan for scan in scans[2:22])
    assert not any("b" in scan for scan in scans[26:])


def test_gateways_that_scan_for_7_s_and_pause_for_5_are_in_every_scan():
    starts = {"a": 0, "b": 4, "c": 8}
    reports = [
        (1.01 * t, name, -60 - t % 3)
        for t in range(120)
        for name, start in starts.items()
        if (t - start) % 12 < 7
    ]
    assert all(scan.keys() == starts.keys() for scan in merged(reports)[24:])


def test_which_receivers_are_down():
    receivers = Receivers()
    for name, age in {"reporting": 0, "crashed": 2, "silent": 60}.items():
        receivers.note_report(name, NOW - age)
    for name, status, age in [
        ("crashed", Status(online=False), 1),
        ("idle", Status(online=True, interval=15), 20),
        ("lapsed", Status(online=True, interval=15), 50),
        ("deaf", Status(online=True, problem="radio off"), 0),
    ]:
        topic = f"radiofix/s/status/receiver/{name}"
        receivers.statuses.note(Message(topic, status.model_dump_json().encode()), NOW - age)
    names = {"reporting", "crashed", "silent", "idle", "lapsed", "deaf", "unknown"}
    assert names - receivers.offline(names, NOW) == {"reporting", "idle"}
    assert receivers.are_down(["crashed", "lapsed", "deaf"], NOW)
    assert not receivers.are_down(["crashed", "idle"], NOW)
    assert not receivers.are_down(["silent"], NOW)  # its tags may all have left
    receivers.note_report("silent", NOW - 60, strangers=True)
    assert receivers.are_down(["silent"], NOW)


def test_a_receivers_backlog_is_told_from_a_wrong_clock():
    receivers = Receivers()

    def lag(name, t, received, **fields):
        return receivers.lag(name, ScanFrame(t=NOW + t, rssi={}, **fields), NOW + received, 0.0)

    assert [lag("behind", t - 3_600, t) for t in range(0, 60, 5)] == [0] * 12
    assert [lag("stopped", 0, t) for t in range(0, 60, 20)] == [0] * 3
    assert [lag("cut", t, at) for t, at in ((0, 0), (2, 60), (30, 60), (60, 60))] == [0, 58, 30, 0]
    assert lag("agent", -1e8, 0, age=45) == 45
    first_seen = [lag("queued", t - 60, 0.001 * t) for t in range(0, 61, 10)]
    assert first_seen == pytest.approx([0, 50, 40, 30, 20, 10, 0], abs=0.1)


def test_of_two_receivers_with_one_name_the_later_is_used_and_the_name_is_reported():
    receivers = Receivers()

    def rivals(name, boots):
        frames = (ScanFrame(t=NOW, rssi={}, boot=boot) for boot in boots)
        return [receivers.is_rival(name, frame, NOW + 2 * n) for n, frame in enumerate(frames)]

    assert rivals("restarted", "aababbb") == [False] * 3 + [True] + [False] * 3
    assert rivals("raspberrypi", "abababab") == [False, False] + [True, False] * 3
    assert receivers.clashes == {"raspberrypi"}
