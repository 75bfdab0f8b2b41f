"""Zones, presence and the retained state."""

import pytest

from radiofix_schemas.site import Site
from radiofix_store.device_state import PresenceState
from radiofix_worker.device import presence
from tests.support.live import Client, RunningWorker
from tests.support.stored import move
from tests.support.waiting import wait_until

SQUARE = {"coordinates": [[(0, 0), (4, 0), (4, 4), (0, 4), (0, 0)]]}


def story(client, count):
    def once_each():
        return list({event["id"]: event for event in client.got("event")}.values())

    wait_until(lambda: len(once_each()) >= count)
    return [(event["type"], event["zone"]) for event in once_each()]


def test_a_device_that_goes_silent_becomes_stale_then_away_then_is_dropped(worker, client, store):
    room = client.ask("cart")["room"]
    assert story(client, 2) == [("present", None), ("entered", room)]
    worker.skip(40)
    assert story(client, 3)[2:] == [("stale", None)]
    worker.skip(60)
    assert story(client, 5)[3:] == [("left", room), ("away", None)]
    state = wait_until(lambda: [s for s in client.got("state") if s["presence"] == "away"])[0]
    assert (state["room"], state["zones"]) == (room, [])
    assert [event.type for event in store.history.events()] == [t for t, _ in story(client, 5)]
    worker.skip(8 * 86_400)
    wait_until(lambda: client.got("state")[-1] is None and not list(store.history.events()))
    assert client.ask("cart")["rev"] > state["rev"]


def test_shared_fixes_give_events_with_dwell_and_reason(stack, store, client):
    zones = [{"name": "dock", "geometry": SQUARE}]
    store.site.put(Site.model_validate({"floors": [{"name": "1", "zones": zones}]}))
    with RunningWorker(stack) as worker:
        for t, x in enumerate((3.9, 4.5, 9.0)):
            client.send("fix", "phone", {"t": t, "x": x, "y": 2, "floor": 1})
            client.wait("location", t + 1)
            worker.skip(3)
        client.send("fix", "phone", {"t": 9, "room": "lab"})
        assert story(client, 4)[1:] == [("entered", "dock"), ("left", "dock"), ("entered", "Lab")]
    left = next(event for event in client.got("event") if event["type"] == "left")
    assert left["dwell"] >= 6
    assert left["reason"] == "moved out"


def test_what_a_dead_worker_left_unsent_is_sent_and_then_cleared(stack, store, client):
    move(store, "cart", 1.0, outbox=[b'{"id": "orphan"}'], deadline=9e9)
    with RunningWorker(stack) as worker:
        worker.skip(10)
        assert client.wait("event", 1)[0] == {"id": "orphan"}
    assert store.tracks.table.claim(8e9, 100)[:2] == ([], [])


def test_a_late_joiner_gets_the_state_even_after_the_broker_lost_it(stack, broker, worker, client):
    room = client.ask("cart")["room"]
    broker.kill()
    broker.start()
    with Client(stack.broker) as late:
        assert late.wait("state", 1)[0]["room"] == room


def test_after_a_night_with_no_worker_nobody_is_announced_as_still_present(stack, store, client):
    with RunningWorker(stack):
        client.ask("gone")
    morning = RunningWorker(stack)
    morning.skip(40_000)
    with morning:
        wait_until(lambda: client.got("state", "gone")[-1]["presence"] == "unknown")
        morning.skip(81)
        wait_until(lambda: client.got("state", "gone")[-1]["presence"] == "away")
    renewed = [s for s in client.got("state", "gone") if s["valid_until"] > s["seen"] + 40_000]
    assert {state["presence"] for state in renewed} == {"unknown", "away"}


def test_the_number_of_devices_is_bounded_and_the_absent_make_room(stack, store, client):
    with RunningWorker(stack, max_devices=2) as worker:
        client.ask("a")
        client.ask("b")
        client.send("scan", "c", {"t": 1, "rssi": {}})
        wait_until(lambda: worker.dropped("too_many_devices"))
        worker.skip(100)
        story(client, 10)
        worker.skip(400)
        wait_until(lambda: not store.tracks.table.count())
        worker.skip(10)
        wait_until(
            lambda: client.send("scan", "c", {"t": 1, "rssi": {}}) or client.got("location", "c")
        )


@pytest.mark.parametrize(
    ("gaps", "stale", "away"),
    [([1] * 50, 10, 30), ([300] * 3, 900, 2400), ([2, 2, 2, 114] * 3, 342, 912)],
)
def test_time_outs_follow_the_scan_rate(gaps, stale, away):
    record = PresenceState("present", last_fix_at=1.0)
    for gap in gaps:
        presence.learn_interval(record, gap)
    assert presence.next_time_out(record, None) - record.last_fix_at == stale
    record.status = "stale"
    assert presence.next_time_out(record, None) - record.last_fix_at == away
