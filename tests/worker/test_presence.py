"""Presence tells the truth: about tags, outages, clocks and names."""

import random
import time

import pytest

from radiofix_store import open_store
from tests.support.health import stored_findings
from tests.support.live import RunningWorker, office_model, office_scan
from tests.support.stored import NOON
from tests.support.waiting import wait_until

HERE, THERE = office_scan(3, 3), office_scan(28, 13)
NEAREST = max(HERE, key=HERE.get)


def beacon(timeline, seconds, rssi=HERE, *, frozen=(), device="tag"):
    rng = random.Random(timeline.now)
    for _ in range(seconds // 2):
        noisy = {name: value + rng.randint(-2, 2) for name, value in rssi.items()}
        timeline.hear(noisy | dict(frozen), device)
        timeline.wait(2)


def test_a_tag_that_pauses_again_and_again_stays_home(timeline):
    for pause in (120, 35, 90, 120, 60):
        beacon(timeline, 10)
        timeline.wait(pause)
    assert "away" not in timeline.story()
    beacon(timeline, 100)
    assert len(timeline.stays("tag")) == 1
    timeline.wait(185)
    assert timeline.story()[-1] == "away"


def test_the_time_out_can_be_set_for_the_site_and_for_a_device(timeline):
    timeline.store.site_settings.change({"away-seconds": 20})
    timeline.store.site_settings.change({"away-seconds": 900}, "keys")
    timeline.follow_settings()
    beacon(timeline, 4, device="keys")
    beacon(timeline, 4)
    timeline.wait(21)
    assert (timeline.presence("tag"), timeline.presence("keys")) == ("away", "present")
    timeline.wait(860)
    assert timeline.presence("keys") == "stale"
    timeline.wait(20)
    assert timeline.presence("keys") == "away"


@pytest.mark.parametrize(
    ("rssi", "frozen"),
    [({}, {NEAREST: -55}), ({NEAREST: -97}, {}), (dict.fromkeys([*HERE][:2], -96), {})],
    ids=["one frozen", "one faint", "two faint"],
)
def test_a_frozen_value_or_a_faint_receiver_does_not_hold_a_tag(timeline, rssi, frozen):
    beacon(timeline, 20)
    beacon(timeline, 240, rssi, frozen=frozen)
    state = timeline.states["tag"][-1]
    assert (state.presence, state.zones, timeline.answers[-1]["outside"]) == ("away", [], True)


def test_a_frozen_receiver_does_not_keep_a_tag_from_its_new_room(timeline):
    beacon(timeline, 20, THERE, device="other")
    expected = timeline.answers[-1]["room"]
    beacon(timeline, 20)
    beacon(timeline, 70, THERE, frozen={NEAREST: -20})
    assert timeline.states["tag"][-1].room == expected


def test_one_receiver_that_hears_a_tag_well_keeps_it_home(timeline):
    beacon(timeline, 400, {NEAREST: -70})
    assert timeline.presence("tag") == "present"


@pytest.mark.parametrize("seconds", [60, 2_000])
def test_while_all_receivers_are_down_a_tag_is_unknown_and_no_event_fires(timeline, seconds):
    beacon(timeline, 20)
    timeline.story()
    timeline.down |= HERE.keys()
    timeline.wait(seconds)
    assert timeline.presence("tag") == "unknown"
    timeline.down.clear()
    timeline.wait(20)
    beacon(timeline, 4)
    assert (timeline.presence("tag"), timeline.story()) == ("present", [])
    assert timeline.store.tracks.get("tag").presence.interval < 3


def test_a_tag_that_left_during_an_outage_goes_away_after_it(timeline):
    beacon(timeline, 20)
    timeline.down |= HERE.keys()
    timeline.wait(1_000)
    timeline.down.clear()
    timeline.wait(170)
    assert timeline.presence("tag") == "unknown"
    timeline.wait(15)
    assert timeline.presence("tag") == "away"
    assert timeline.stays("tag")[-1][2] <= 20


def test_two_agents_of_one_name_make_one_steady_track_and_are_named(timeline):
    for seq in range(30):
        for boot, rssi in (("first", HERE), ("second", THERE)):
            timeline.scan(rssi, boot=boot, seq=seq)
            timeline.wait(1)
        if seq == 10:
            timeline.story()
    assert (timeline.story(), timeline.clashes) == ([], {"cart"})
    assert all(answer["x"] > 20 for answer in timeline.answers[20:])
    for seq in range(30, 60):  # the second has been renamed
        timeline.scan(HERE, boot="first", seq=seq)
        timeline.wait(2)
    assert (timeline.answers[-1]["x"] < 10, timeline.presence("cart")) == (True, "present")


def test_a_restarted_agent_is_no_second_one(timeline):
    for boot, seq in (("a", 0), ("a", 1), ("b", 0), ("a", 2), ("b", 1), ("c", 0), ("c", 1)):
        timeline.scan(HERE, boot=boot, seq=seq)
        timeline.wait(1)
    assert not timeline.clashes


def test_history_neither_runs_backwards_nor_stops_when_the_wall_clock_steps_back(timeline):
    for second in range(0, 200, 2):
        timeline.wall_step = -3_600 * (second >= 50)
        timeline.fix(f"room {second // 100}", second, x=second, y=0)
        timeline.wait(2)
    points = list(timeline.store.history.points())
    assert [point.x for point in points] == [*range(0, 200, 2)]
    assert 180 < points[-1].time - NOON <= 200
    assert timeline.story() == [
        "present",
        *[(t, f"room {n}") for t, n in (("entered", 0), ("left", 0), ("entered", 1))],
    ]


def scanning(worker, client, device, count):
    for _ in range(count):
        client.ask(device, t=worker.wall())
        worker.skip(2)


def test_an_outage_of_the_workers_is_unknown_and_is_not_learnt(stack, store, client):
    with RunningWorker(stack) as first:
        for _ in range(5):
            client.ask("gone", t=first.wall())
            scanning(first, client, "stays", 1)
    events, again = len(client.wait("event", 4)), RunningWorker(stack)
    again.skip(first.offset + 130)
    with again:
        wait_until(lambda: client.got("state", "gone")[-1]["presence"] == "unknown")
        scanning(again, client, "stays", 4)
        wait_until(lambda: client.got("state", "stays")[-1]["presence"] == "present")
        assert len(client.got("event")) == events
        again.skip(31)
        wait_until(
            lambda: {client.got("state", d)[-1]["presence"] for d in ("gone", "stays")} == {"away"}
        )
    since = [s for s in client.got("state", "gone") if s["valid_until"] > s["seen"] + 150]
    assert {state["presence"] for state in since} == {"unknown", "away"}


def test_a_step_back_of_the_servers_clock_has_no_effect(worker, client):
    scanning(worker, client, "leaves", 3)
    worker.wall_step = -3_600
    for n in range(1, 6):
        assert not client.ask("stays", t=time.time() + n)["late"]
    worker.skip(31)
    away = wait_until(lambda: [s for s in client.got("state", "leaves") if s["presence"] == "away"])
    assert 31 < worker.wall() - away[0]["seen"] < 100
    assert not worker.metrics.total("dropped")


def test_a_worker_that_joins_after_a_step_keeps_the_same_time(stack, store, worker, client):
    client.ask("cart")
    worker.wall_step = -3_600
    wait_until(lambda: store.service_time.get().wall < time.time() - 3_000)
    late = RunningWorker(stack)
    late.wall_step = -3_600
    with late:
        clocks = [one.site_clock for one in (worker, late)]
        assert clocks[0].now() == pytest.approx(clocks[1].now(), abs=0.5)
        assert clocks[0].now() == pytest.approx(time.time(), abs=5)


def test_receivers_last_wills_make_tags_unknown(stack, store, client):
    store.models.push(office_model(kind="heard"))
    store.enrolment.add([("keys", "tag")])
    with RunningWorker(stack) as worker:
        for receiver, rssi in HERE.items():
            client.send("heard", receiver, {"t": time.time(), "rssi": {"tag": rssi}})
        events = len(client.wait("event", 2))
        for receiver in HERE:
            client.send("status/receiver", receiver, b'{"online": false}', retain=True)
        client.ask("cart", rssi={})  # the statuses have arrived
        worker.skip(20)
        wait_until(lambda: client.got("state", "keys")[-1]["presence"] == "unknown")
        assert len(client.got("event")) == events


def test_a_shared_name_is_a_fault_for_doctor_and_health(stack, worker, client):
    for seq in range(5):
        for boot in "ab":
            client.ask("raspberrypi", t=worker.wall(), boot=boot, seq=seq)
        worker.skip(3)
    worker.skip(5)
    with open_store(stack.store) as store:
        (concern,) = wait_until(lambda: stored_findings(store))
    assert concern.severity == "fault"
    assert "raspberrypi" in concern.cause


def test_a_frozen_value_that_comes_once_a_minute_does_not_hold_a_tag(timeline):
    beacon(timeline, 20)
    for _ in range(8):
        timeline.hear({NEAREST: -60})
        timeline.wait(62)
    assert timeline.presence("tag") == "away"


def test_history_has_true_times_again_once_a_leap_of_the_clock_is_set_right(timeline):
    for second in range(0, 60, 2):
        timeline.wall_step = 30 * 86_400 * (10 <= second < 18)
        timeline.fix("Lab", second, x=second, y=0)
        timeline.wait(2)
    points = timeline.store.history.points(since=NOON + 18, until=NOON + 60)
    assert [point.time - NOON for point in points] == [*range(18, 60, 2)]
