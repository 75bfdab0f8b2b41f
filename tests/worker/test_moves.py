"""Moves and ranges on their way to the locator, and what a move alone means for a device."""

import time

import pytest

from radiofix.private import follow, shared_part
from radiofix_estimator.tracking.locator import Locator
from radiofix_schemas.frames import Scan
from radiofix_schemas.site import Site
from radiofix_site.health.census import take_census
from radiofix_site.reports.playback import play_back
from radiofix_store import open_store
from radiofix_worker.ingest.decode import Heard
from tests.support.fixtures import Stack
from tests.support.live import Client, RunningWorker, office_model, office_scan
from tests.support.stored import NOON
from tests.support.waiting import wait_until

HERE = office_scan(4, 3)
ANCHORS = {"a": 3.0, "b": 7.5}


@pytest.fixture
def tracked(monkeypatch):
    """For each row that is tracked: the model's kind, its gap, any RSSI, its move and ranges."""
    rows, track = [], Locator.track

    def spy(self, alone, numbers, gaps, tracks):
        scans = alone.scans
        for row, gap in zip(numbers, gaps, strict=True):
            ranges = scans.ranges.readings(row) if scans.ranges else {}
            heard = bool(scans.counts[row])
            rows.append((self.model.kind, round(gap, 1), heard, scans.move(row), ranges))
        return track(self, alone, numbers, gaps, tracks)

    monkeypatch.setattr(Locator, "track", spy)
    return rows


def moves(tracked):
    return [move for _, _, _, move, _ in tracked]


def counted(timeline, name):
    return timeline.pipeline.site.metrics.total(name)


def report(timeline, receiver, rssi=None, metres=None, move=None, lag=0.0):
    at = NOON + timeline.now
    timeline.run("tag", [Heard(receiver, rssi, at - lag, at, lag, metres, move)])


def test_a_move_counts_once_and_not_after_a_lost_frame_or_a_restart(timeline, tracked):
    frames = [("a", 0), ("a", 1), ("a", 1), ("a", 2), ("a", 4), ("a", 3), ("a", 5)]
    for number, (boot, seq) in enumerate([*frames, ("b", 6), ("b", 7)]):
        timeline.wait(1)
        timeline.scan({} if number else HERE, seq, move=(seq, 0), boot=boot, seq=seq)
    assert moves(tracked) == [(0, 0), (1, 0), (2, 0), None, (5, 0), None, (7, 0)]
    assert (len(timeline.answers), counted(timeline, "move_only")) == (9, 8)
    assert not counted(timeline, "unfixed")


def test_a_doubled_frame_with_no_number_counts_once(timeline, tracked):
    for made in (0, 1, 1, 2, 1):
        timeline.scan(HERE, made, move=(made, 0))
        timeline.wait(0.5)
    assert moves(tracked) == [(0, 0), (1, 0), (2, 0)]


def test_an_absurd_move_is_counted_and_left_out(timeline, tracked):
    for made, metres in ((0, 0), (1, 999), (1, 2), (2, 40)):
        timeline.scan(HERE, made, move=(0, metres))
    assert moves(tracked) == [(0, 0), None, (0, 2), (0, 40)]
    assert counted(timeline, "absurd_moves") == 1


def test_moves_are_no_scans_to_health_or_relearning(timeline):
    timeline.scan({"unknown": -50.0})
    timeline.wait(1)
    timeline.scan({}, move=(1, 0))
    timeline.scan({}, device="robot", move=(1, 0))
    timeline.scan({}, device="ranger", range=ANCHORS)
    census = take_census(timeline.store, {"scan": office_model()}, NOON + timeline.now)
    assert census.kinds["scan"].missed["unknown"][0] == "cart"
    assert "robot" not in census.kinds["scan"].last_placed
    offered = timeline.pipeline.sampler._offered["scan"]  # noqa: SLF001
    assert [step.content for _, step, _ in offered] == [{"unknown": -50}]


@pytest.mark.parametrize("order", [1, -1])
def test_a_backlog_keeps_its_moves_and_ranges(timeline, tracked, order):
    def send(seq, **fields):
        rssi = {} if seq % 2 else HERE
        timeline.scan(rssi, seq, move=(seq / 10, 0), boot="a", seq=seq, **fields)

    for seq in (0, 1, 2, 60):
        timeline.wait(seq - timeline.now)
        send(seq)
    tracked.clear()
    for seq in [20, 21, 21, 22, 24, 25][::order]:
        send(seq, age=60.0 - seq, range=ANCHORS if seq == 22 else None)
    timeline.wait(15)
    assert moves(tracked) == [(2, 0), (2.1, 0), (2.2, 0), None, (2.5, 0)]
    assert [ranges for *_, ranges in tracked] == [{}, {}, ANCHORS, {}, {}]


def test_a_window_gives_each_receivers_median_range_and_holds_none(timeline, tracked):
    for metres in (3.0, 9.0, 3.2):
        report(timeline, "a", metres=metres)
    report(timeline, "b", -60.0, 5.0)
    timeline.wait(1.5)
    report(timeline, "b", -61.0)
    timeline.wait(1.5)
    report(timeline, "a", metres=4.0)
    timeline.wait(1.5)
    assert [ranges for *_, ranges in tracked] == [{"a": 3.2, "b": 5}, {}, {"a": 4}]


def test_receivers_backlogs_keep_their_ranges(timeline, tracked):
    for lag in (40, 39, 38):
        for anchor, metres in ANCHORS.items():
            report(timeline, anchor, metres=metres + lag, lag=lag)
    timeline.wait(15)
    assert [ranges["a"] for *_, ranges in tracked] == [43, 42, 41]


