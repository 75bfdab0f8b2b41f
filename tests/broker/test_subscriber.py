import contextlib
import json
import os
import re
import resource
import signal
import sys
import threading
import time
from pathlib import Path

import pytest
from rich.console import Console

from radiofix.live_table import DeviceTable
from radiofix_broker import BrokerError, Event, Forgotten, Location, State, Subscriber
from radiofix_broker.client.subscriber import MAX_UNREAD_LOCATIONS
from radiofix_broker.client.updates import Deduplicator
from radiofix_broker.mqtt import Broker, Connection, Message
from radiofix_broker.mqtt.client import Client
from radiofix_worker.ingest.bulk_client import BulkClient
from tests.support.mqtt import Probe
from tests.support.processes import Process
from tests.support.servers import free_port
from tests.support.waiting import wait_until

SITE = "radiofix/default"


def location(rev, device="cart", room="Hall"):
    return Location(device=device, t=rev, rev=rev, x=1.0, y=2.0, room=room)


def state(rev, valid_until, device="cart"):
    return State(
        device=device, rev=rev, presence="present", t=5, seen=5, valid_until=valid_until, x=1, y=2
    )


def event(event_id):
    return Event(id=event_id, device="cart", rev=1, type="entered", t=1, zone="Hall", reason="")


def message(update, **options):
    topic = f"{SITE}/{type(update).__name__.lower()}/{update.device}"
    return Message(topic, update.model_dump_json().encode(), **options)


def passed(updates, sieve=None):
    sieve = sieve or Deduplicator()
    return [update for update in updates if sieve.accept(message(update), now=10)]


def test_older_locations_are_dropped_for_each_device_alone():
    sent = [location(2), location(1), location(1, "other"), location(2), location(3)]
    assert passed(sent) == [location(2), location(1, "other"), location(3)]


def test_an_event_passes_once():
    assert passed([event("a"), event("b"), event("a")]) == [event("a"), event("b")]


def test_a_state_passes_when_it_is_newer_or_renewed():
    sent = [state(2, 20), state(1, 30), state(2, 20), state(2, 80)]
    assert passed(sent) == [state(2, 20), state(2, 80)]


def test_only_the_most_recent_devices_and_events_are_remembered():
    sieve = Deduplicator(size=2)
    passed([*map(event, "abc"), *(location(5, device) for device in "abc")], sieve)
    again = [event("c"), event("a"), location(5, "c"), location(5, "a")]
    assert passed(again, sieve) == [event("a"), location(5, "a")]


def test_a_retained_location_is_not_passed_off_as_new():
    assert Deduplicator().accept(message(location(1), retain=True), now=10) is None


def test_a_late_joiner_gets_states_and_an_unrenewed_one_is_stale(broker):
    with Probe(broker.url) as worker:
        worker.send(f"{SITE}/state/new", state(1, time.time() + 600, "new"), retain=True)
        worker.send(f"{SITE}/state/old", state(1, time.time() - 600, "old"), retain=True)
        with Subscriber(broker.url) as site:
            first = [site.get(60), site.get(60)]
            assert {one.device: one.presence for one in first} == {"new": "present", "old": "stale"}
            worker.send(f"{SITE}/state/old", b"", retain=True)
            assert site.get(60) == Forgotten(device="old")


def test_junk_other_sites_and_other_devices_are_left_out(broker):
    with Probe(broker.url) as worker, Subscriber(broker.url, devices=["cart"]) as site:
        worker.send(f"{SITE}/location/cart", b"\xff not JSON")
        worker.send("radiofix/other/location/cart", location(7))
        worker.send(f"{SITE}/location/van", location(8, "van"))
        worker.send(f"{SITE}/location/cart", location(1))
        assert site.get(60) == location(1)
        assert site.get(0) is None
        assert site.dropped == 1


def test_a_slow_reader_loses_the_oldest_locations_and_no_event(mosquitto):
    with Probe(mosquitto.url) as worker, Subscriber(mosquitto.url) as site:
        worker.send(f"{SITE}/event/cart", event("a"))
        for rev in range(MAX_UNREAD_LOCATIONS + 10):
            worker.publish(message(location(rev)))
            if rev % 1000 == 0:
                worker.flush(60)
        wait_until(lambda: site.dropped == 10)
        assert [site.get(0), site.get(0)] == [event("a"), location(10)]


