"""Time is when the device was there: old scans reach history, and fire nothing."""

import random
import time

import pytest

from radiofix_agent.agent import Agent
from radiofix_broker.mqtt import Broker
from radiofix_schemas.frames import FixFrame, ScanFrame
from radiofix_store import open_store
from radiofix_worker.ingest.decode import Scanned, SharedFix
from tests.support.fixtures import Stack
from tests.support.live import Client, RunningWorker, office_model, office_scan
from tests.support.stored import NOON
from tests.support.waiting import wait_until

WEST, EAST = office_scan(3, 3), office_scan(28, 13)


def room_at(second):
    """It is in the Canteen for 40 s, all of them while its link is cut."""
    return "Canteen" if 22 <= second < 62 else "Office"


def live(timeline, seconds, skew=0.0):
    for second in seconds:
        timeline.wait(second - timeline.now)
        timeline.fix(room_at(second), second + skew)


def burst(timeline, seconds, skew=0.0):
    for second in seconds:
        timeline.wait(0.002)
        timeline.fix(room_at(second), second + skew)


@pytest.mark.parametrize("skew", [0, -3_600, 90, -1e8])
@pytest.mark.parametrize(
    "order", ["oldest first", "live first", "newest first", "shuffled", "twice"]
)
@pytest.mark.parametrize("away_seconds", [None, 600])
def test_a_stay_during_a_cut_link_is_in_history_whole(timeline, order, skew, away_seconds):
    timeline.store.site_settings.change({"away-seconds": away_seconds})
    timeline.follow_settings()
    live(timeline, range(0, 21, 2), skew)
    timeline.wait(44)
    queued = [*range(22, 63, 2)]
    orders = {
        "oldest first": [*queued, 64],
        "live first": [64, *queued],
        "newest first": [64, *reversed(queued)],
        "shuffled": [64, *random.Random(0).sample(queued, len(queued))],
        "twice": [*queued, 64, *queued],
    }
    burst(timeline, orders[order], skew)
    live(timeline, range(66, 91, 2), skew)
    *_, canteen, after = stays = timeline.stays()
    assert [zone for zone, *_ in stays] == ["Office", "Canteen", "Office"]
    assert (canteen[1], after[2]) == (22, 90)
    assert canteen[2] == after[1] == pytest.approx(62, abs=2 * ("oldest" not in order))
    assert not [event for event in timeline.story() if "Canteen" in event]
    events = [e for e in timeline.store.history.events() if e.zone == "Canteen"]
    assert [(e.type, e.reason) for e in events] == [
        ("entered", "from a backlog"),
        ("left", "from a backlog"),
    ]
    assert events[1].dwell == pytest.approx(40, abs=2.1)
    assert not timeline.store.tracks.table.count_parked()


def test_the_dwell_of_a_room_that_was_entered_during_the_cut_counts_from_then(timeline):
    live(timeline, range(0, 21, 2))
    timeline.wait(30)
    burst(timeline, [50, *range(22, 49, 2)])
    live(timeline, range(52, 65, 2))
    (left,) = (e for e in timeline.events if (e["type"], e["zone"]) == ("left", "Canteen"))
    assert left["dwell"] == pytest.approx(40, abs=0.2)


def test_a_backlog_teaches_nothing_about_the_interval(timeline):
    live(timeline, range(0, 21, 2))
    timeline.wait(44)
    burst(timeline, range(22, 65, 2))
    assert timeline.store.tracks.get("cart").presence.interval <= 2.01


def test_an_agents_age_times_a_backlog_even_if_its_clock_was_set_meanwhile(timeline):
    timeline.wait(600)
    timeline.scan(WEST, boot="b", seq=100, age=0)
    for seq in range(100):
        timeline.wait(0.1)
        timeline.scan(EAST, -1e8 + seq, boot="b", seq=seq, age=timeline.now - 2 * seq - 400)
    timeline.wait(5)
    assert {stay[1:] for stay in timeline.stays()} == {(400, 600), (600, 600)}
    assert [answer["late"] for answer in timeline.answers] == [False, *[True] * 100]


def test_a_device_that_uploads_its_day_after_leaving_is_not_present(timeline):
    timeline.wait(5_000)
    burst(timeline, range(0, 91, 2))
    timeline.wait(60)
    assert timeline.stays() == [("Office", 0, 22), ("Canteen", 22, 62), ("Office", 62, 90)]
    assert (timeline.story(), timeline.states["cart"]) == ([], [])
    assert [answer["room"] for answer in timeline.answers] == [*map(room_at, range(0, 91, 2))]
    assert all(answer["age"] > 4_000 for answer in timeline.answers)


