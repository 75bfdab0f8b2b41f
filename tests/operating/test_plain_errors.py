"""Why a server is out of reach is said in a person's words, and a replay is seen in Health."""

import json
import re

import pytest

from radiofix.doctor.visit import examine
from radiofix_broker import Broker
from radiofix_store import open_store
from tests.support.mqtt import Probe
from tests.support.servers import free_port
from tests.support.waiting import wait_until


def refusals(broker, store_url):
    lines = examine(broker, "default", lambda: open_store(store_url))
    said = {line.code: line.text for line in lines if line.code.endswith("unreachable")}
    assert not re.search(r"_ssl|SSL|Errno|Error \d", " ".join(said.values()))
    return said


def test_ports_on_which_nothing_listens():
    broker = Broker.from_url(f"mqtt://127.0.0.1:{free_port()}")
    said = refusals(broker, f"redis://127.0.0.1:{free_port()}")
    assert [text.endswith("nothing listens on that port") for text in said.values()] == [True] * 2


def test_tls_to_servers_that_have_none(mosquitto):
    url = mosquitto.url
    said = refusals(Broker.from_url(url.replace("mqtt", "mqtts")), url.replace("mqtt", "rediss"))
    assert ["does not speak TLS" in text for text in said.values()] == [True] * 2


@pytest.mark.parametrize(("text", "cause"), [("hello", "holds no certificate"), (None, "No such")])
def test_a_ca_file_that_is_none(tmp_path, text, cause):
    if text:
        (tmp_path / "ca.pem").write_text(text)
    broker = Broker.from_url(f"mqtts://127.0.0.1:{free_port()}", ca_file=tmp_path / "ca.pem")
    assert cause in refusals(broker, f"sqlite:///{tmp_path}/store.db")["broker_unreachable"]


def test_each_device_of_a_replay_has_an_agent_s_status(embedded, tmp_path, start_radiofix):
    rows = [f"{device},{t},-50" for t in (0, 60, 120) for device in ("ann", "bob")]
    (tmp_path / "walk.csv").write_text("\n".join(["device,time,02:00:00:aa:00:01", *rows]))
    with Probe(embedded.url, "radiofix/default/status/agent/+") as probe:

        def online():
            return {t[-3:]: json.loads(status)["online"] for t, status in probe.latest.items()}

        replay = start_radiofix(
            "agent", "--broker", embedded.url, "--replay", tmp_path / "walk.csv"
        )
        wait_until(lambda: online() == {"ann": True, "bob": True}, online)
        replay.stop()
        wait_until(lambda: online() == {"ann": False, "bob": False}, online)