def test_it_goes_on_after_the_broker_restarts(broker):
    with Subscriber(broker.url) as site:
        broker.kill()
        wait_until(lambda: not site.connected)
        broker.start()
        wait_until(lambda: site.connected)
        with Probe(broker.url) as worker:
            worker.send(f"{SITE}/event/cart", event("a"))
        assert next(site.events()) == event("a")


def test_closing_from_another_thread_ends_the_iteration(embedded):
    with Subscriber(embedded.url) as site:
        threading.Timer(0.1, site.close).start()
        assert list(site) == []


def test_no_broker_is_an_error():
    with pytest.raises(BrokerError, match="cannot reach"):
        Subscriber(f"mqtt://127.0.0.1:{free_port()}")


def test_the_documented_example_runs(embedded):
    page = (Path(__file__).parents[2] / "docs/guide/subscribing.md").read_text("utf-8")
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    example = example.replace("mqtt://127.0.0.1:1883", embedded.url)
    with Process(sys.executable, "-u", "-c", example) as program, Probe(embedded.url) as worker:
        wait_until(lambda: worker.send(f"{SITE}/location/cart", location(1)) or program.output)
        program.wait_for("cart Hall 1.0 2.0")


def test_piped_watch_writes_a_json_line_for_each_new_location(embedded, start_radiofix):
    watch = start_radiofix("watch", "--broker", embedded.url)
    watch.wait_for("Watching")
    with Probe(embedded.url) as worker:
        for update in (location(2), location(1), event("a"), location(3)):
            worker.send(*message(update)[:2])
    watch.wait_for('"rev":3')
    assert watch.stop(signal.SIGINT) == 0
    assert [json.loads(line)["rev"] for line in watch.stdout.splitlines()] == [2, 3]


def test_the_table_takes_neither_a_late_answer_nor_one_with_no_fix_for_a_position():
    table, console = DeviceTable("Site"), Console(width=100)
    table.take(location(1, "cart", "Hall"), now=1000)
    table.take(location(2, "cart", "Hall").model_copy(update={"late": True}), now=1029)
    table.take(Location(device="lost", t=0, rev=1), now=1029)
    with console.capture() as shown:
        console.print(table.draw(now=1030, height=30))
    assert re.search(r"cart +present +Hall .* 30 s", shown.get())
    assert "lost" not in shown.get()


def test_the_table_shows_age_and_keeps_names_as_text():
    table, console = DeviceTable("Site"), Console(width=100)
    table.take(state(1, valid_until=80, device="old"), now=1000)
    table.take(location(1, "[red]cart", "[bold]Hall"), now=1000)
    with console.capture() as shown:
        console.print(table.draw(now=1003, height=30))
    assert re.search(r"\[red\]cart +present +\[bold\]Hall .* 3 s", shown.get())
    assert re.search(r"old +stale .* 16 min", shown.get())


@pytest.mark.parametrize("client", [Client, BulkClient])
def test_it_works_and_reconnects_with_over_1024_files_open(broker, client):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 2048:
        pytest.skip("this process may not open that many files")
    with contextlib.ExitStack() as held:
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(2048, limits[0]), limits[1]))
        for _ in range(1100):
            held.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        site = held.enter_context(Subscriber(broker.url))
        broker.kill()
        wait_until(lambda: not site.connected)
        broker.start()
        wait_until(lambda: site.connected)
        worker = held.enter_context(Connection(Broker.from_url(broker.url), client=client))
        worker.publish(message(event("a")))
        assert site.get(60) == event("a")


def test_a_state_that_has_just_come_is_present_whatever_this_clock_says(embedded, monkeypatch):
    fresh, real = state(1, time.time() + 75), time.time
    with Probe(embedded.url) as worker, Subscriber(embedded.url) as site:
        monkeypatch.setattr(time, "time", lambda: real() + 3600)
        worker.send(f"{SITE}/state/cart", fresh, retain=True)
        assert site.get(60).presence == "present"