@pytest.mark.parametrize("interval", [0.25, 2, 300])
@pytest.mark.parametrize("skew", [-30, -8 * 3_600])
def test_a_clock_that_is_behind_is_not_taken_for_a_backlog(timeline, interval, skew):
    for n in range(20):
        timeline.wait(n * interval - timeline.now)
        timeline.fix("Lab", timeline.now + skew)
    timeline.wait(2)
    assert timeline.presence("cart") == "present"
    assert timeline.story()[:2] == ["present", ("entered", "Lab")]
    assert min(point.time for point in timeline.store.history.points()) >= NOON


def test_a_clock_that_steps_back_leaves_nothing_in_the_past(timeline):
    live(timeline, range(0, 11, 2))
    live(timeline, range(12, 21, 2), skew=-3_600)
    timeline.wait(15)
    assert timeline.stays() == [("Office", 0, 20)]


def test_receivers_backlogs_are_merged_by_their_own_times(timeline):
    rng = random.Random(0)

    def noisy(rssi):
        return {name: value + rng.uniform(-1, 1) for name, value in rssi.items()}

    for _ in range(5):
        timeline.hear(noisy(WEST))
        timeline.wait(2)
    timeline.wait(100)
    timeline.hear(noisy(WEST))
    # One receiver after another, and all that heard it before, so that none is waited for.
    for name, value in (dict.fromkeys(WEST, -92) | EAST).items():
        for second in range(12, 110, 4):
            timeline.hear(noisy({name: value}), lag=timeline.now - second)
        timeline.wait(0.2)
    timeline.wait(20)
    points = timeline.store.history.points(since=NOON + 30, until=NOON + 100)
    assert {point.x > 20 for point in points} == {True}
    assert all(answer["x"] < 10 for answer in timeline.answers)


def test_with_history_off_no_scan_is_parked(timeline):
    timeline.store.site_settings.change({"history-days": 0})
    timeline.follow_settings()
    timeline.wait(5_000)
    burst(timeline, range(0, 91, 2))
    assert not timeline.store.tracks.table.count_parked()
    live(timeline, [5_002, 5_004])
    timeline.wait(60)
    assert timeline.stays() == []


@pytest.mark.parametrize("max_age", [600, 0.3])
def test_500_queued_scans_all_reach_history_through_two_workers(mosquitto, redis, max_age):
    """With the shorter wait, most of them are overdue."""
    stack, start = Stack(mosquitto.url, redis.url), round(time.time()) - 1_100
    times = [start + 2 * n for n in range(500)]
    with open_store(stack.store) as store, Client(stack.broker) as client:
        store.models.push(office_model())
        with RunningWorker(stack, max_age=max_age), RunningWorker(stack, max_age=max_age):
            for n, t in enumerate(times):
                client.send("fix", "cart", {"t": t, "x": 2 * n, "y": 0, "room": f"{n // 100}"})
                client.send("scan", "phone", {"t": t, "rssi": WEST if n < 250 else EAST})
            client.wait("location", 1_000)
            wait_until(lambda: not any(state.backlog for _, state in store.tracks.all()))
        assert [point.time for point in store.history.points("cart")] == times
        assert [stay.since for stay in store.history.stays("cart")] == times[::100]
        first, *_, last = store.history.points("phone")
        assert (first.time, last.time, first.x + 10 < last.x) == (times[0], times[-1], True)
        assert client.got("event") == client.got("state") == []


def test_an_agent_that_is_back_before_the_worker_leaves_no_hole_in_history(mosquitto, redis):
    stack, sent = Stack(mosquitto.url, redis.url), []

    def scan(agent, rssi, seconds):
        for _ in range(4 * seconds):
            sent.append(time.time())
            agent.send(ScanFrame(t=sent[-1], rssi=rssi))
            time.sleep(0.25)

    with (
        open_store(stack.store) as store,
        Agent(Broker.from_url(stack.broker), "default", "cart") as agent,
    ):
        store.models.push(office_model())
        with RunningWorker(stack, tracker="average:window=1"):
            scan(agent, WEST, 1)
        mosquitto.kill()
        first = len(sent)
        scan(agent, EAST, 2)
        mosquitto.start()
        scan(agent, EAST, 4)
        last = len(sent) - 1
        scan(agent, WEST, 3)
        with RunningWorker(stack):
            scan(agent, WEST, 1)

            def east():
                return [point.time for point in store.history.points() if point.x > 20]

            wait_until(lambda: east()[-1:] == [pytest.approx(sent[last], abs=0.002)], east)
            assert east()[0] == sent[first]
        published = [e.zone for e in store.history.events() if e.reason != "from a backlog"]
    assert len(published) == 2  # present, and entered its room in the west


def test_a_device_with_no_clock_that_boots_for_each_scan_is_live(timeline):
    for boot in range(5):
        timeline.scan(WEST, -NOON + 2 + boot / 100, boot=boot)
        timeline.wait(60)
    assert not any("age" in answer for answer in timeline.answers)


