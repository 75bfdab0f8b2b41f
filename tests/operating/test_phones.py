"""A phone from its QR code to its place, under `up --lan` with a certificate of the site's own."""

import json
import ssl
import time

import httpx
import pytest
import zxingcpp
from PIL import Image

from radiofix_broker.background import repeating
from radiofix_broker.hosting.mosquitto.certificates import authority, certify_server
from radiofix_broker.hosting.mosquitto.public_certificate import PublicCertificate
from radiofix_broker.mqtt import Broker
from radiofix_dashboard.users import Users
from radiofix_schemas.errors import RadiofixError
from radiofix_store import open_store
from tests.support.dashboard import finish
from tests.support.live import office_model, office_scan
from tests.support.mqtt import Probe, wait_for_login
from tests.support.processes import run_radiofix
from tests.support.servers import need_program
from tests.support.sources import network_survey
from tests.support.waiting import wait_until


@pytest.fixture
def issuer(tmp_path):
    """The folder of a stand-in for a public authority, with a certificate for localhost."""
    (folder := tmp_path / "issuer").mkdir()
    certify_server(folder, ["localhost", "*.example.org"])
    return folder


def test_a_phone_is_located_and_surveys(tmp_path, issuer, start_radiofix):
    need_program("mosquitto")
    data = ("--data-dir", tmp_path / "data")
    with open_store(f"sqlite:///{tmp_path}/data/store.db") as store:
        store.models.push(office_model())
        Users(store).put("admin", "editor", "admin's password")
    files = "--cert-file", issuer / "server.crt", "--key-file", issuer / "server.key"
    ports = "--mqtt-port", 0, "--http-port", 0, "--plain-port", 0, "--bind", "127.0.0.1"
    up = start_radiofix("up", "--lan", "--bridge", *data, *files, *ports)
    url = up.wait_for(r"https://localhost:\d+")[0]
    issued = run_radiofix("login", "add", "ann", "--role", "phone", "-o", tmp_path, *data)
    assert "trust only public" not in issued.output
    told = json.loads(zxingcpp.read_barcode(Image.open(tmp_path / "ann.png")).text)
    assert told["mqtt_password"] not in issued.output
    names = ("host", "port", "tls", "username", "password")
    phone = Broker(**{name: told[f"mqtt_{name}"] for name in names}, ca_file=authority(issuer))
    trust = ssl.create_default_context(cafile=authority(issuer))
    with (
        Probe(phone) as app,
        httpx.Client(base_url=f"{url}/api/sites/default", verify=trust, trust_env=False) as api,
    ):

        def scan():
            for message in network_survey(told["mqtt_topic_prefix"], office_scan(), time.time()):
                app.publish(message)

        api.post(f"{url}/api/session", json={"user": "admin", "password": "admin's password"})
        with repeating(scan, 0.4):
            (found,) = wait_until(lambda: api.get("devices").json())
            stop = {"device": "ann", "floor": "1", "x": 4, "y": 3, "scans": 2}
            assert finish(api, api.post("survey/visits", json=stop))["result"]["scans"] == 2
        assert (found["device"], found["floor"]) == ("ann", "1")

        plain = api.post("sources/phones", json={"name": "bob", "plain": True}).json()
        assert (plain["tls"], plain["warning"]) == (False, None)
        bob = Broker(**{name: plain[name] for name in names})
        wait_for_login(bob)
        with Probe(bob) as other:
            assert "Not authorized" in other.send(f"{told['mqtt_topic_prefix']}sensor-logger", "{}")
            assert api.get("sources").json()["phones"] == ["ann", "bob"]
            assert api.delete("sources/phones", params={"name": "up-worker"}).status_code == 404
            api.delete("sources/phones", params={"name": "bob"}).raise_for_status()
            wait_until(lambda: not other.connected)
    kept = b"".join(path.read_bytes() for path in (tmp_path / "data").glob("store*"))
    assert b"Staff network" not in kept + up.output.encode()


def test_a_certificate_must_fit_its_key_and_the_hostname(issuer):
    certificate = PublicCertificate(issuer / "server.crt", issuer / "server.key")
    assert certificate.hosts([]) == ["localhost"]
    assert certificate.hosts(["map.example.org"]) == ["map.example.org"]
    with pytest.raises(RadiofixError, match=r"not for a\.b\.example\.org"):
        certificate.hosts(["a.b.example.org"])
    with pytest.raises(RadiofixError, match="and its key"):
        PublicCertificate(issuer / "server.crt", issuer / "ca.key").hosts([])
