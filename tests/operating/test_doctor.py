import threading
import time
from collections import defaultdict
from contextlib import contextmanager

import pytest

from radiofix.doctor.visit import examine
from radiofix.hosting.services import Services
from radiofix_broker import Broker, Subscriber
from radiofix_broker.client import capture
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.progress import no_progress
from radiofix_site.health.census import PROBE
from radiofix_store import open_store
from radiofix_store.tables.health import Delivery
from tests.support.dashboard import serving
from tests.support.live import Client, RunningWorker
from tests.support.processes import run_radiofix
from tests.support.servers import Redis, free_port
from tests.support.stored import move
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def model(survey):
    return fit(survey, "nearest")


@contextmanager
def working(broker, store_url, model):
    with open_store(store_url) as store, Services(threading.Event(), store) as services:
        store.models.push(model)
        services.worker(Broker.from_url(broker), store_url)
        yield store


def examined(broker, store_url):
    """The text of each of doctor's lines, by its code. Those that are ok have none."""
    lines = defaultdict(str)
    for line in examine(Broker.from_url(broker), "default", lambda: open_store(store_url)):
        lines[line.code] += f"{line.text}\n"
    return lines


def test_a_sound_site_passes_and_keeps_no_trace_of_the_test_scan(stack, model):
    with working(*stack, model) as store:
        doctor = run_radiofix("doctor", "--broker", stack.broker, "--store", stack.store)
        assert "a test scan was answered" in doctor.stdout
        assert store.tracks.get(PROBE) is None
        with Subscriber(stack.broker) as late:
            assert late.get(0.3) is None


def test_a_redis_that_would_evict_or_not_persist_and_what_is_missing_are_named(mosquitto):
    with Redis("--appendonly", "no", "--maxmemory-policy", "allkeys-lru") as redis:
        doctor = run_radiofix("doctor", "--broker", mosquitto.url, "--store", redis.url, status=1)
    for fix in ("maxmemory-policy noeviction", "appendonly yes", "model push", "radiofix worker"):
        assert fix in doctor.stdout


def test_servers_out_of_reach_are_both_named_without_the_password():
    broker, store = f"mqtt://127.0.0.1:{free_port()}", f"redis://:secret@127.0.0.1:{free_port()}"
    doctor = run_radiofix("doctor", "--broker", broker, "--store", store, status=1)
    assert "cannot reach the store" in doctor.stdout
    assert "cannot reach the broker" in doctor.stdout
    assert "secret" not in doctor.output


def test_a_worker_on_another_store_is_found_out(embedded, model, tmp_path):
    with (
        working(embedded.url, f"sqlite:///{tmp_path}/one.db", model),
        open_store(f"sqlite:///{tmp_path}/other.db") as other,
    ):
        other.models.push(model)
        assert "other_store" in examined(embedded.url, f"sqlite:///{tmp_path}/other.db")


def test_a_store_that_is_not_there_is_not_made(tmp_path, embedded):
    doctor = run_radiofix("doctor", "--broker", embedded.url, "--data-dir", tmp_path, status=1)
    assert "there is no store" in doctor.stdout
    assert list(tmp_path.iterdir()) == []


def test_doctor_health_and_surveys_name_a_receiver_that_is_deaf(stack, monkeypatch):
    broker, nodes = Broker.from_url(stack.broker), ("den", "hall", "loft")
    with serving(*stack) as served, Client(stack.broker) as client:
        usual = Delivery(time.time(), 0.2, 0.2, 0.2, 0.2, age=3_600)
        served.store.health.note_receivers(
            dict.fromkeys(nodes, usual.t), dict.fromkeys(nodes, usual)
        )
        for node in nodes:
            client.send("status/receiver", node, b'{"online": true}', retain=True)

        def conditions():
            worker.skip(25)
            for node in nodes[1:]:
                client.send("heard", node, {"t": time.time(), "age": 0, "rssi": {}, "others": 5})
            time.sleep(0.3)
            worker.publish_status()
            parts = served.api.get("health").json()["parts"]
            return {one["name"]: one["condition"] for one in parts if one["kind"] == "receiver"}

        with RunningWorker(stack) as worker:
            wait_until(
                lambda: conditions() == {"den": "deaf", "hall": "working", "loft": "working"}
            )
            said = examined(*stack)
            monkeypatch.setattr(capture, "RECEIVER_TIMEOUT_SECONDS", 0.2)
            with pytest.raises(capture.ReceiversDownError, match=r"still down: den\."):
                next(capture.Capture("keys", "heard", 0).scans(broker, "default", no_progress))
    assert "2 receivers (hall, loft) are online" in said[""]
    assert said["receivers_deaf"].startswith("the receiver den is deaf")


def test_doctor_and_health_say_that_history_was_thinned(embedded, tmp_path):
    with serving(embedded.url, f"sqlite:///{tmp_path}/store.db") as served:
        store = served.store
        store.site_settings.change({"history-mb": 0})
        move(store, "cart", time.time())
        store.history.drain()
        store.history.trim(time.time())
        said = {one["code"]: one["cause"] for one in served.api.get("health").json()["findings"]}
        assert "history is short of space" in said["history_thinned"]
        assert examined(embedded.url, store.database.name)["history_thinned"] == (
            said["history_thinned"] + "\n"
        )