@pytest.mark.parametrize(("start", "interval", "doubts"), [(0, 5, 0), (0, 60, 1), (-NOON, 60, 0)])
def test_a_clock_that_runs_slow_is_no_backlog(timeline, start, interval, doubts):
    for count in range(30):
        timeline.scan(WEST, start + count)
        timeline.wait(interval)
    assert sum("age" in answer for answer in timeline.answers) == doubts


@pytest.mark.parametrize("case", ["seen", "seen, with age", "never seen"])
def test_a_backlog_from_before_a_restart_is_no_second_agent(timeline, case):
    for second in range(0, 21, 2) if case != "never seen" else ():
        timeline.wait(second - timeline.now)
        timeline.scan(WEST, boot="a", seq=second)
    for second in range(64, 91, 2):
        timeline.wait(second - timeline.now)
        timeline.scan(WEST, boot="b", seq=second)
        for old in range(22, 63, 2) if second == 70 else ():
            age = timeline.now - old if "age" in case else None
            timeline.scan(EAST, old, boot="a", seq=old, age=age)
    timeline.wait(11)
    east = [point.time - NOON for point in timeline.store.history.points() if point.x > 20]
    assert (east[0], east[-1], timeline.clashes) == (22, pytest.approx(62, abs=2.1), set())
    assert not any(answer["late"] for answer in timeline.answers if answer["t"] >= NOON + 64)


def test_a_second_outage_soon_after_the_first_is_filled_too(timeline):
    def cut(start, end, room):
        timeline.wait(end - timeline.now)
        timeline.fix("Office", end)
        for second in range(start, end):
            timeline.fix(room, second)
        live_until(end + 1, end + 5)

    def live_until(start, end):
        for second in range(start, end):
            timeline.wait(second - timeline.now)
            timeline.fix("Office", second)

    live_until(1, 10)
    cut(10, 38, "Attic")
    cut(43, 67, "Porch")
    assert [stay for stay in timeline.stays() if stay[0] != "Office"] == [
        ("Attic", 10, 38),
        ("Porch", 43, 67),
    ]


def test_two_queued_scans_are_a_backlog(timeline):
    live(timeline, range(0, 21, 2))
    timeline.wait(100)
    timeline.story()
    burst(timeline, [30, 60])
    timeline.wait(5)
    assert (timeline.story(), timeline.stays()[-1][:2]) == ([], ("Canteen", 30))


@pytest.mark.parametrize("others_come", [True, False])
def test_one_receivers_early_backlog_does_not_decide_the_room(timeline, others_come):
    first, *others = EAST

    def send(names):
        for name in names:
            for second in range(14, 106, 2):
                timeline.hear({name: EAST[name] + second % 3}, lag=timeline.now - second)

    for _ in range(5):
        timeline.hear(WEST)
        timeline.wait(2)
    timeline.wait(100)
    timeline.hear({first: WEST.get(first, -80)})
    send([first])
    timeline.wait(40)
    send(others if others_come else [])
    timeline.wait(310)
    points = timeline.store.history.points(since=NOON + 30, until=NOON + 100)
    assert {point.x > 20 for point in points} == ({True} if others_come else set())
    assert not timeline.store.tracks.table.count_parked()


def test_the_live_end_of_a_backlog_is_not_shed_for_having_waited_behind_it(timeline):
    timeline.wait(100)
    frames = [FixFrame(t=NOON + second, room="Lab") for second in range(101)]
    timeline.run("cart", [SharedFix(frame, 0, NOON + 100, 1, overdue=True) for frame in frames])
    timeline.wait(5)
    assert (len(timeline.answers), timeline.stays()) == (101, [("Lab", 0, 100)])


def test_a_second_agent_of_the_name_does_not_take_the_track_at_a_backlogs_end(timeline):
    for seq in range(10):
        for boot, rssi in (("first", WEST), ("second", EAST)):
            timeline.scan(rssi, boot=boot, seq=seq)
            timeline.wait(1)
    timeline.story()
    timeline.clashes.clear()
    timeline.answers.clear()
    timeline.wait(4)
    now = NOON + timeline.now
    old = ScanFrame(t=now - 3, rssi=EAST, boot="second", seq=10, age=3)
    rival = ScanFrame(t=now, rssi=WEST, boot="first", seq=10)
    timeline.run("cart", [Scanned(each, each.seq, now, 1, overdue=True) for each in (old, rival)])
    assert timeline.clashes == {"cart"}
    for seq in range(11, 16):
        timeline.wait(1)
        timeline.scan(EAST, boot="second", seq=seq)
    assert [answer["late"] for answer in timeline.answers[1:]] == [True] + [False] * 5
    assert all(answer["x"] > 20 for answer in timeline.answers)
    assert timeline.story() == []
