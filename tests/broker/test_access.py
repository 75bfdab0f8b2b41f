"""The shipped configuration and ACL, on real Mosquitto."""

from dataclasses import replace

import pytest

from radiofix_broker.hosting.mosquitto.folder import ask_to_reload
from radiofix_broker.hosting.mosquitto.logins import Login, issue
from radiofix_broker.hosting.mosquitto.roles import Role
from radiofix_broker.hosting.mosquitto.server import SecuredBroker
from radiofix_broker.mqtt import BrokerError, Message, RefusedError
from tests.support.mqtt import Probe
from tests.support.servers import free_port, need_program
from tests.support.waiting import wait_until

CHANNELS = ["scan", "heard", "merged", "survey", "ack", "fix", "location", "state", "event"]
CHANNELS += [f"status/{kind}" for kind in ("agent", "receiver", "bridge", "worker")]
CHANNELS += ["enrol", "alert", "home-assistant/room"]
STATUS = "status/agent status/receiver status/bridge status/worker"
OUTSIDE = {
    "birth": "homeassistant/status",
    "config": "homeassistant/sensor/radiofix_hq/cart_room/config",
    "annexe config": "homeassistant/sensor/radiofix_annexe/cart_room/config",
    "espresense": "espresense/devices/badge/hall",
    "theengs": "home/hall/BTtoMQTT/020000BB0002",
    "minew": "/gw/020000aa0001/status",
    "meraki": "meraki/v1/mr/N_1/02:00:00:AA:00:01/ble/C2:00:00:00:00:01/",
    "mapped": "gateways/hall",
    "request": "radiofix/hq/home-assistant/request",
}
GATEWAYS = ("espresense", "theengs", "minew", "meraki", "mapped")
PHONES = {
    (site, name, kind): f"radiofix-phone/{site}/{name}/{kind}"
    for site in ("hq", "annexe")
    for name in ("phone", "plain-phone")
    for kind in ("80211_beacon_message", "device_status_message", "sensor-logger", "gnss_message")
}


def own(role, channels):
    return {f"radiofix/hq/{channel}/{role}" for channel in channels.split()}


def anyones(channels):
    return set().union(*(own(name, channels) for name in Role))


def outside(*names):
    return {OUTSIDE[name] for name in names}


SITE = anyones(" ".join(CHANNELS))
TOPICS = (
    SITE | {t.replace("/hq/", "/annexe/") for t in SITE} | {*OUTSIDE.values(), *PHONES.values()}
)
WRITES = {
    "device": own("device", "scan fix status/agent"),
    "surveyor": own("surveyor", "scan fix status/agent survey"),
    "receiver": own("receiver", "heard status/receiver"),
    "gateway": outside(*GATEWAYS),
    "plain-gateway": outside(*GATEWAYS),
    "phone": {topic for key, topic in PHONES.items() if key[:2] == ("hq", "phone")},
    "plain-phone": {topic for key, topic in PHONES.items() if key[:2] == ("hq", "plain-phone")},
    "bridge": anyones("heard status/receiver status/bridge scan status/agent"),
    "worker": anyones(f"location state event alert ack merged home-assistant/room {STATUS}")
    | outside("config", "request"),
    "viewer": set(),
    "dashboard": anyones("heard status/receiver status/bridge scan status/agent"),
    "home-assistant": outside("birth", "request") | anyones("heard status/receiver enrol"),
}
READS = {
    "device": own("device", "location state event"),
    "surveyor": own("surveyor", "location state event ack")
    | anyones("heard merged status/receiver status/bridge status/worker"),
    "receiver": anyones("status/worker"),
    "gateway": set(),
    "plain-gateway": set(),
    "phone": set(),
    "plain-phone": set(),
    "bridge": outside(*GATEWAYS)
    | anyones("status/agent status/receiver status/worker")
    | {topic for (site, _, kind), topic in PHONES.items() if site == "hq" and "gnss" not in kind},
    "worker": SITE | outside("birth", "config", "request"),
    "viewer": anyones(f"location state event alert {STATUS}"),
    "dashboard": anyones(f"location state event alert scan merged heard {STATUS}"),
    "home-assistant": anyones("home-assistant/room alert") | outside("birth", "config", "request"),
}


