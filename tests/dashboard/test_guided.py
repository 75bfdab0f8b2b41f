"""The guided survey, in the terminal and on a phone through the add-on's ingress."""

import contextlib
import subprocess
import time

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from radiofix_agent.bridge.relay import Relay
from radiofix_broker.background import repeating
from radiofix_site.modelling.guided import Enough
from radiofix_store import open_store
from tests.support.dashboard import chromium
from tests.support.mqtt import Probe
from tests.support.processes import SCRIPTS, run_radiofix
from tests.support.receivers import espresense
from tests.support.supervisor import PREFIX, Supervisor
from tests.support.waiting import wait_until

TAG = "02:00:00:00:00:01"


@contextlib.contextmanager
def tag_in_the_kitchen(broker):
    """Simulated."""
    random = np.random.default_rng(0)
    with Probe(broker) as probe:
        relay = Relay("default", probe.publish)

        def advertise():
            for node, rssi in (("kitchen", -58), ("living_room", -80)):
                relay.take(espresense(TAG, random.normal(rssi, 2), node))
            relay.flush(time.time())

        with repeating(advertise, 0.25):
            yield


@pytest.fixture
def site(mosquitto, tmp_path):
    run_radiofix("device", "add", "keys", TAG, "--data-dir", tmp_path)
    with (
        Supervisor(mosquitto.port) as supervisor,
        supervisor.start_addon(tmp_path) as addon,
        tag_in_the_kitchen(mosquitto.url),
        open_store(f"sqlite:///{tmp_path}/store.db") as store,
    ):
        addon.wait_for("is running")
        wait_until(lambda: store.models.active("heard"))
        yield supervisor


@pytest.mark.parametrize(
    ("rssi", "seconds"),
    [(lambda _: -60, 60), (lambda t: -7 * min(t, 70), 90), (lambda t: -7 * t, 180)],
)
def test_a_room_has_enough_once_nothing_new_is_heard(rssi, seconds):
    enough = Enough(60)
    assert next(t for t in range(999) if enough(t, {"a": rssi(t)}) >= 1) == seconds


def test_the_terminal_says_which_rooms_are_confused(site, mosquitto, tmp_path):
    options = f"--broker={mosquitto.url}", f"--data-dir={tmp_path}", "--seconds=4", "--settle=0"
    done = subprocess.run(
        [SCRIPTS / "radiofix", "guide", *options],
        input="1\nkitchen\nPantry\n\n",
        capture_output=True,
        text=True,
        check=True,
    )
    first, second = done.stdout.split("Pantry has enough")
    assert "Kitchen has enough" in first
    assert "No rooms are confused" in first
    assert "is still taken for" in second


def test_a_phone_surveys_a_room_from_the_sidebar(site):
    with chromium() as browser:
        page, errors = browser.new_page(viewport={"width": 390, "height": 800}), []
        page.on("pageerror", lambda error: errors.append(error))  # noqa: PLW0108

        def sooner(route):
            quick = route.request.post_data_json | {"seconds": 3, "settle": 0}
            route.continue_(post_data=quick)

        page.route("**/survey/rooms", sooner)
        page.goto(site.url)
        frame = page.frame_locator("iframe")
        expect(frame.get_by_text("keys").first).to_be_visible(timeout=30_000)
        frame.get_by_role("link", name="Guide").click()
        frame.get_by_role("button", name="Kitchen").click()
        expect(frame.get_by_text("Move about the room")).to_be_visible(timeout=30_000)
        expect(frame.get_by_text("Kitchen has enough")).to_be_visible(timeout=60_000)
        expect(frame.get_by_role("button", name="Kitchen")).to_contain_text("scans")
        expect(frame.get_by_role("button", name="Living room")).to_contain_text("Not surveyed")
    assert not errors
    assert set(site.missed) <= {"/favicon.ico"}


def test_a_site_with_no_survey_is_healthy_and_is_restored_whole(site, mosquitto, tmp_path):
    with site.api() as api:
        wait_until(lambda: "Kitchen" in api.get("devices").text)
        for path in (
            "health",
            "health/transmitters",
            "survey/outline",
            "survey/coverage",
            "models",
        ):
            api.get(path).raise_for_status()
        assert api.get("device", params={"name": "keys"}).json()["room"] == "Kitchen"
    here, there = f"--data-dir={tmp_path}", f"--data-dir={tmp_path}/restored"
    run_radiofix("doctor", f"--broker={mosquitto.url}", here)
    run_radiofix("backup", tmp_path / "backup", here)
    run_radiofix("restore", tmp_path / "backup", there)
    assert "living_room,Living room,name" in run_radiofix("receiver", "list", there).stdout


def test_the_add_on_waits_for_its_broker_and_serves_only_ingress(mosquitto, tmp_path):
    with Supervisor() as supervisor:
        with supervisor.start_addon(tmp_path, token="wrong") as refused:
            assert refused.wait() == 1
            assert "refused this add-on's token" in refused.stderr
        with supervisor.start_addon(tmp_path, client="127.0.0.2") as addon:
            addon.wait_for("waiting for an MQTT broker")
            supervisor.service = {"host": "127.0.0.1", "port": mosquitto.port}
            addon.wait_for("is running")
            url = f"http://127.0.0.1:{supervisor.ingress_port}/api/session"
            headers = {"X-Forwarded-For": "127.0.0.2", "X-Ingress-Path": PREFIX}
            assert httpx.get(url, headers=headers, trust_env=False).status_code == 403
            with httpx.Client(transport=httpx.HTTPTransport(local_address="127.0.0.2")) as ingress:
                assert ingress.get(url).json()["role"] == "editor"
                assert ingress.get(url, headers={"Sec-Fetch-Site": "cross-site"}).is_client_error
