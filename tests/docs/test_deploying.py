"""The examples of systemd, Compose and Kubernetes. `sandbox.py` says what stands in for them."""

import contextlib
import re
import shutil
import time

import pytest

from radiofix_broker.mqtt import Broker, Connection, Message
from radiofix_store import open_store
from tests.docs.pages import CHECKOUT, examples
from tests.docs.sandbox import LAN, get
from tests.support.mqtt import wait_for_login
from tests.support.processes import Process
from tests.support.servers import HOST, need_program
from tests.support.waiting import wait_until

PAGE = "docs/guide/deploying.md"
SETTING_UP = {"install": "useradd", "settings": "rf()"}


class Systemd:
    """Runs examples, and starts and stops units, as far as their commands and variables."""

    def __init__(self, sandbox):
        self._sandbox, self.jobs = sandbox, {}

    def run(self, *examples):
        """Returns the job of the last command."""
        for command in [command for example in examples for command in example.commands]:
            job = self._sandbox.run(command)
            self.follow()
        return job

    def follow(self):
        """Stop and start units, as the commands so far have asked."""
        units = self._sandbox.records("units").keys()
        for unit in sorted(self.jobs.keys() - units, key=lambda unit: "broker" in unit):
            assert self.jobs.pop(unit).stop() == 0, unit
        for unit in units - self.jobs.keys():
            self.jobs[unit] = self._redis() if unit == "redis-server" else self._start(unit)

    def _start(self, unit):
        name, at, instance = unit.partition("@")
        text = (self._sandbox.root / f"etc/systemd/system/{name}{at}.service").read_text()

        def values(key):
            return re.findall(f"^{key}=(.*)", text.replace("%i", instance), re.MULTILINE)

        lines = ["set -a", "CREDENTIALS_DIRECTORY=/tmp", *values("Environment")]
        for value in values("EnvironmentFile"):
            file = value.removeprefix("-")  # which makes it optional
            lines.append(f". {file}" if file == value else f"[ ! -e {file} ] || . {file}")
        for credential in values("LoadCredential"):
            target, source = credential.split(":")
            lines.append(f"cp {source} /tmp/{target}")
        job = self._sandbox.start("\n".join([*lines, *values("ExecStart")]), **LAN)
        if name in ("radiofix-up", "radiofix-broker"):
            job.wait_for("mqtts://")
        return job

    def _redis(self):
        root, port = self._sandbox.root, self._sandbox.ports[6379]
        place = "--bind", HOST, "--port", port, "--dir", root / "tmp"
        server = Process(need_program("redis-server"), root / "etc/redis/redis.conf", *place)
        self._sandbox.enter_context(server).wait_for("Ready to accept connections")
        return server


@pytest.fixture
def systemd(sandbox):
    need_program("mosquitto")
    sandbox.allow("openssl")
    return Systemd(sandbox)


@examples(PAGE, **SETTING_UP, pi="radiofix-up")
def test_a_raspberry_pi(sandbox, systemd, install, settings, pi):
    printed = systemd.run(install, settings, pi).stdout
    sandbox.run(f"{printed.strip()} --room Lab")
    assert "Lab" in sandbox.run("rf surveys list").stdout


@examples(
    PAGE,
    **SETTING_UP,
    store="apt install redis",
    units="radiofix-worker@9101",
    model="rf fit",
    bridge="--role gateway",
    east="east.model",
    upgrade="list-units",
    back="flushdb",
)
def test_two_workers_grow_and_go_back(
    sandbox, systemd, mosquitto, install, settings, store, units, model, bridge, east, upgrade, back
):
    """One release stands for both. `tests/formats` opens what earlier ones stored."""
    shutil.copy(sandbox.folder / "survey.csv", sandbox.root / "tmp")
    sandbox.allow("cut", "sed", "redis-cli")
    sandbox.serve(1883, mosquitto)
    systemd.run(install, settings, store, units)
    check_two_workers(sandbox, model)

    data = sandbox.root / "var/lib/radiofix"
    shutil.copy(data / "site.model", data / "east.model")
    systemd.run(bridge, east)
    login = "gateways", data / "logins/gateways.password", data / "logins/radiofix-ca.crt"
    sites = {
        "default": (8080, Broker.from_url(sandbox.url("mqtts", 8883), *login)),
        "east": (8081, Broker.from_url(mosquitto.url)),
    }
    check_each_has_its_own_gateway(sandbox, sites)

    running = set(systemd.jobs)
    assert all(job.running for job in systemd.jobs.values())
    listing, stop, *rest = upgrade.commands
    sandbox.run(listing)
    sandbox.run(stop)
    systemd.follow()
    assert set(systemd.jobs) == {"redis-server"}
    for command in rest:  # from here on, units are only recorded
        sandbox.run(command)
    assert sandbox.records("units").keys() == running

    url = sandbox.run('. /etc/radiofix/site.env; echo -n "$RADIOFIX_STORE"').stdout
    with open_store(url) as first:
        model = first.models.active()
        first.kv.write({("format", "version"): b"99"})  # as a later release would leave it
    sandbox.run(back.text)
    assert sandbox.records("units").keys() == running
    with open_store(url) as first, open_store(url, "east") as second:
        assert first.models.active() == second.models.active() == model
        assert {stay.device for stay in first.history.stays(None, 0, time.time())} == {"cart-7"}


