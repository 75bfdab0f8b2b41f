"""Several workers, and what they survive. benchmarks/faults.py does more of it under load."""

import random
import time
from collections import Counter
from itertools import pairwise

import pytest

from radiofix_broker.mqtt import Broker, Connection, Message
from radiofix_schemas.frames import FixFrame, encode
from radiofix_store import open_store
from tests.support.fixtures import Stack
from tests.support.live import Client, RunningWorker, office_model, office_scan
from tests.support.proxy import Proxy
from tests.support.waiting import wait_until

DEVICES = [f"cart-{n}" for n in range(40)]


@pytest.fixture
def stack(mosquitto, redis):
    return Stack(mosquitto.url, redis.url)


def flows(client):
    """Wait until a scan is answered again, and return the answer."""
    before = len(client.got("location"))

    def answered():
        client.send("scan", "cart", {"t": time.time(), "rssi": office_scan()})
        return client.got("location")[before:]

    return wait_until(answered, "positions to flow")[0]


def test_two_workers_on_a_cluster_answer_each_scan_once(mosquitto, redis_cluster):
    stack, rssi = Stack(mosquitto.url, redis_cluster.url), office_scan()
    with open_store(stack.store) as store, Client(stack.broker) as client:
        store.models.push(office_model())
        with RunningWorker(stack) as one, RunningWorker(stack) as two:
            for device in DEVICES:
                for t in range(10):  # back to back, so that the workers collide on every device
                    client.send("scan", device, {"t": t, "rssi": rssi})
            client.wait("location", 400)
        assert (
            Counter((a["device"], a["t"]) for a in client.got("location")).most_common(1)[0][1] == 1
        )
        assert one.metrics.total("answered") == two.metrics.total("answered") == 200
        for device in DEVICES:
            times = [point.t for point in store.history.points(device)]
            assert times == sorted({*times, 9})
    assert all(node.client().dbsize() for node in redis_cluster.nodes)


def test_no_event_is_lost_or_doubled_when_workers_are_killed(stack, store, client, start_radiofix):
    def start():
        worker = start_radiofix("worker", "--broker", stack.broker, "--store", stack.store)
        worker.wait_for("ready")
        return worker

    def move(t):
        for device in DEVICES:
            client.send("fix", device, {"t": t, "room": f"room {t}"})

    rng, workers = random.Random(0), [start(), start()]
    for t in range(0, 40, 10):
        for step in range(t, t + rng.randint(2, 6)):
            move(step)
            time.sleep(rng.uniform(0, 0.04))
        workers.pop(rng.randrange(2)).kill()
        workers.append(start())
    move(99)

    def settled():
        states = {state["device"]: state["room"] for state in client.got("state")}
        published = {event["id"] for event in client.got("event")}
        committed = {event.id for event in store.history.events()}
        return published == committed and states == dict.fromkeys(DEVICES, "room 99")

    wait_until(settled, "every event and the last states")
    for device in DEVICES:
        moves = [(e.type, e.zone) for e in store.history.events(device) if e.zone]
        assert len(set(moves)) == len(moves)
        assert all(a[1] == b[1] for a, b in pairwise(moves) if a[0] == "entered")


def test_sigterm_answers_what_was_received(stack, store, client, start_radiofix):
    worker = start_radiofix(
        "worker", "--broker", stack.broker, "--store", stack.store, "--max-age", 60
    )
    worker.wait_for("ready")
    rssi = office_scan()
    for n in range(2000):
        client.send("scan", f"cart-{n % 100}", {"t": n, "rssi": rssi})
    assert client.connection.flush(60)
    assert worker.stop() == 0
    assert len(client.wait("location", 2000)) == 2000
    assert wait_until(lambda: not client.got("status/worker")[-1]["online"])


def test_answers_at_qos_1_do_not_pile_up_until_they_are_lost(stack, store):
    frame = encode(FixFrame(t=1, room="lab"))  # makes a location, two events and a state
    with RunningWorker(stack) as worker, Connection(Broker.from_url(stack.broker)) as crowd:
        for n in range(3_500):
            crowd.publish(Message(f"radiofix/default/fix/{n}", frame, 1))
        wait_until(lambda: worker.metrics.total("answered") + worker.dropped("broker") == 3_500)
    assert not worker.dropped("broker")


def test_it_goes_on_after_redis_restarts_even_empty(worker, client, redis):
    first = client.ask("cart")
    redis.kill()
    client.send("scan", "cart", {"t": 1, "rssi": office_scan()})
    wait_until(lambda: worker.dropped("store") and not worker.ready)
    redis.wipe()
    redis.start()
    assert flows(client)["rev"] > first["rev"]
    wait_until(lambda: worker.ready)


def test_workers_agree_on_a_secret_share_again_when_it_changes(stack, store, client):
    with RunningWorker(stack) as one, RunningWorker(stack) as two:
        assert len(store.share_name(None)) == 32
        store.kv.write({("workers", "share"): b"new"})
        member = []
        connection = Connection(Broker.from_url(stack.broker), on_message=member.append)
        connection.subscribe("radiofix/default/scan/+", share="new")

        def shared_by_three():
            member.clear()
            before = one.metrics.total("received") + two.metrics.total("received")
            for device in DEVICES[:30]:
                client.send("scan", device, {"t": 1, "rssi": {}})
            time.sleep(0.3)
            received = one.metrics.total("received") + two.metrics.total("received") - before
            return (len(member), received) == (10, 20)

        with connection:
            wait_until(shared_by_three)


def test_it_goes_on_after_its_links_stall_and_are_cut(stack, store, client):
    with (
        Proxy(stack.broker) as broker,
        Proxy(stack.store) as redis,
        RunningWorker(Stack(broker.url, redis.url)) as worker,
    ):
        with redis.stalled():
            client.send("scan", "cart", {"t": 1, "rssi": office_scan()})
            wait_until(lambda: worker.dropped("store"))
        assert flows(client)["x"]
        broker.cut()
        redis.cut()
        assert flows(client)["x"]
