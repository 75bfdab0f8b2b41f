import shlex
import socket
import ssl
import stat

import psutil
import pytest

from radiofix_broker.mqtt import Broker, RefusedError
from tests.support.mqtt import Probe
from tests.support.processes import run_radiofix
from tests.support.servers import free_port, need_program
from tests.support.waiting import wait_until


@pytest.fixture
def login(tmp_path):
    """Runs `radiofix login` on a data directory of the test's own."""
    return lambda *arguments, **options: run_radiofix(
        "login", *arguments, "--data-dir", tmp_path / "data", cwd=tmp_path, **options
    )


@pytest.fixture
def start_broker(tmp_path, start_radiofix):
    need_program("mosquitto")
    options = ["--data-dir", tmp_path / "data", "--bind", "127.0.0.1", "--mqtt-port", free_port()]

    def start(*more):
        process = start_radiofix("broker", *options, *more)
        process.url = process.wait_for(r"mqtts://\S+")[0]
        return process

    return start


def printed_login(line, folder):
    words = shlex.split(line)
    url, name, password, ca = (
        words[words.index(f"--{option}") + 1]
        for option in ("broker", "username", "password-file", "ca-file")
    )
    return Broker.from_url(url, name, folder / password, folder / ca)


def accepted(address):
    try:
        Probe(address).start().close()
    except RefusedError:
        return False
    return True


def test_logins_take_effect_on_a_running_broker(tmp_path, login, start_broker):
    broker = start_broker()
    lines = login("add", "cart", "van").stdout.splitlines()
    cart, van = (printed_login(line, tmp_path) for line in lines)
    wait_until(lambda: accepted(cart))
    with Probe(cart) as first, Probe(van) as second:
        assert first.send("radiofix/default/scan/cart", "x") is None
        login("revoke", "cart")
        wait_until(lambda: isinstance(first.problem, RefusedError))
        assert second.send("radiofix/default/scan/van", "x") is None
    assert login("list").stdout.split()[-4:] == ["default", "van", "device", "van"]

    kept = [path for path in (tmp_path / "data").rglob("*") if path.is_file()]
    assert van.password not in broker.output + "".join([*lines, *(p.read_text() for p in kept)])
    for secret in (
        tmp_path / "data",
        tmp_path / "van.password",
        tmp_path / "data/mosquitto/ca.key",
    ):
        assert stat.S_IMODE(secret.stat().st_mode) & 0o077 == 0


def test_odd_names_in_bulk_each_get_their_own_topics(tmp_path, login, start_broker):
    names = ["02:00:00:aa:00:01", "café's till", "%u", "{site}", "..", "user x"]
    (tmp_path / "names.txt").write_text("\r\n".join([*names, "", ""]), "utf-8-sig")
    start_broker()
    lines = login("add", "--from-file", "names.txt", "--site", "h q", "-o", "out").stdout
    for name, line in zip(names, lines.splitlines(), strict=True):
        address = printed_login(line, tmp_path)
        wait_until(lambda address=address: accepted(address))
        with Probe(address) as device:
            allowed = [n for n in names if not device.send(f"radiofix/h q/scan/{n}", "x")]
        assert allowed == [name]


def test_only_a_worker_gets_several_sites(tmp_path, login, start_broker):
    sites = "--site", "hq", "--site", "annexe"
    assert "only a worker" in login("add", "cart", *sites, status=1).stderr
    start_broker()
    line = login("add", "fleet", "--role", "worker", *sites).stdout
    assert line.split()[-4:] == list(sites)
    address = printed_login(line, tmp_path)
    wait_until(lambda: accepted(address))
    with Probe(address) as worker:
        allowed = [s for s in ("hq", "annexe", "lab") if not worker.send(f"radiofix/{s}/ack/a", "")]
    assert allowed == ["hq", "annexe"]


def test_a_name_that_is_taken_unknown_or_unusable_changes_nothing(tmp_path, login):
    assert "No broker is running" in login("add", "cart").stderr
    password = (tmp_path / "cart.password").read_text()
    assert "already has a login" in login("add", "van", "cart", status=1).stderr
    assert "would break an MQTT topic" in login("add", "van", "#", status=1).stderr
    assert 'no such login "van"' in login("revoke", "cart", "van", status=1).stderr
    assert (tmp_path / "cart.password").read_text() == password
    assert len(login("list").stdout.splitlines()) == 3  # the heading, its rule and cart


def test_mosquitto_comes_back_after_a_crash_and_never_outlives_radiofix(
    tmp_path, login, start_broker
):
    broker = start_broker()
    cart = printed_login(login("add", "cart").stdout, tmp_path)
    wait_until(lambda: accepted(cart))
    with Probe(cart) as device:
        psutil.Process(broker.pid).children()[0].kill()
        broker.wait_for("started again")
        wait_until(lambda: device.connected)
        broker.kill()
        wait_until(lambda: not device.connected)
        start_broker()
        wait_until(lambda: device.connected)


def test_the_certificate_passes_strict_checks_for_a_given_host_name(tmp_path, start_broker):
    address = Broker.from_url(start_broker("--hostname", "mqtt.example.org").url)
    assert address.host == "mqtt.example.org"
    context = ssl.create_default_context(cafile=tmp_path / "data/mosquitto/ca.crt")
    context.verify_flags |= ssl.VERIFY_X509_STRICT  # the default from Python 3.13
    with socket.create_connection(("127.0.0.1", address.port)) as link:
        context.wrap_socket(link, server_hostname=address.host).close()
