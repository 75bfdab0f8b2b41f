import threading
import time
from contextlib import contextmanager

import pytest

from radiofix.doctor.broker import DEVICE, BrokerCheck
from radiofix.doctor.statuses import check_senders, check_workers
from radiofix.doctor.store import check_store
from radiofix.hosting.services import Services
from radiofix_broker import Broker, Subscriber
from radiofix_broker.client import capture
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.liveness import Heartbeat
from radiofix_schemas.messages import Status
from radiofix_schemas.progress import no_progress
from radiofix_schemas.site import Floor, Site
from radiofix_site.modelling.models import ActiveModels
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


def faults(findings):
    return "\n".join(text for level, text in findings if level == "FAULT")


def test_a_sound_site_passes_and_keeps_no_trace_of_the_test_scan(stack, model):
    with working(*stack, model) as store:
        doctor = run_radiofix("doctor", "--broker", stack.broker, "--store", stack.store)
        assert "a test scan was answered" in doctor.stdout
        assert store.tracks.get(DEVICE) is None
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
        check = BrokerCheck(Broker.from_url(embedded.url), "default")
        assert "another store" in faults(check.run(ActiveModels(other)))


def test_floors_that_the_survey_does_not_know_and_tags_with_no_model_are_faults(model, tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        store.models.push(model)
        assert not faults(check_store(ActiveModels(store)))
        store.site.put(Site(floors=[Floor(name="Ground")]))
        store.enrolment.add([("keys", "02:00:00:bb:00:02")])
        assert "(Ground) are not the survey's (1, 2)" in faults(check_store(ActiveModels(store)))
        assert "survey --tag" in faults(check_store(ActiveModels(store)))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"t": 1060.0}, "60 s ahead"),
        ({"models": {"scan": "old"}}, "active models"),
        ({"problem": "the store is full"}, "the store is full"),
    ],
)
def test_what_is_wrong_with_a_worker_is_named(change, cause):
    models = {"scan": "new"}
    sound = Status(online=True, t=1000, interval=10, models=models)
    assert not faults(check_workers({"w": sound}, models, now=1000))
    assert cause in faults(check_workers({"w": sound.model_copy(update=change)}, models, now=1000))


def test_a_store_that_is_not_there_is_not_made(tmp_path, embedded):
    doctor = run_radiofix("doctor", "--broker", embedded.url, "--data-dir", tmp_path, status=1)
    assert "there is no store" in doctor.stdout
    assert list(tmp_path.iterdir()) == []


def test_agents_are_grouped_by_what_ails_them():
    agents = {f"cart-{n}": Status(online=False) for n in range(7)}
    agents["van"] = Status(online=True, problem="the radio is off")
    agents["bike"] = Status(online=True, interval=15)
    heartbeats = [Heartbeat(name, status, 100) for name, status in agents.items()]
    assert [text for _, text in check_senders("agent", heartbeats, now=1000)] == [
        "agents cart-0, cart-1, cart-2, cart-3, cart-4 and 2 more: offline",
        "agent van: the radio is off",
        "agent bike: no recent heartbeat, or a clock that is behind",
    ]


def test_no_receiver_at_all_is_a_fault():
    def found(*online):
        beats = [Heartbeat(f"node-{n}", Status(online=up), 1000) for n, up in enumerate(online)]
        return faults(check_senders("receiver", beats, now=1000))

    assert "every receiver is down" in found(False, False)
    assert not found(True, False) + found()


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
            said = [text for _, text in BrokerCheck(broker, "default").run(None)]
            monkeypatch.setattr(capture, "RECEIVER_TIMEOUT_SECONDS", 0.2)
            with pytest.raises(capture.ReceiversDownError, match=r"still down: den\."):
                next(capture.Capture("keys", "heard", 0).scans(broker, "default", no_progress))
    assert "receivers hall, loft: online" in said
    assert any(text.startswith("receiver den: deaf") for text in said)


def test_doctor_and_health_say_that_history_was_thinned(embedded, tmp_path):
    with serving(embedded.url, f"sqlite:///{tmp_path}/store.db") as served:
        store = served.store
        store.site_settings.change({"history-mb": 0})
        move(store, "cart", time.time())
        store.history.drain()
        store.history.trim(time.time())
        (said,) = served.api.get("health").json()["concerns"]
        assert "history is short of space" in said
        assert ("note", said) in [*check_store(ActiveModels(store))]