def check_each_has_its_own_gateway(sandbox, sites):
    with contextlib.ExitStack() as held:
        gateways = {}
        for site, (_, broker) in sites.items():
            wait_for_login(broker)
            gateways[site] = held.enter_context(Connection(broker).start(wait=True))

        def heard():
            for site, gateway in gateways.items():
                topic = f"espresense/devices/pump/{site}-hall"
                gateway.publish(Message(topic, b'{"id": "pump", "rssi": -60}'))
            pages = {
                site: get(f"{sandbox.url('http', port)}/api/sites/{site}/health").text
                for site, (port, _) in sites.items()
            }
            found = {
                site: set(re.findall(r"(\w+)-hall", page.lower())) for site, page in pages.items()
            }
            return all(found.values()) and found

        assert wait_until(heard) == {site: {site} for site in sites}


def check_two_workers(sandbox, model):
    fit, push, doctor, login = model.commands
    sandbox.run(fit)
    sandbox.run(push)
    for port in (9101, 9102):
        wait_until(lambda port=port: get(sandbox.url("http", port) + "/readyz").is_success)
    assert "answered in" in sandbox.run(doctor).stdout
    sandbox.start(sandbox.run(login).stdout)
    assert sandbox.wait_for_device("cart-7")["room"] == "Reception"


@examples("docs/guide/agents.md", example="systemctl enable")
def test_an_agent_as_a_service(sandbox, systemd, example):
    sandbox.up("radiofix up --lan", **LAN)
    sandbox.run("radiofix model push given.model; radiofix login add cart-7")
    systemd.run(example)
    assert sandbox.wait_for_device("cart-7")["room"] == "Reception"
    assert (sandbox.root / "etc/radiofix/agent.password").stat().st_mode & 0o777 == 0o600


def run_beside_a_site(sandbox, example):
    """Run each command. A plain `radiofix up` stands for the containers."""
    sandbox.allow("openssl", "date")
    sandbox.up()
    printed = ""
    for command in example.commands:
        if "doctor" in command:
            sandbox.wait_for_worker()
        printed += sandbox.run(command).stdout
    assert "answered in" in printed  # the doctor's scan, by the model that was pushed
    (backup,) = sandbox.root.glob("home/*.backup")
    assert backup.read_bytes() == (sandbox.root / "tmp/b").read_bytes()
    assert backup.stat().st_mode & 0o777 == 0o600


@examples(PAGE, example="docker compose")
def test_compose(sandbox, example):
    shutil.copy(sandbox.folder / "given.model", sandbox.folder / "deploy/site.model")
    run_beside_a_site(sandbox, example)
    compose = (CHECKOUT / "deploy/compose.yaml").read_text()
    needed = re.findall(r"RADIOFIX_\w+_FILE: /(\S+)", compose)
    assert {(sandbox.root / file).exists() for file in needed} == {True}
    assert (sandbox.folder / "deploy/.env").stat().st_mode & 0o777 == 0o600


@examples(PAGE, example="kubectl apply")
def test_kubernetes(sandbox, example):
    shutil.copy(sandbox.folder / "given.model", sandbox.folder / "site.model")
    run_beside_a_site(sandbox, example)
    secrets = sandbox.records("secrets")
    manifests = "".join(file.read_text() for file in CHECKOUT.glob("deploy/kubernetes/*.yaml"))
    assert {key.split("/")[0] for key in secrets} == set(
        re.findall(r"secretName: ([\w-]+)", manifests)
    )
    for role in ("worker", "dashboard", "bridge"):
        password = (sandbox.root / f"data/logins/{role}.password").read_text()
        assert secrets[f"{role}-login/password"] == password
        assert "CERTIFICATE" in secrets[f"{role}-login/ca.crt"]
    assert f":{secrets['redis/password.conf'].split()[1]}@" in secrets["redis/url"]