def test_a_move_that_several_receivers_pass_on_counts_once(timeline, tracked):
    for second in range(5):
        for anchor in ("a", "a", "b"):
            report(timeline, anchor, metres=3.0, move=(second, 0))
        timeline.wait(1.1)
    assert [move for move in moves(tracked) if move != (0, 0)] == [
        None,
        *((n, 0) for n in (1, 2, 3, 4)),
    ]
    assert [move for *_, move, ranges in tracked if ranges] == [(0, 0)] * 5


def test_a_tags_own_moves_go_to_its_model_unless_windows_have_tracked_their_time(timeline, tracked):
    for second in range(12):
        timeline.hear(office_scan(4, 3, seed=second))
        timeline.wait(1.1)
        if second in (1, 2, 3, 10, 11):
            timeline.scan({}, device="tag", move=(1, 0))
    assert {kind for kind, *_ in tracked} == {"heard"}
    assert [move for _, _, heard, move, _ in tracked if not heard] == [
        None,
        (1, 0),
        (1, 0),
        None,
        (1, 0),
    ]
    still = [move == (0, 0) for _, _, heard, move, _ in tracked if heard]
    assert still == [False] * 2 + [True] * 4 + [False] * 5 + [True]


def test_only_an_enrolled_tags_ranges_pass_and_its_moves_need_no_second_model(
    mosquitto, redis, tracked
):
    with open_store(redis.url) as store:
        store.models.push(office_model(kind="heard"))
        store.enrolment.add([("forklift", "tag-1")])
    with RunningWorker(Stack(mosquitto.url, redis.url)) as worker, Client(mosquitto.url) as client:
        wait_until(lambda: worker.ready)
        client.send("heard", "a", {"t": time.time(), "range": {"tag-1": 3.5, "stranger": 1}})
        client.send("heard", "b", {"t": time.time(), "range": {"tag-1": float("nan")}})
        (merged,) = client.wait("merged", 1)
        client.send("scan", "forklift", {"t": time.time(), "move": [1, 0]})
        assert [one["device"] for one in client.wait("location", 2)] == ["forklift"] * 2
        assert worker.dropped("bad_frame") == 1
    assert merged["range"] == tracked[-2][-1] == {"a": 3.5}
    assert tracked[-1][1] < 60  # its gap is since that window


def walk(timeline, seconds, move=(0.0, 0.0), scan_every=None, rssi=HERE):
    for second in range(1, seconds + 1):
        timeline.wait(1)
        timeline.scan(rssi if scan_every and second % scan_every == 0 else {}, move=move)


def test_a_move_alone_takes_a_device_into_a_room_and_into_history(timeline):
    walk(timeline, 5, scan_every=1)
    start, _ = timeline.answers[-1], timeline.story()
    walk(timeline, 12, (1.0, 0.0))
    end = timeline.answers[-1]
    assert (end["x"] - start["x"], end["scan"]["x"]) == (pytest.approx(12, abs=2), None)
    assert timeline.story() == [("left", "Reception"), ("entered", "Canteen")]
    assert [zone for zone, _, _ in timeline.stays()] == ["Reception", "Canteen"]
    played = play_back(timeline.store.history.points("cart"), lambda _: {}, Site())
    assert played.tracks["cart"][-1][1] == pytest.approx(end["x"], abs=1)


def test_presence_learns_the_pace_of_scans_and_not_of_moves(timeline):
    walk(timeline, 150, scan_every=30)
    timeline.wait(80)
    assert timeline.story() == ["present", ("entered", "Reception")]
    timeline.wait(20)
    assert timeline.story() == ["stale"]


def test_moves_keep_a_device_present_for_two_minutes_and_no_longer(timeline):
    walk(timeline, 6, scan_every=2)
    walk(timeline, 110)
    assert timeline.presence("cart") == "present"
    walk(timeline, 50)
    assert (timeline.presence("cart"), timeline.answers[-1]["x"]) == ("away", None)


def test_moves_do_not_hold_a_phone_whose_scans_are_of_elsewhere(timeline):
    walk(timeline, 6, scan_every=2)
    walk(timeline, 40, (0.1, 0.0), scan_every=2, rssi={"at home": -50.0})
    assert timeline.presence("cart") == "away"
    assert all(one["outside"] or one["x"] is None for one in timeline.answers[7:])


def test_a_backlog_of_moves_puts_a_visit_between_two_scans_into_history(timeline):
    def send(seq, **fields):
        move = (1.0, 0.0) if 20 <= seq < 34 else (-1.0, 0.0) if 44 <= seq < 58 else (0.0, 0.0)
        rssi = HERE if seq < 20 or seq >= 60 else {}
        timeline.scan(rssi, seq, move=move, boot="a", seq=seq, **fields)

    for seq in (*range(10), 62):
        timeline.wait(seq - timeline.now)
        send(seq)
    for seq in range(10, 62):
        send(seq, age=62.0 - seq)
    timeline.wait(5)
    assert [zone for zone, _, _ in timeline.stays()] == ["Reception", "Canteen", "Reception"]


def test_private_mode_follows_moves_and_shares_none_made_elsewhere():
    scans = [Scan(t, {} if t else HERE, (1.0, 0.0)) for t in range(-1, 6)]
    scans += [Scan(6, {"at home": -50.0}, (1.0, 0.0)), Scan(7, {}, (1.0, 0.0))]
    fixes = dict(follow(Locator(office_model()), scans))
    assert -1 not in fixes
    assert fixes[5].x - fixes[0].x == pytest.approx(5, abs=1)
    assert [t for t, fix in fixes.items() if shared_part(t, fix, "position")] == [*range(6)]