@pytest.fixture(scope="module")
def logins(tmp_path_factory):
    """A login for each role, named after it, on the site hq; and "all", free of any rule."""
    need_program("mosquitto")
    server = SecuredBroker(tmp_path_factory.mktemp("data"), free_port(), "127.0.0.1")
    issued = {role: server.admit(Login(site="hq", name=role, role=role)) for role in Role}
    issued["all"] = server.admit(Login(site="default", name="all", role=Role.VIEWER))
    with (server.folder / "acl").open("a") as acl:
        acl.write("topic readwrite #\n")
    with server:
        yield issued


@pytest.mark.parametrize("role", list(Role))
def test_a_role_publishes_only_its_own_topics(logins, role):
    with Probe(logins["all"], "#") as witness, Probe(logins[role]) as client:
        accepted = {topic for topic in TOPICS if client.send(topic, "x") is None}
        witness.send("end", "x")
        wait_until(lambda: "end" in witness.latest)
    assert accepted == witness.latest.keys() - {"end"} == WRITES[role]


@pytest.mark.parametrize("role", list(Role))
def test_a_role_reads_only_its_own_topics(logins, role):
    with Probe(logins[role], "#", "$SYS/#") as client, Probe(logins["all"]) as anyone:
        for topic in TOPICS:
            anyone.publish(Message(topic, b"x", 1))
        assert anyone.flush(60)
        client.subscribe("end")  # its answer comes after all that was sent before
        assert client.flush(60)
    assert client.latest.keys() == READS[role]


def test_a_refused_publish_names_its_cause(logins):
    with Probe(logins["device"]) as device:
        assert "Not authorized" in device.send("radiofix/hq/scan/another", "x")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"username": None, "password": None}, "refused anonymous access"),
        ({"password": "wrong"}, "refused the login"),
        ({"ca_file": None}, "certificate .* is not trusted"),
    ],
)
def test_a_bad_login_is_refused_with_its_cause(logins, change, cause):
    with pytest.raises(RefusedError, match=cause):
        Probe(replace(logins["device"], **change)).start()


def test_there_is_no_way_in_without_tls(logins):
    with pytest.raises(BrokerError, match="mqtts://"):
        Probe(replace(logins["device"], tls=False, ca_file=None)).start()


def test_the_plain_listener_admits_only_logins_that_can_only_publish(tmp_path):
    need_program("mosquitto")
    server = SecuredBroker(tmp_path, 0, "127.0.0.1", plain_port=0)
    issued = {role: server.admit(Login(site="hq", name=role, role=role)) for role in Role}
    plain = {
        role: replace(server.plain_address, username=login.username, password=login.password)
        for role, login in issued.items()
    }
    with server, Probe(issued["bridge"], "#") as bridge:
        with Probe(plain.pop("plain-gateway"), "#") as node, Probe(issued["gateway"]) as other:
            assert node.send(OUTSIDE["espresense"], "x") is None
            assert "Not authorized" in node.send("espresense/rooms/hall/restart/set", "x")
            other.send("espresense/settings/irk:secret/config", "x")
            wait_until(lambda: OUTSIDE["espresense"] in bridge.latest)
            node.subscribe("end")
            assert node.flush(60)
            assert not node.latest
        assert is_admitted(plain.pop("plain-phone"))
        for address in (server.plain_address, *plain.values()):
            with pytest.raises(RefusedError):
                Probe(address).start()
        with pytest.raises(RefusedError):
            Probe(replace(issued["device"], username=None, password=None)).start()

        late = replace(server.plain_address, username="late", password="issued while it runs")
        issue(
            server.folder, {Login(site="default", name="late", role="plain-gateway"): late.password}
        )
        ask_to_reload(server.folder)
        wait_until(lambda: is_admitted(late))


def is_admitted(address):
    try:
        with Probe(address):
            return True
    except RefusedError:
        return False
