"""`doctor`, the API, the metrics and Home Assistant tell of one site alike."""

import json
import time
from collections import Counter

from prometheus_client import generate_latest

from radiofix_schemas.rules import Rule
from radiofix_schemas.site import Area, Floor, Site
from radiofix_site.plans.renaming import rename_room
from radiofix_worker import clock
from radiofix_worker.services import health
from tests.support.dashboard import serving
from tests.support.live import Client, RunningWorker, office_model
from tests.support.mqtt import Probe
from tests.support.processes import run_radiofix
from tests.support.waiting import wait_until

KEYS = "02:00:00:bb:00:02"
EXPECTED = {
    "model_misfit",
    "no_tag_model",
    "rule_cannot_fire",
    "bridge_down",
    "receivers_down",
    "bad_frames",
    "agents_offline",
}


def test_all_list_the_same_findings_for_a_faulty_site(stack, caplog, monkeypatch):
    monkeypatch.setattr(health, "CHECK_SECONDS", 0.0)
    monkeypatch.setattr(health, "SETTLE_SECONDS", 0.0)
    monkeypatch.setattr(clock, "GRACE_SECONDS", 0.0)
    with (
        serving(*stack) as served,
        RunningWorker(stack, home_assistant=True) as worker,
        Client(stack.broker) as client,
        Probe(stack.broker, "radiofix/default/home-assistant/health") as home,
    ):
        store, ring = served.store, [(0, 0), (4, 0), (4, 4), (0, 0)]
        vault = Area(name="Vault", geometry={"coordinates": [ring]})
        store.site.put(Site(floors=[Floor(name="1", rooms=[vault])]))
        store.models.push(office_model())
        store.enrolment.add([("annas-keys", KEYS)])
        rename_room(store, "1", "Corridor", "Hall")
        store.rules.put(
            [
                Rule(name="theft", when="leaves", zone="Vault", group="jewels"),
                Rule(name="sound", when="inside", zone="Hall"),
                Rule(name="intruder", when="inside", zone="Attic"),
            ]
        )
        for part in ("bridge/b", "receiver/loft", "agent/van"):
            client.send("status", part, b'{"online": false}', retain=True)
        client.send("status", "receiver/den", b'{"online": true}', retain=True)
        client.send("scan", "cart", b"no frame")

        def counted():
            client.send("heard", "den", {"t": time.time(), "rssi": {KEYS: -50}})
            client.send("scan", "cart", {"t": time.time(), "rssi": {"a": -50}})
            worker.publish_status()
            samples = next(iter(worker.metrics.findings.collect())).samples
            return {(s.labels["code"], s.labels["severity"]): s.value for s in samples if s.value}

        wait_until(lambda: {code for code, _ in counted()} == EXPECTED, counted)
        options = "--broker", stack.broker, "--store", stack.store
        doctor = json.loads(run_radiofix("doctor", *options, "--json", status=1).stdout)["findings"]
        assert served.api.get("health").json()["findings"] == doctor
        assert "sound" not in str(doctor)
        assert counted() == Counter((one["code"], one["severity"]) for one in doctor)
        wait_until(lambda: home.heard and json.loads(home.heard[-1].payload)["findings"] == doctor)
        wait_until(lambda: "[no_tag_model]" in caplog.text)
        assert "no_worker" not in caplog.text
        exposed = generate_latest(worker.metrics.registry).decode()
    assert not [name for name in ("anna", "Vault", "Attic", "theft", "loft") if name in exposed]


def test_a_scan_from_any_client_shows_that_a_model_is_wanting(embedded, tmp_path):
    url = f"sqlite:///{tmp_path}/store.db"
    with serving(embedded.url, url, worker=True) as served, Client(embedded.url) as client:

        def codes():
            return [one["code"] for one in served.api.get("health").json()["findings"]]

        wait_until(lambda: codes() == ["not_set_up"], codes)
        client.send("scan", "cart", {"t": time.time(), "rssi": {"a": -50}})
        wait_until(lambda: codes() == ["no_scan_model"], codes)
