"""How the parts of a site find their broker, and leave it."""

import itertools
import time

import httpx
import pytest

from radiofix_broker.background import repeating
from radiofix_broker.hosting.mosquitto.logins import Login, issue
from radiofix_broker.hosting.mosquitto.roles import Role
from radiofix_broker.mqtt import Broker, Connection, Message
from radiofix_schemas.frames import FixFrame, encode
from radiofix_store import open_store
from tests.broker.test_sharing import refusing
from tests.support.processes import run_radiofix
from tests.support.servers import Embedded, need_program
from tests.support.waiting import wait_until


def test_the_dashboard_serves_while_it_waits_for_its_broker(tmp_path, start_radiofix):
    broker = Embedded()
    where = "--broker", broker.url, "--data-dir", tmp_path, "--http-port", 0
    dashboard = start_radiofix("dashboard", *where)
    page = dashboard.wait_for(r"Dashboard: (\S+)")[1]
    dashboard.wait_for("cannot reach the broker")
    assert httpx.get(page, timeout=60).is_success
    with broker:
        dashboard.wait_for("connected to")
        assert dashboard.stop() == 0


def test_doctor_names_a_subscription_that_a_worker_is_refused(mosquitto, tmp_path, start_radiofix):
    with refusing(b"scan", 0x87)(mosquitto.url) as link:
        start_radiofix("worker", "--broker", link.url, "--data-dir", tmp_path).wait_for("ready")
        doctor = run_radiofix("doctor", "--broker", mosquitto.url, "--data-dir", tmp_path, status=1)
    assert "refused to subscribe to radiofix/default/scan/+" in " ".join(doctor.stdout.split())


@pytest.mark.parametrize("lan", [False, True])
def test_up_stores_all_that_its_broker_accepted_while_stopping(tmp_path, start_up, lan):
    options, folder = (), tmp_path / "data/mosquitto"
    if lan:
        need_program("mosquitto")
        options = "--lan", "--bind", "127.0.0.1"
        folder.mkdir(parents=True)
        issue(folder, {Login(site="default", name="cart", role=Role.DEVICE): "word"})
    up = start_up(*options)
    login = {"username": "cart", "password": "word", "ca_file": folder / "ca.crt"} if lan else {}
    accepted, times = [], itertools.count(time.time(), 0.05)

    def send():
        t = next(times)
        message = Message("radiofix/default/fix/cart", encode(FixFrame(t=t, room="hall")), 1)
        cart.publish(message, lambda failure: failure or accepted.append(t))

    with Connection(Broker.from_url(up.broker, **login)) as cart, repeating(send, 0.025):
        wait_until(lambda: len(accepted) > 10)
        assert up.stop() == 0
    with open_store(f"sqlite:///{tmp_path}/data/store.db") as store:
        assert store.tracks.get("cart").ordering.t == accepted[-1]
    assert "lost the broker" not in up.stderr
